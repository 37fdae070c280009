"""Reject an implicit ham label that the message's verdict or its mailbox's content contradicts."""

from collections.abc import Iterable, Sequence, Set

from junkward.domain import events
from junkward.domain.choices import Verdict
from junkward.domain.flags import SEEN
from junkward.domain.holds import LabelChange, MoveKind
from junkward.domain.labels import LabelSource, is_implicit_ham
from junkward.domain.mailboxes import HAM_ROLES, Role
from junkward.domain.messages import TrackedMessage, merge_flags
from junkward.storage.account_store import AccountStore, MessageEvents


def depends_on_mailbox_content(message: TrackedMessage) -> bool:
    """Return True if the message is ham only if its user mailbox holds ham."""
    label = message.label
    is_inferred = label and is_implicit_ham(label) and label.source is not LabelSource.KEYWORD
    return bool(is_inferred) and _is_only_in_user_mailboxes(message)


def reject_contradicted_labels(
    store: AccountStore, messages: Sequence[TrackedMessage], now: float
) -> set[int]:
    """`messages` must have current verdicts. Return the ids of those whose label was rejected."""
    excluded_ids = _find_outside_ham_mailboxes(store, filter(depends_on_mailbox_content, messages))
    rejected = [item for item in messages if item.id in excluded_ids or _is_suspect_ham(item)]
    pairs = [
        (item, [events.LabelRejected(store.examples.get_label(item.identity.fingerprint))])
        for item in rejected
    ]
    store.commit_events(pairs, now)
    return {message.id for message in rejected}


def _find_outside_ham_mailboxes(
    store: AccountStore, messages: Iterable[TrackedMessage]
) -> Set[int]:
    """Return the ids of the messages that are only in user mailboxes that hold no ham."""
    mailbox_ids = {
        message.id: {location.mailbox.id for location in message.get_locations(Role.USER)}
        for message in messages
        if _is_only_in_user_mailboxes(message)
    }
    ham_mailbox_ids = store.mailboxes.find_ham_mailboxes(set().union(*mailbox_ids.values()))
    return {id_ for id_, ids in mailbox_ids.items() if ids.isdisjoint(ham_mailbox_ids)}


def retry_rejected_labels(store: AccountStore, fitted_at: float, now: float) -> None:
    """A later model may know that kind of ham. The interval doubles with each rejection."""
    started_at = store.account.get_state().initial_sync_at
    due = [
        message
        for message in store.messages.find_rejected_ham(labeled_before=fitted_at)
        if message.get_locations(*HAM_ROLES)
        and now - message.labeled_at
        >= message.labeled_at - max(started_at, message.identity.received_at)
    ]
    store.commit_event(due, events.HamEvidenceFound(LabelSource.RETENTION), now)


def complete_deferred_restores(store: AccountStore, now: float) -> None:
    """Label each move out of Junk whose message is now read and in a ham mailbox."""
    candidates = [
        message
        for message in store.messages.find_junk_in_user_mailboxes()
        if _is_only_in_user_mailboxes(message)
        and not message.get_locations(Role.JUNK)
        and SEEN in merge_flags(message.get_locations(Role.USER))
    ]
    excluded_ids = _find_outside_ham_mailboxes(store, candidates)
    pairs: list[MessageEvents] = []
    for message in candidates:
        if message.id not in excluded_ids:
            label = store.examples.get_label(message.identity.fingerprint)
            observed = events.LabelChangeObserved(LabelChange(MoveKind.FROM_JUNK, label, now))
            pairs.append((message, [events.Reappeared(), events.MovedFromJunk(False), observed]))
    store.commit_events(pairs, now)


def _is_only_in_user_mailboxes(message: TrackedMessage) -> bool:
    return bool(message.get_locations(Role.USER)) and not message.get_locations(
        Role.INBOX, Role.ARCHIVE
    )


def _is_suspect_ham(message: TrackedMessage) -> bool:
    if message.verdict is not Verdict.SPAM or not (label := message.label) or label.is_spam:
        return False
    return label.source is LabelSource.RETENTION or depends_on_mailbox_content(message)
