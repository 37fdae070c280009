"""The report behind `status` and the dashboard's health. It contacts no server."""

import shutil
import time
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from junkward.config.loading import ConfigError
from junkward.config.settings import Account, Settings
from junkward.domain.choices import Mode
from junkward.domain.holds import describe_holds
from junkward.domain.labels import SHARED_MODEL, ExampleCounts
from junkward.storage.accounts import AccountRepository, find_stored_accounts
from junkward.storage.database import Database
from junkward.storage.examples import ExampleRepository
from junkward.storage.health import DASHBOARD_HEALTH_NAME, SPAMD_HEALTH_NAME, HealthFile
from junkward.storage.messages import MessageRepository
from junkward.storage.outcome_counts import OutcomeCounts, count_outcomes
from junkward.storage.pause import PauseFile, describe_pause
from junkward.util.durations import DAY, HOUR
from junkward.util.locks import is_daemon_running
from junkward.util.text import format_age

RECENT_DAYS = 7
MAX_UNSYNCED_SECONDS = 6 * HOUR  # without a daemon, which allows for `run --once` from cron
MAX_DAEMON_UNSYNCED_SECONDS, MAX_MISSED_POLLS = HOUR, 3
MIN_FREE_BYTES = 1 << 20


class AccountHealth(StrEnum):
    """The values are public."""

    ERROR = "error"
    STALE = "stale"  # its last sync is too long ago
    PAUSED = "paused"
    STOPPED = "stopped"  # no daemon runs, but its last sync is recent
    NEW = "new"
    HEALTHY = "healthy"


class ModelStatus(NamedTuple):
    example_counts: ExampleCounts
    fitted_at: float | None
    rejection_message: str

    def describe_model(self) -> str:
        counts = "{:,} spam and {:,} ham".format(*self.example_counts)
        fit = f"model fitted {format_age(self.fitted_at)}" if self.fitted_at else "no model yet"
        return f"{counts}; {fit}"


class AccountStatus(NamedTuple):
    account: Account
    mode: Mode | None  # None if the config cannot be read
    state: AccountHealth
    last_sync_at: float
    error_message: str
    held_count: int
    hold_descriptions: list[str]

    def describe_sync(self) -> str:
        return f"last sync {format_age(self.last_sync_at)}" if self.last_sync_at else "no sync yet"


class StatusReport(NamedTuple):
    is_daemon_running: bool
    pause_end_time: float
    settings: Settings | None  # None if the config cannot be read
    models: dict[str, ModelStatus]
    accounts: list[AccountStatus]
    recent_counts: OutcomeCounts
    errors: list[str]  # the user must act
    notes: list[str]

    @property
    def example_counts(self) -> ExampleCounts:
        counts = [model.example_counts for model in self.models.values()]
        return ExampleCounts(*map(sum, zip(*counts, strict=True)))


def get_status(
    database: Database, settings: Settings | None, config_error: ConfigError | None = None
) -> StatusReport:
    """Without `settings`, it reports the accounts that the store knows."""
    effective = settings or Settings(accounts=find_stored_accounts(database))
    is_running = is_daemon_running(database.directory)
    pause_end_time = PauseFile(database.directory).get_end_time()
    configured_at = effective.file_version.modified_at_ns / 1e9 or time.time()
    report = StatusReport(
        is_running,
        pause_end_time,
        settings,
        {name: _get_model_status(database, name) for name in effective.model_names},
        [],
        count_outcomes(database, time.time() - RECENT_DAYS * DAY),
        [describe_pause(pause_end_time)] if pause_end_time else [],
        [],
    )
    if config_error:
        consequence = "keeps its previous settings" if is_running else "cannot start"
        report.errors.append(f"The config has an error, so junkward {consequence}.")
        report.errors.extend(config_error.descriptions)
    report.errors.extend(_find_process_errors(database, effective, is_running=is_running))
    for account in effective.accounts:
        status = _get_account_status(database, account, report, configured_at)
        report.accounts.append(status)
        messages = _find_account_errors(status, is_running=is_running)
        report.errors.extend(f"{account.name}: {message}" for message in messages)
    _check_daemon(report, configured_at)
    _check_models(report)
    return report


def _find_process_errors(
    database: Database, settings: Settings, *, is_running: bool
) -> Iterator[str]:
    directory = database.directory
    if directory.exists() and shutil.disk_usage(directory).free < MIN_FREE_BYTES:
        yield f"The disk of {directory} is full, so no mail is filtered. Free some space."
    is_enabled_by_name = {
        SPAMD_HEALTH_NAME: settings.server.is_in_daemon,
        DASHBOARD_HEALTH_NAME: settings.has_dashboard,
    }
    for name, is_enabled in is_enabled_by_name.items():
        if is_running and is_enabled:
            yield from filter(None, [HealthFile(directory, name).read_health().error_message])


def _find_account_errors(status: AccountStatus, *, is_running: bool) -> Iterator[str]:
    if status.error_message:
        yield status.error_message
    elif is_running and status.state is AccountHealth.STALE:
        yield (
            f"junkward is running, but no mail is filtered ({status.describe_sync()}). "
            "It is hung or suspended: restart it."
        )
    yield from status.hold_descriptions


def _check_daemon(report: StatusReport, configured_at: float) -> None:
    if report.is_daemon_running or not report.accounts:
        return
    oldest = min(report.accounts, key=lambda status: status.last_sync_at or configured_at)
    is_stale = time.time() - (oldest.last_sync_at or configured_at) > MAX_UNSYNCED_SECONDS
    (report.errors if is_stale else report.notes).append(
        f"junkward is not running ({oldest.describe_sync()}). Start it with `junkward`, or "
        "`junkward service install`."
    )


def _check_models(report: StatusReport) -> None:
    accounts = report.accounts
    used_models = {status.account.model_name for status in accounts} or {SHARED_MODEL}
    syncing_models = {status.account.model_name for status in accounts if status.last_sync_at}
    for name, model in report.models.items():
        prefix, counts = "" if name == SHARED_MODEL else f"{name}: ", model.example_counts
        if model.rejection_message:
            report.errors.append(prefix + model.rejection_message)
        if name in used_models and (shortfall := counts.describe_shortfall()):
            is_blocked = name in syncing_models and not counts.has_enough_ham
            (report.errors if is_blocked else report.notes).append(prefix + shortfall)


def _get_model_status(database: Database, name: str) -> ModelStatus:
    examples = ExampleRepository(database, name)
    metadata, path = examples.get_metadata(), examples.model_path
    fitted_at = path.stat().st_mtime if metadata.fitted_revision and path.exists() else None
    return ModelStatus(examples.count_examples(), fitted_at, metadata.rejection_message)


def _get_account_status(
    database: Database, account: Account, report: StatusReport, configured_at: float
) -> AccountStatus:
    stored = AccountRepository(database, account).get_state()
    held = MessageRepository(database, stored.id).find_held_messages()
    health = HealthFile(database.directory, account.name).read_health()
    error_message = health.error_message or stored.error_message
    timeout_seconds = (
        max(MAX_DAEMON_UNSYNCED_SECONDS, MAX_MISSED_POLLS * account.poll_seconds)
        if report.is_daemon_running
        else MAX_UNSYNCED_SECONDS
    )
    if error_message:
        state = AccountHealth.ERROR
    elif time.time() - (stored.last_sync_at or configured_at) > timeout_seconds:
        state = AccountHealth.STALE
    elif report.pause_end_time:
        state = AccountHealth.PAUSED
    elif not stored.last_sync_at:
        state = AccountHealth.NEW
    else:
        state = AccountHealth.HEALTHY if report.is_daemon_running else AccountHealth.STOPPED
    mode = account.mode if report.settings else None
    return AccountStatus(
        account, mode, state, stored.last_sync_at, error_message, len(held), describe_holds(held)
    )
