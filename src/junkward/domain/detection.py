"""Derive a message's events from what one scan of the server shows about it."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from junkward.domain import events, flags
from junkward.domain.choices import Verdict
from junkward.domain.decisions import Reason
from junkward.domain.holds import LabelChange, MoveKind
from junkward.domain.labels import SPAM_BY_MOVE, Label, LabelSource, is_explicit_spam
from junkward.domain.mailboxes import HAM_ROLES, Location, Role
from junkward.domain.messages import (
    JUNK_STATES,
    MessageKind,
    MessageState,
    TrackedMessage,
    merge_flags,
)
from junkward.util.durations import DAY, MINUTE

# A client completes a copy-and-delete move within minutes. If a message stays in both mailboxes
# for longer, or no scan ran for a day, the new copy may be a second delivery.
CLIENT_MOVE_TIMEOUT_SECONDS = 10 * MINUTE
UNOBSERVED_CLIENT_MOVE_TIMEOUT_SECONDS = DAY
MOVE_REVERSAL_SECONDS = DAY
MAX_LOGGED_DELIVERY_AGE_SECONDS = 30 * DAY


@dataclass
class MessageChanges:
    """What one scan shows about one message."""

    new_location_ids: set[int] = field(default_factory=set)  # excludes junkward's own moves
    has_lost_location: bool = False
    is_newly_delivered: bool = False
    has_entered_inbox: bool = False
    keep_reason: Reason = Reason.SEEN_ELSEWHERE  # if it entered, and is not newly delivered
    # It was there before: outside the tracked UID range, or under the mailbox's previous name.
    is_backfilled: bool = False
    has_mailbox_become_junk: bool = False
    was_junked_at_delivery: bool = False  # by `filter` or `serve`
    is_self_authored: bool = False
    is_training_forward: bool = False
    had_pending_junk_move: bool = False
    was_recently_ham: bool = False  # until the user moved it to Junk
    # These two are set only if `may_change_label`.
    example_label: Label | None = None
    has_training_job: bool = False


class SyncConditions(NamedTuple):
    now: float
    is_initial_sync: bool = False
    # Untracked messages left the Inbox between two scans, and can only have gone to Junk.
    has_unobserved_inbox_messages: bool = False
    has_unobserved_junk_messages: bool = False
    junk_scanned_at: float = 0
    ham_mailbox_ids: Set[int] = frozenset()  # by their content before this scan
    has_trash: bool = True


class Detection(NamedTuple):
    events: list[events.Event]
    # Copies outside Junk that become a restore if the copy in Junk is removed in time.
    restore_candidate_ids: frozenset[int] = frozenset()


def may_change_label(message: TrackedMessage, changes: MessageChanges) -> bool:
    """Return True if the changes may be a move into or out of Junk."""
    if message.state in JUNK_STATES:
        return True
    roles = (Role.JUNK, Role.ARCHIVE) if message.state is MessageState.NEW else (Role.JUNK,)
    return changes.had_pending_junk_move or bool(message.get_locations(*roles))


def detect_events(
    message: TrackedMessage, changes: MessageChanges, conditions: SyncConditions
) -> Detection:
    junk, retained = message.get_locations(Role.JUNK), message.get_locations(*HAM_ROLES)
    if message.state in JUNK_STATES and not (message.is_held or changes.was_recently_ham):
        retained = [location for location in retained if _may_be_restore(location, conditions)]
    detected: list[events.Event] = []
    if junk or retained:
        if message.removed_at:
            detected.append(events.Reappeared())
    elif changes.has_lost_location:
        detected.append(events.Removed())
    if changes.is_self_authored:
        detected.append(events.SelfAuthorshipDetected())
    if changes.is_training_forward and not message.is_exempt:
        return Detection([*detected, events.TrainingForwardFound()])
    if changes.has_mailbox_become_junk and junk:
        return Detection([*detected, events.MailboxBecameJunk()])
    candidate_ids: frozenset[int] = frozenset()
    if message.state is not MessageState.NEW:
        move_events, candidate_ids = _detect_moves(message, junk, retained, changes, conditions)
        detected += move_events
    elif junk:
        detected.append(_detect_initial_junk_event(message, changes, conditions))
    elif _is_unobserved_restore(retained, changes, conditions):
        detected += [events.JunkedAtDelivery(is_recent=False), events.MovedFromJunk(False)]
    elif message.locations:
        detected.append(_detect_initial_event(message, changes, conditions))
    is_restore = any(isinstance(event, events.MovedFromJunk) for event in detected)
    if not (is_restore and message.is_held):  # moving it back leaves the examples as they were
        detected += _detect_implicit_evidence(message, retained, changes, conditions)
    if changes.has_entered_inbox and not is_restore and events.Delivered() not in detected:
        all_flags = merge_flags(message.get_locations(Role.INBOX))
        is_protected = flags.MOVED in all_flags or flags.has_protective_flag(all_flags)
        is_flag_decisive = is_protected and changes.keep_reason is not Reason.OLD_MESSAGE
        reason = Reason.PROTECTIVE_FLAG if is_flag_decisive else changes.keep_reason
        detected.append(events.KeptWithoutFiltering(reason))
    if not conditions.is_initial_sync and (
        kind := _get_move_kind(message, detected, changes, conditions)
    ):
        change = LabelChange(kind, _get_effective_label(message, changes), conditions.now)
        detected.append(events.LabelChangeObserved(change))
    return Detection(detected, candidate_ids)


def _may_be_restore(location: Location, conditions: SyncConditions) -> bool:
    """A user mailbox may be a Trash with an unknown name, above all if no other one is known."""
    if location.mailbox.role is not Role.USER:
        return True
    is_plausible = conditions.has_trash or flags.SEEN in location.flags
    return is_plausible and location.mailbox.id in conditions.ham_mailbox_ids


def _is_unobserved_restore(
    retained: list[Location], changes: MessageChanges, conditions: SyncConditions
) -> bool:
    """Return True if mail with the keyword that the server set in Junk is now in a ham mailbox."""
    return (
        changes.was_junked_at_delivery
        and conditions.has_unobserved_junk_messages
        and not changes.is_backfilled
        and any(_may_be_restore(location, conditions) for location in retained)
    )


def _get_move_kind(
    message: TrackedMessage,
    detected: list[events.Event],
    changes: MessageChanges,
    conditions: SyncConditions,
) -> MoveKind | None:
    """Return None if the events are no move that labels the message, or reverse a recent one."""
    is_reversal = changes.was_recently_ham or (
        message.label == SPAM_BY_MOVE
        and message.verdict is not Verdict.SPAM
        and conditions.now - message.labeled_at < MOVE_REVERSAL_SECONDS
    )
    is_new_in_archive = message.state is MessageState.NEW and message.get_locations(Role.ARCHIVE)
    for event in detected if not message.is_held else ():
        match event:
            case events.MovedToJunkByUser():
                return MoveKind.TO_JUNK
            case events.MovedFromJunk(is_by_peer=False) if not is_reversal:
                return MoveKind.FROM_JUNK
            case events.DiscoveredInJunk(is_spam_evidence=True) | events.DeliveredToJunk(True):
                return MoveKind.TO_JUNK
            case events.DeliveredToJunk():
                return MoveKind.DELIVERY_TO_JUNK
            case events.HamEvidenceFound() if is_new_in_archive:
                return MoveKind.FROM_JUNK
    return None


def _get_effective_label(message: TrackedMessage, changes: MessageChanges) -> Label | None:
    """`train` changes only the example, and a pending training job has changed only the message."""
    if changes.has_training_job and message.label and message.label.replaces(changes.example_label):
        return message.label
    return changes.example_label


def _detect_initial_event(
    message: TrackedMessage, changes: MessageChanges, conditions: SyncConditions
) -> events.Event:
    all_flags = merge_flags(message.locations)
    if flags.MOVED in all_flags:
        was_restored = conditions.is_initial_sync or flags.NOT_JUNK in all_flags
        return events.DiscoveredRestored() if was_restored else events.Discovered()
    is_only_in_inbox = all(location.mailbox.role is Role.INBOX for location in message.locations)
    if changes.is_newly_delivered and is_only_in_inbox and not flags.has_protective_flag(all_flags):
        return events.Delivered()
    return events.Discovered()


def _detect_initial_junk_event(
    message: TrackedMessage, changes: MessageChanges, conditions: SyncConditions
) -> events.Event:
    if changes.was_junked_at_delivery:
        age_seconds = conditions.now - message.identity.received_at
        return events.JunkedAtDelivery(is_recent=age_seconds < MAX_LOGGED_DELIVERY_AGE_SECONDS)
    has_move_marker = flags.MOVED in merge_flags(message.locations)
    is_peer_move = has_move_marker and not conditions.is_initial_sync
    is_self_authored = changes.is_self_authored or message.kind is not MessageKind.NORMAL
    is_spam_evidence = not (changes.is_backfilled or is_self_authored or is_peer_move)
    if is_spam_evidence and changes.is_newly_delivered:
        return events.DeliveredToJunk(may_be_user_move=conditions.has_unobserved_inbox_messages)
    return events.DiscoveredInJunk(has_move_marker, is_spam_evidence)


def _detect_moves(
    message: TrackedMessage,
    junk: list[Location],
    retained: list[Location],
    changes: MessageChanges,
    conditions: SyncConditions,
) -> Detection:
    new_junk = [location for location in junk if location.id in changes.new_location_ids]
    new_retained = [location for location in retained if location.id in changes.new_location_ids]
    detected: list[events.Event] = []
    # A new copy alone is a second delivery. With the old one gone, it is a move by the user.
    if new_junk or not retained or (changes.has_lost_location and new_retained):
        detected.append(events.LeftMailbox())
    is_back_in_inbox = any(location.mailbox.role is Role.INBOX for location in new_retained)
    if (
        is_back_in_inbox
        and changes.had_pending_junk_move
        and conditions.has_unobserved_junk_messages
    ):
        # The move succeeded, and the user restored the message before Junk was scanned.
        # In any other mailbox, a client's rule may have filed it before the move.
        detected.append(events.MoveCompleted(is_to_junk=True))
    elif message.state not in JUNK_STATES:
        if not new_junk:
            return Detection(detected)
        detected.append(_detect_move_to_junk(message, new_junk))
    timeout_at = max(
        conditions.junk_scanned_at - CLIENT_MOVE_TIMEOUT_SECONDS,
        conditions.now - UNOBSERVED_CLIENT_MOVE_TIMEOUT_SECONDS,
    )
    candidates = [
        location
        for location in retained
        if location in new_retained or location.restore_candidate_at > timeout_at
    ]
    if junk or not candidates:
        return Detection(detected, frozenset(location.id for location in candidates))
    is_by_peer = flags.RETURNED in merge_flags(candidates) and not is_explicit_spam(message.label)
    return Detection([*detected, events.MovedFromJunk(is_by_peer)])


def _detect_move_to_junk(message: TrackedMessage, new_junk: list[Location]) -> events.Event:
    has_marker = flags.MOVED in merge_flags(new_junk)
    if message.is_restored or not (has_marker or (message.filter_acted and message.removed_at)):
        return events.MovedToJunkByUser()
    # junkward's own copy can appear after its move operation has ended.
    return events.MoveCompleted(True) if message.filter_acted else events.MovedToJunkByPeer()


def _detect_implicit_evidence(
    message: TrackedMessage,
    retained: list[Location],
    changes: MessageChanges,
    conditions: SyncConditions,
) -> Iterator[events.Event]:
    is_only_in_all_mail = conditions.is_initial_sync and [
        location.mailbox.role for location in message.locations
    ] == [Role.ALL]
    if not retained and not is_only_in_all_mail:
        return
    all_flags = merge_flags(retained)
    keyword, is_read = flags.get_junk_keyword(all_flags), flags.SEEN in all_flags
    if keyword != message.last_junk_keyword or is_read != bool(message.read_at):
        is_first_observation = message.state is MessageState.NEW
        read_at = message.read_at or conditions.now
        if is_first_observation:
            read_at = min(message.identity.received_at or read_at, read_at)
        yield events.FlagsChanged(
            keyword, read_at if is_read else 0, is_first_observation, changes.is_backfilled
        )
    if changes.is_backfilled or keyword == flags.JUNK:
        return
    roles = {location.mailbox.role for location in retained}
    if conditions.is_initial_sync and (roles != {Role.INBOX} or is_read):
        yield events.HamEvidenceFound(LabelSource.DISCOVERY)
        return
    # Unread mail that did not come from another mailbox was delivered by a server rule.
    has_moved = bool(changes.new_location_ids and (changes.has_lost_location or message.removed_at))
    is_filed = Role.ARCHIVE in roles or (Role.USER in roles and (is_read or has_moved))
    if is_filed or flags.ANSWERED in all_flags or flags.FLAGGED in all_flags:
        yield events.HamEvidenceFound(LabelSource.RETENTION)
