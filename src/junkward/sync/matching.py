"""Match a message at a new location to a tracked one: by server id, then by fingerprint."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from junkward.domain.flags import MOVED, NOT_JUNK, SEEN
from junkward.domain.mailboxes import HAM_ROLES, Role
from junkward.domain.messages import JUNK_STATES, MessageIdentity
from junkward.storage.messages import MessageRepository
from junkward.sync.metadata import MessageMetadata


class _Candidate(NamedTuple):
    message_id: int
    identity: MessageIdentity
    expired_at: float = 0  # when it was observed to have left Junk for no other mailbox
    is_junk: bool = False

    def is_different_delivery(self, metadata: MessageMetadata) -> bool:
        hop, new_hops = self.identity.received_header_hash, metadata.received_header_hashes
        if hop and new_hops and hop not in new_hops:
            return True
        # A client uploads before it deletes, so a copy dated after the deletion is no restore.
        received_at = metadata.identity.received_at
        return received_at > self.identity.received_at and 0 < int(self.expired_at) <= received_at

    def may_be_redelivery(self, metadata: MessageMetadata) -> bool:
        """A move keeps the date and the marker, and a client's upload usually adds a header."""
        return (
            self.is_junk
            and metadata.size == self.identity.size
            and metadata.identity.received_at > self.identity.received_at
            and metadata.flags.isdisjoint({SEEN, MOVED, NOT_JUNK})
        )


class Match(NamedTuple):
    message_id: int | None = None
    is_duplicate: bool = False  # the bytes of a message in Junk, tracked as another message


class MessageMatcher:
    def __init__(self, repository: MessageRepository, batch: Sequence[MessageMetadata]) -> None:
        self._repository = repository
        self._id_by_server_id: dict[str, int] = {}
        self._candidates_by_fingerprint: defaultdict[str, list[_Candidate]] = defaultdict(list)
        if not batch:
            return
        for message in repository.find_by_identities([metadata.identity for metadata in batch]):
            is_junk = message.state in JUNK_STATES
            expired_at = message.removed_at if is_junk and not message.locations else 0
            self._index_candidate(_Candidate(message.id, message.identity, expired_at, is_junk))

    def find_match(self, metadata: MessageMetadata, role: Role) -> Match:
        identity = metadata.identity
        if message_id := self._id_by_server_id.get(identity.server_id):
            return Match(message_id)
        candidates = self._candidates_by_fingerprint.get(identity.fingerprint, [])
        if matches := [item for item in candidates if not item.is_different_delivery(metadata)]:
            best = min(matches, key=lambda item: item.identity.received_at != identity.received_at)
            is_duplicate = role in HAM_ROLES and best.may_be_redelivery(metadata)
            return Match(is_duplicate=True) if is_duplicate else Match(best.message_id)
        # Some servers add Received headers to the copy in Sent, which is still the same message.
        return Match(candidates[0].message_id if candidates and metadata.is_self_authored else None)

    def add_message(self, metadata: MessageMetadata) -> int:
        message_id = self._repository.add_message(metadata.identity)
        self._index_candidate(_Candidate(message_id, metadata.identity))
        return message_id

    def _index_candidate(self, candidate: _Candidate) -> None:
        self._candidates_by_fingerprint[candidate.identity.fingerprint].append(candidate)
        if candidate.identity.server_id:
            self._id_by_server_id[candidate.identity.server_id] = candidate.message_id
