"""Identify the copies that a move made, and record them, without fetching all their headers."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from junkward.domain import events
from junkward.domain.flags import Flags
from junkward.domain.mailboxes import Location, Mailbox
from junkward.domain.messages import MoveOperation, MoveStatus, TrackedMessage
from junkward.imap.fetch import MessageFetcher, parse_summary
from junkward.mail.mime import Message
from junkward.storage.account_store import AccountStore
from junkward.sync.metadata import get_message_id, hash_if_present

_Key = tuple[int, float, str]  # the size, the date and the hash of the Message-ID


class ReadyMove(NamedTuple):
    operation: MoveOperation
    message: TrackedMessage
    source: Location


class CopiedBatch(NamedTuple):
    moves: Sequence[ReadyMove]
    target: Mailbox
    uids: Sequence[int]  # of the copies, in no known order
    markers: Flags
    is_source_removed: bool


def confirm_copies(
    fetcher: MessageFetcher, store: AccountStore, batches: Sequence[CopiedBatch]
) -> bool:
    """Return False if any copy remains for a scan to find."""
    requests = [
        request
        for batch in batches
        if len(batch.uids) > 1
        for request in fetcher.plan_message_ids(batch.target, batch.uids)
    ]
    keys: dict[tuple[int, int], _Key] = {}
    for result in fetcher.fetch_requests(requests):
        for uid, data in result.parse_items():
            if copy := parse_summary(uid, data):
                id_hash = hash_if_present(get_message_id(Message(copy.header)))
                keys[result.request.mailbox.id, uid] = copy.size, copy.received_at, id_hash
    is_complete = True
    with store.begin_write():
        for batch in batches:
            pairs = _pair_copies(batch, [keys.get((batch.target.id, uid)) for uid in batch.uids])
            _record_copies(store, batch, pairs)
            is_complete &= len(pairs) == len(batch.moves)
    return is_complete


def _pair_copies(batch: CopiedBatch, copy_keys: list[_Key | None]) -> list[tuple[ReadyMove, int]]:
    """Pair each move with the UID of its copy, where their key is unique on both sides."""
    if len(batch.moves) == 1:
        return [(batch.moves[0], batch.uids[0])]
    keys = [
        (source.size, message.identity.received_at, message.identity.message_id_hash)
        for _, message, source in batch.moves
    ]
    if (counts := Counter(copy_keys)) != Counter(keys):  # the server changes sizes or dates
        return []
    uid_by_key = dict(zip(copy_keys, batch.uids, strict=True))
    pairs = zip(batch.moves, keys, strict=True)
    return [(move, uid_by_key[key]) for move, key in pairs if counts[key] == 1]


def _record_copies(
    store: AccountStore, batch: CopiedBatch, pairs: list[tuple[ReadyMove, int]]
) -> None:
    operations = []
    for (operation, message, source), uid in pairs:
        copy = Location(0, batch.target, uid, source.flags | batch.markers, source.size)
        copy_id = store.mailboxes.add_location(message.id, copy)
        operations.append(operation._replace(status=MoveStatus.COPIED, copy_location_id=copy_id))
    event = events.MoveCompleted(batch.moves[0].operation.is_to_junk)
    store.commit_event((move.message for move, _ in pairs), event, time.time())
    if batch.is_source_removed:
        uids = [move.source.uid for move, _ in pairs]
        store.mailboxes.remove_moved_locations(batch.moves[0].source.mailbox, uids)
        store.moves.remove_operations(operations)
    else:
        store.moves.save_operations(operations)
