"""`service`."""

from argparse import Namespace

from junkward.cli.output import print_line
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.services.autostart import create_service_manager
from junkward.util.locks import is_daemon_running


def manage_service(options: Namespace) -> int:
    paths = Paths.from_environment()
    manager = create_service_manager(paths)
    if options.action == "install":
        load_settings(paths.config_file, require_account=True)
        manager.install()
        print_line(f"junkward runs now and starts at login, from {manager.definition_path}.")
        print_line(manager.log_instructions)
        return 0
    if not manager.definition_path.exists():
        print_line("The service is not installed. `junkward service install` starts it at login.")
        return 1 if options.action == "status" else 0
    if options.action == "uninstall":
        manager.uninstall()
        print_line("The service is stopped and removed. Your config and training examples remain.")
        return 0
    is_running = manager.is_active() and is_daemon_running(paths.state_directory)
    state = "and running" if is_running else "but not running. Install it again to start it"
    print_line(f"The service is installed at {manager.definition_path}, {state}.")
    print_line(manager.log_instructions)
    return 0 if is_running else 1
