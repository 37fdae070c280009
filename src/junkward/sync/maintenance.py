"""The work that depends on elapsed time, and the checks of the clock that it needs."""

from dataclasses import replace
from itertools import takewhile

from junkward.domain.decisions import Reason
from junkward.storage.account_store import AccountStore
from junkward.storage.history import HistoryQuery
from junkward.storage.migrations.runner import BACKUP_RETENTION_DAYS, remove_backups
from junkward.sync import screening
from junkward.sync.scanner import MAX_TRACKED_PER_MAILBOX
from junkward.sync.sent import SENT_RETENTION_SECONDS
from junkward.sync.training import apply_retention_labels
from junkward.util.durations import DAY

REMOVED_MESSAGE_RETENTION_SECONDS = 60 * DAY
CLOCK_JUMP_SECONDS, CLOCK_CONFIRMATION_SECONDS = 14 * DAY, DAY
# If all arrivals of this many consecutive scans are dated days ago, a clock is wrong.
OLD_ARRIVAL_SCAN_COUNT, _MAX_CHECKED_ENTRIES = 5, 250


def record_clock_jump(store: AccountStore, now: float) -> None:
    """Call it before each sync is recorded. An account's first sync counts as a jump."""
    if now - store.account.get_state().last_sync_at > CLOCK_JUMP_SECONDS:
        store.account.record_clock_jump(now)


def describe_clock_error(store: AccountStore) -> str:
    """Return "" if there is none."""
    query = HistoryQuery(account_name=store.account_name, limit=1)
    if [entry.reason for entry in store.history.find_entries(query)] != [Reason.OLD_MESSAGE]:
        return ""
    entries = store.history.find_entries(replace(query, limit=_MAX_CHECKED_ENTRIES))
    old = takewhile(lambda entry: entry.reason is Reason.OLD_MESSAGE, entries)
    if len({entry.created_at for entry in old}) < OLD_ARRIVAL_SCAN_COUNT:
        return ""
    return (
        "New mail is dated over three days in the past, so it is not moved. Check the clocks of "
        "this machine and of the server."
    )


def run_maintenance(store: AccountStore, history_days: int, fitted_at: float, now: float) -> None:
    store.mailboxes.prune_locations(MAX_TRACKED_PER_MAILBOX)
    is_clock_trusted = _is_clock_trusted(store, now)
    if is_clock_trusted or not store.account.get_state().last_sync_at:
        apply_retention_labels(store, now)
        screening.retry_rejected_labels(store, fitted_at, now)
        screening.complete_deferred_restores(store, now)
    if not is_clock_trusted:
        return
    store.history.expire_entries(history_days)
    store.label_changes.expire_changes(now - DAY)
    store.correspondence.expire_sent_texts(now - SENT_RETENTION_SECONDS)
    store.messages.prune_messages(now - REMOVED_MESSAGE_RETENTION_SECONDS)
    # A migration's backup contains the history.
    backup_days = min(BACKUP_RETENTION_DAYS, history_days)
    remove_backups(store.database.directory, backup_days * DAY)


def _is_clock_trusted(store: AccountStore, now: float) -> bool:
    """After a jump, the clock must agree with the dates of new mail, or last for a day."""
    return (
        not 0 <= now - store.account.get_state().clock_jumped_at < CLOCK_CONFIRMATION_SECONDS
        or now - store.messages.get_newest_received_at() < CLOCK_CONFIRMATION_SECONDS
    )
