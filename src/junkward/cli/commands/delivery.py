"""`filter` and `serve`."""

import logging
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from junkward.cli import output
from junkward.delivery.stdin_filter import filter_message
from junkward.util.errors import UsageError

EX_TEMPFAIL = 75  # the mail server keeps the message, and tries again


def run_filter(options: Namespace) -> int:
    try:
        error_message = filter_message(sys.stdin.buffer, sys.stdout.buffer, options.account)
        exit_status = 0
    except OSError as error:
        error_message = f"The message cannot be copied: {error.strerror or error}."
        exit_status = EX_TEMPFAIL
        output.discard_stream(sys.stdout)
    try:
        if error_message:
            output.print_error(error_message)
    except OSError:
        output.discard_stream(sys.stderr)
    return exit_status


def run_server(options: Namespace) -> int:
    from junkward.cli.environment import open_application
    from junkward.daemon.supervisor import Supervisor

    output.configure_logging(logging.StreamHandler(), logging.INFO, "%(asctime)s %(message)s")
    application = open_application(require_account=False)
    settings = application.settings.server
    if options.port or options.socket:
        path = options.socket and Path(options.socket).absolute()
        settings = replace(settings, port=options.port or 0, socket_path=path)
    if options.host and not settings.port:
        raise UsageError("--host needs --port.")
    allow_tell = options.allow_tell or settings.allow_tell
    settings = replace(settings, host=options.host or settings.host, allow_tell=allow_tell)
    Supervisor(application, standalone_server=settings).run_until_signal()
    return 0
