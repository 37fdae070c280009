"""`dashboard`."""

import signal
import threading
import time
import webbrowser
from argparse import Namespace
from contextlib import closing, suppress

from junkward.cli import output
from junkward.cli.environment import open_application
from junkward.dashboard.server import DashboardServer
from junkward.dashboard.tokens import TokenStore, format_url
from junkward.services.application import Application
from junkward.storage.health import DASHBOARD_HEALTH_NAME, HealthFile
from junkward.util.browsers import has_browser
from junkward.util.durations import DAY
from junkward.util.locks import is_daemon_running

BROWSER_START_TIMEOUT_SECONDS = 5


def run_dashboard(options: Namespace) -> None:
    application = open_application(require_account=False)
    directory, settings = application.paths.state_directory, application.settings
    if options.reset_token:
        TokenStore(directory).reset_token()
        output.print_line("The earlier URL no longer works.")
    is_served_by_daemon = (
        settings.has_dashboard
        and options.port in (0, settings.dashboard_port)
        and is_daemon_running(directory)
        and not HealthFile(directory, DASHBOARD_HEALTH_NAME).read_health().error_message
    )
    if is_served_by_daemon:
        note = "The running junkward serves it. Bookmark that URL, and keep it secret."
        _announce_url(settings.dashboard_port, TokenStore(directory), note, options).join(
            BROWSER_START_TIMEOUT_SECONDS
        )
    elif not options.reset_token:
        serve_dashboard(application, options)


def serve_dashboard(application: Application, options: Namespace) -> None:
    tokens = TokenStore()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = DashboardServer(application, tokens, options.port, "--port")
    with suppress(KeyboardInterrupt), closing(server):
        note = "That URL is a secret. Ctrl-C stops the dashboard."
        _announce_url(server.port, tokens, note, options)
        while True:
            time.sleep(DAY)


def _announce_url(port: int, tokens: TokenStore, note: str, options: Namespace) -> threading.Thread:
    """Return the thread that starts the browser."""

    def open_browser() -> None:
        if not options.no_browser and has_browser():
            webbrowser.open(format_url(port, tokens.create_login_token()))

    output.print_line(f"The dashboard is at {format_url(port, tokens.get_token())}")
    output.print_line(note)
    if not has_browser():
        output.print_line(
            f"From another machine, first run: ssh -N -L {port}:127.0.0.1:{port} HOST"
        )
    thread = threading.Thread(target=open_browser, daemon=True)
    thread.start()
    return thread
