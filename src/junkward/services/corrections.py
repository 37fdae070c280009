"""The user's commands on an account: sweep, undo, and resolve holds."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from junkward.domain import events
from junkward.domain.choices import Mode
from junkward.domain.decisions import Disposition, Reason
from junkward.domain.history import FILTER_ACTIONS, Action, HistoryEntry
from junkward.domain.mailboxes import HAM_ROLES, INBOX, Role
from junkward.storage.account_store import MessageEvents
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.sync.classification import classify_tracked_messages, commit_decisions
from junkward.sync.session import AccountSession
from junkward.sync.training import ProgressCallback
from junkward.util.errors import UsageError


class SweepPlan(NamedTuple):
    spam_entries: list[HistoryEntry]
    classified_count: int


def plan_sweep(
    session: AccountSession, report_progress: ProgressCallback | None = None
) -> SweepPlan:
    """Classify the mail that is already in the Inbox."""
    with session.lock_and_sync(scan_whole_inbox=True) as store:
        inbox = [item for item in store.messages.find_inbox_messages() if item.may_be_filtered()]
    mode = session.account.mode
    if mode is Mode.FLAG:
        inbox = [message for message in inbox if not message.filter_acted]
    spam_entries, classified_count = [], 0
    # The account lock is released here, so that a running daemon continues to filter.
    for batch in classify_tracked_messages(
        session.loader, session.message_filter, inbox, mode, time.time()
    ):
        spam_entries += [entry for _, entry in batch if entry.disposition is Disposition.JUNK]
        classified_count += len(batch)
        if report_progress:
            report_progress(len(batch), len(inbox) - classified_count)
    return SweepPlan(spam_entries, classified_count)


def execute_sweep(session: AccountSession, plan: SweepPlan) -> int:
    """Skip each message that the user has acted on since `plan`. Return the number swept."""
    entry_by_id = {entry.message_id: entry for entry in plan.spam_entries}
    with session.lock_and_sync(scan_whole_inbox=True) as store:
        now = time.time()
        messages = [
            item for item in store.messages.find_by_ids(entry_by_id) if item.may_be_filtered()
        ]
        pairs: list[MessageEvents] = [
            (message, [events.SweepConfirmed(entry_by_id[message.id].action)])
            for message in messages
        ]
        entries = [entry_by_id[message.id]._replace(created_at=now) for message in messages]
        commit_decisions(store, pairs, entries, now)
        session.execute_operations(store)
    return len(messages)


def select_undo_entries(
    history: HistoryRepository,
    account_name: str | None,
    short_ids: Sequence[str],
    since: float | None,
) -> list[HistoryEntry]:
    """Return the moves with `short_ids`, or those after `since`, or else the latest one."""
    if not short_ids:
        query = HistoryQuery(
            account_name=account_name,
            actions=FILTER_ACTIONS,
            since=since,
            latest_only=True,
            limit=None if since else 1,
        )
        return history.find_entries(query)
    selected = []
    for short_id in dict.fromkeys(short_ids):
        entries = history.find_by_short_id(short_id)
        latest_by_message = {entry.message_id: entry for entry in reversed(entries)}
        undoable = [
            entry
            for entry in latest_by_message.values()
            if entry.action in (*FILTER_ACTIONS, Action.REPORTED)
            and account_name in (None, entry.account_name)
        ]
        if not undoable:
            raise UsageError(
                f"There is no move of junkward's to undo: the last log entry for {short_id} "
                f'is "{entries[0].action}".'
            )
        selected += undoable
    return selected


def undo_decisions(
    session: AccountSession, entries: Sequence[HistoryEntry], *, should_train: bool
) -> list[HistoryEntry]:
    """Restore the messages permanently. Return the entries whose messages were still there."""
    undone: list[HistoryEntry] = []
    pairs: list[MessageEvents] = []
    with session.lock_and_sync() as store:
        entry_by_id, now = {entry.message_id: entry for entry in entries}, time.time()
        for message in store.messages.find_by_ids(entry_by_id):
            entry = entry_by_id[message.id]
            roles = HAM_ROLES if entry.action is Action.FLAGGED else (Role.JUNK,)
            if message.get_locations(*roles):
                is_watched = session.roles.by_name.get(entry.mailbox_name) is Role.INBOX
                target_name = entry.mailbox_name if is_watched else INBOX
                pairs.append((message, [events.UndoRequested(target_name, should_train)]))
                undone.append(entry)
        undo_entries = [
            entry._replace(created_at=now, action=Action.UNDONE, reason=Reason.UNDO)
            for entry in undone
        ]
        commit_decisions(store, pairs, undo_entries, now)
        session.execute_operations(store, ignore_mode=True)
        session.process_training_jobs(store)
    return undone


def resolve_holds(session: AccountSession, *, should_apply: bool) -> int:
    """Apply the held labels, or keep the previous ones. Return their number."""
    with session.lock_and_sync() as store:
        session.process_training_jobs(store)  # it holds a bulk move that this sync found
        messages = store.messages.find_held_messages()
        store.commit_event(messages, events.HoldResolved(should_apply), time.time())
        session.process_training_jobs(store)
    return len(messages)
