"""`status`."""

from argparse import Namespace
from collections.abc import Iterator

from junkward.cli import output
from junkward.config.loading import ConfigError, load_settings
from junkward.config.paths import Paths
from junkward.config.settings import Account, Settings
from junkward.services.serializers import serialize_status
from junkward.services.status import RECENT_DAYS, StatusReport, get_status
from junkward.storage.database import Database


def show_status(options: Namespace) -> int:
    paths, settings, config_error = Paths.from_environment(), None, None
    try:
        settings = load_settings(paths.config_file)
    except ConfigError as error:
        config_error = error
    report = get_status(Database(paths.state_directory, create=False), settings, config_error)
    if options.json:
        output.print_json([serialize_status(report)])
    else:
        output.print_table(["", ""], [*_format_rows(report), ["Config", str(paths.config_file)]])
        for note in report.notes:
            output.print_line(f"Note: {note}")
        for message in report.errors:
            if not (config_error and message in config_error.descriptions):  # it is raised below
                output.print_line(f"Error: {message}")
    if config_error:
        raise config_error
    return 1 if report.errors else 0


def _format_rows(report: StatusReport) -> Iterator[list[str]]:
    yield ["Daemon", "running" if report.is_daemon_running else "not running"]
    for name, model in report.models.items():
        yield [
            "Examples" if len(report.models) == 1 else f"Examples, {name}",
            model.describe_model(),
        ]
    for status in report.accounts:
        account, mode = status.account, status.mode and f"{status.mode} mode"
        lists = _describe_lists(account) if account.allow or account.block else ""
        parts = filter(None, [status.state, mode, status.describe_sync(), lists])
        yield [f"Account {account.name}", "; ".join(parts)]
    if report.settings and not report.accounts:
        yield ["Accounts", "none; add one with `junkward setup`"]
    recent = "{:,} caught, {:,} missed, {:,} rescued".format(*report.recent_counts)
    yield [f"Last {RECENT_DAYS} days", recent]
    if settings := report.settings:
        yield [
            "Settings",
            f"caution {settings.threshold_preset}; digest {settings.digest_frequency}; "
            f"history_days {settings.history_days}; {_describe_lists(settings)}",
        ]
        dashboard = f"on port {settings.dashboard_port}" if settings.has_dashboard else "off"
        serve = "on" if settings.server.is_in_daemon else "off"
        yield ["Servers", f"dashboard {dashboard}; serve {serve}"]


def _describe_lists(owner: Account | Settings) -> str:
    return f"{len(owner.allow):,} allowed, {len(owner.block):,} blocked"
