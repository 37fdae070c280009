"""`junkward` and `junkward run`."""

import logging
import signal
from argparse import Namespace
from logging.handlers import RotatingFileHandler

from junkward.cli import output
from junkward.cli.environment import open_application
from junkward.cli.prompts import has_terminal
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.config.settings import Account
from junkward.storage.errors import StoreError
from junkward.util.errors import JunkwardError, UsageError
from junkward.util.locks import acquire_daemon_lock

log = logging.getLogger(__name__)

MAX_LOG_FILE_BYTES, LOG_BACKUP_COUNT = 1 << 20, 2


def set_up_and_run(options: Namespace) -> int:
    if has_terminal() and not load_settings(Paths.from_environment().config_file).accounts:
        from junkward.cli.commands.setup import set_up_account
        from junkward.cli.parser import build_parser

        if set_up_account(build_parser().parse_args(["setup"])):
            return 0
        output.print_line("Filtering now. Ctrl-C stops it, and `junkward` starts it again.")
    return run_daemon(options)


def run_daemon(options: Namespace) -> int:
    handler: logging.Handler = logging.StreamHandler()
    if options.log_file:
        handler = RotatingFileHandler(
            options.log_file, "a", MAX_LOG_FILE_BYTES, LOG_BACKUP_COUNT, "utf-8"
        )
    output.configure_logging(handler, logging.INFO, "%(asctime)s %(message)s")
    try:
        return _filter_mail(options)
    except (JunkwardError, OSError) as error:
        if options.log_file:  # under a service manager, nobody reads the standard error
            log.error("Cannot run: %s", error)
        if isinstance(error, StoreError):
            _report_store_failure(error)
        raise


def _report_store_failure(error: StoreError) -> None:
    from junkward.services.failures import report_failure

    paths = Paths.from_environment()
    settings = load_settings(paths.config_file)
    for account in settings.accounts:
        report_failure(paths, settings, account, error, None)


def _filter_mail(options: Namespace) -> int:
    application = open_application()  # before the daemon lock, which a migration takes
    with acquire_daemon_lock(application.paths.state_directory):
        if options.once:
            from junkward.daemon.single_run import sync_all_accounts

            signal.signal(signal.SIGTERM, signal.default_int_handler)
            errors = sync_all_accounts(application, _create_progress)
            return max((2 if isinstance(error, UsageError) else 1 for error in errors), default=0)
        from junkward.daemon.supervisor import Supervisor

        Supervisor(application, _create_progress).run_until_signal()
    log.info("Stopped.")
    return 0


def _create_progress(account: Account) -> output.ProgressBar | None:
    return output.create_progress_bar(f"Training on {account.name}")
