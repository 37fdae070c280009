"""The state that heads every page."""

from typing import NamedTuple

from flask import g

from junkward.services.application import Application
from junkward.services.status import AccountHealth, StatusReport, get_status
from junkward.util.errors import JunkwardError, describe_error


class PageHealth(NamedTuple):
    severity: str  # a CSS class: ok, warning or error
    title: str
    messages: list[str]
    report: StatusReport | None = None


def get_health(application: Application) -> PageHealth:
    """It is computed once per request, and reports its own failure."""
    if "health" not in g:
        try:
            config_error = application.config.get_error()
            g.health = _summarize_report(
                get_status(application.database, application.settings, config_error)
            )
        except (JunkwardError, OSError) as error:
            g.health = PageHealth("error", "Needs your attention", [describe_error(error)])
    health: PageHealth = g.health
    return health


def _summarize_report(report: StatusReport) -> PageHealth:
    messages, states = [*report.errors, *report.notes], {item.state for item in report.accounts}
    watching = [
        item.account.name for item in report.accounts if not item.account.mode.may_set_keywords
    ]
    if report.pause_end_time:
        severity, title = "error", "Paused"
    elif AccountHealth.STALE in states:
        severity, title = "error", "Not filtering"
    elif report.errors:
        severity, title = "error", "Needs your attention"
    elif not report.accounts:
        severity, title = "warning", "No account yet"
        messages = ["Add one with `junkward setup`."]
    elif not report.is_daemon_running:
        severity, title = "warning", "Not running"
    elif AccountHealth.NEW in states:
        severity, title = "warning", "Reading your mailboxes for the first time"
    elif watching:
        severity, title = "warning", f"Only watching {', '.join(watching)}: spam is not moved there"
    else:
        oldest = min(report.accounts, key=lambda item: item.last_sync_at)
        severity, title = "ok", f"Filtering, {oldest.describe_sync()}"
    return PageHealth(severity, title, messages, report)
