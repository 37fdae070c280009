"""Hold the labels of a bulk move before they are trained, and release a reversed hold."""

import logging
from collections.abc import Sequence

from junkward.domain import events, holds
from junkward.domain.holds import MovedMessage, MoveKind
from junkward.domain.mailboxes import HAM_ROLES, Role
from junkward.filtering.message_filter import MessageFilter
from junkward.storage.account_store import AccountStore
from junkward.sync.loader import MessageLoader

log = logging.getLogger(__name__)

MAX_SCORED_SAMPLE_SIZE = 200


def hold_bulk_moves(
    store: AccountStore, loader: MessageLoader, message_filter: MessageFilter, now: float
) -> None:
    for is_to_junk in (True, False):
        moved = store.label_changes.find_recent_moves(now, is_to_junk=is_to_junk)
        min_count = holds.MIN_COUNT_TO_JUNK if is_to_junk else holds.MIN_COUNT_FROM_JUNK
        if moved and not is_to_junk and _is_junk_empty(store):
            min_count = holds.EMPTIED_JUNK_MIN_COUNT
        selected = holds.select_messages_to_hold(moved, min_count)
        if not selected and _score_sample(store, loader, message_filter, moved, min_count, now):
            moved = store.label_changes.find_recent_moves(now, is_to_junk=is_to_junk)
            selected = holds.select_messages_to_hold(moved, min_count)
        pairs = [(message, [events.BulkMoveDetected(change)]) for message, change in selected]
        for description in holds.describe_holds(store.commit_events(pairs, now)):
            log.warning("%s: %s", store.account_name, description)


def release_reversed_holds(store: AccountStore, now: float) -> None:
    """Call it only after a scan of all mailboxes. What remains of a hold keeps its old labels."""
    held = store.label_changes.find_held_moves()
    for is_to_junk, roles in ((True, (Role.JUNK,)), (False, HAM_ROLES)):
        moved = [pair for pair in held if pair[1].is_to_junk == is_to_junk]
        if holds.is_hold_reversed([pair for pair in moved if pair[0].get_locations(*roles)]):
            messages = (message for message, _ in moved)
            store.commit_event(messages, events.HoldResolved(should_apply=False), now)


def _score_sample(
    store: AccountStore,
    loader: MessageLoader,
    message_filter: MessageFilter,
    moved: Sequence[MovedMessage],
    min_count: int,
    now: float,
) -> bool:
    """Give verdicts to messages with no other evidence. Return True if there were any."""
    moved = [pair for pair in moved if pair[1].kind is not MoveKind.DELIVERY_TO_JUNK]
    unscored = [
        message
        for message, change in moved
        if not (change.previous_label or message.verdict or message.is_held)
    ]
    if len(moved) < min_count or not unscored:
        return False
    stride = -(-len(unscored) // MAX_SCORED_SAMPLE_SIZE)
    for batch in loader.load_messages(unscored[::stride]):
        verdicts = message_filter.classify_messages(batch.features).get_effective_verdicts()
        store.commit_events(batch.create_verdict_events(verdicts), now)
    return True


def _is_junk_empty(store: AccountStore) -> bool:
    """Allow for deliveries since the move."""
    return store.mailboxes.count_live_locations(Role.JUNK) < holds.EMPTIED_JUNK_MIN_COUNT // 3
