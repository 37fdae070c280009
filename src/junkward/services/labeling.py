"""Label one message on the user's command, and take that back."""

import time
from typing import NamedTuple

from junkward.domain import events
from junkward.domain.flags import MOVED, RETURNED, Flags
from junkward.domain.history import Action, HistoryEntry
from junkward.domain.labels import Label, LabelSource
from junkward.domain.mailboxes import HAM_ROLES, Role
from junkward.domain.messages import TrackedMessage, merge_flags
from junkward.imap.errors import MoveRejectedError
from junkward.storage.account_store import AccountStore
from junkward.sync.keywords import restore_keywords
from junkward.sync.session import AccountSession
from junkward.util.errors import JunkwardError


class Reversal(NamedTuple):
    """The state of a message before `label` was applied."""

    label: Label
    message: TrackedMessage
    example_label: Label | None
    entry: HistoryEntry


class LabelResult(NamedTuple):
    entry: HistoryEntry  # the message's latest
    reversal: Reversal | None = None  # None if nothing changed
    error_message: str = ""  # about the move; the label is applied


def label_message(session: AccountSession, entry: HistoryEntry, *, is_spam: bool) -> LabelResult:
    """Also move the message, if the mode permits. A repeated call changes nothing."""
    label, mode = Label(is_spam, LabelSource.COMMAND), session.account.mode
    with session.lock_and_sync() as store:
        session.process_training_jobs(store)  # so that the history has what this sync found
        message, previous_entry = _get_message(store, entry), store.history.find_latest(entry)
        example_label = store.examples.get_label(entry.fingerprint)
        is_misplaced = message.get_locations(*HAM_ROLES if is_spam else [Role.JUNK])
        is_logged = previous_entry.action is (
            Action.LABELED_SPAM if is_spam else Action.LABELED_HAM
        )
        if is_logged and example_label == label and not (mode.may_move and is_misplaced):
            return LabelResult(previous_entry)
        store.commit_event([message], events.Labeled(label, mode), time.time())
        session.process_training_jobs(store)
        error_message = _try_operations(session, store)
        reversal = Reversal(label, message, example_label, previous_entry)
        return LabelResult(store.history.find_latest(entry), reversal, error_message)


def revert_label(session: AccountSession, entry: HistoryEntry, reversal: Reversal) -> LabelResult:
    """Restore the label, the mailbox, the keywords and the history from before `entry`."""
    mode, previous = session.account.mode, reversal.message
    event = events.LabelReverted(reversal.label, previous, reversal.example_label, mode.may_move)

    def restore_state(previous_flags: Flags) -> None:
        (message,) = store.commit_event([_get_message(store, entry)], event, time.time())
        if mode.may_set_keywords:
            restore_keywords(session.client, store, message, previous_flags)

    with session.lock_and_sync() as store:
        session.process_training_jobs(store)
        if store.history.find_latest(entry).id != entry.id:
            raise JunkwardError("That cannot be undone: the message has been relabeled since.")
        _get_message(store, entry)
        store.history.remove_later_entries(reversal.entry)
        previous_flags = merge_flags(previous.locations)
        restore_state(previous_flags - {MOVED, RETURNED})  # a marker would claim the move
        if not (error_message := _try_operations(session, store)):
            restore_state(previous_flags)  # the move has set keywords and a state of its own
    return LabelResult(reversal.entry, None, error_message)


def _get_message(store: AccountStore, entry: HistoryEntry) -> TrackedMessage:
    for message in store.messages.find_by_ids([entry.message_id]):
        if message.locations and message.identity.fingerprint == entry.fingerprint:
            return message
    raise JunkwardError("That message is no longer on the server, so nothing was changed.")


def _try_operations(session: AccountSession, store: AccountStore) -> str:
    try:
        session.execute_operations(store)
    except MoveRejectedError as error:
        return str(error)
    return ""
