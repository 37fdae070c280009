"""A tracked message, its state, and the pending work that refers to it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from junkward.domain.choices import Verdict
from junkward.domain.flags import DELETED, Flags, has_protective_flag
from junkward.domain.labels import Label
from junkward.domain.mailboxes import FILING_ROLES, Location, Role


class MessageState(StrEnum):
    """The values are stored. Deletion is no state: a message that reappears keeps its state."""

    NEW = "new"
    PENDING_CLASSIFICATION = "pending_classification"
    RETAINED = "retained"
    RESTORED = "restored"  # never moved to Junk automatically
    RESTORED_HELD = "restored_held"  # as JUNK_HELD, for a bulk move out of Junk
    PENDING_REVIEW = "pending_review"  # the provider delivered it to Junk
    JUNK = "junk"
    JUNK_HELD = "junk_held"  # part of a bulk move: it keeps its previous label until confirmed
    PENDING_RESTORE = "pending_restore"


HELD_STATES = frozenset({MessageState.JUNK_HELD, MessageState.RESTORED_HELD})
_RESTORED_STATES = frozenset({MessageState.RESTORED, MessageState.RESTORED_HELD})
OUTSIDE_JUNK_STATES = _RESTORED_STATES | {
    MessageState.PENDING_CLASSIFICATION,
    MessageState.RETAINED,
}
JUNK_STATES = frozenset(MessageState) - OUTSIDE_JUNK_STATES - {MessageState.NEW}


class MessageKind(StrEnum):
    """The values are stored."""

    NORMAL = "normal"
    SELF_AUTHORED = "self_authored"  # gets no implicit label
    DIGEST = "digest"
    TRAINING_FORWARD = "training_forward"


class MessageIdentity(NamedTuple):
    fingerprint: str
    received_header_hash: str = ""
    server_id: str = ""
    message_id_hash: str = ""
    subject_hash: str = ""
    sender_hash: str = ""
    list_or_sender_hash: str = ""
    received_at: float = 0
    size: int = 0


class TrackedMessage(NamedTuple):
    """Only `transitions.apply_event` changes the fields from `state` on."""

    id: int
    identity: MessageIdentity
    locations: tuple[Location, ...] = ()
    state: MessageState = MessageState.NEW
    kind: MessageKind = MessageKind.NORMAL
    label: Label | None = None  # this copy's evidence; the training example is authoritative
    labeled_at: float = 0
    filter_acted: bool = False  # junkward moved it to Junk or set $Junk; never cleared
    read_at: float = 0
    removed_at: float = 0  # when it left the last Junk or ham mailbox that held it
    last_junk_keyword: str = ""
    verdict: Verdict | None = None  # from before it was trained on; None if it was never scored

    @property
    def is_exempt(self) -> bool:
        """True if the message is never classified or labeled."""
        return self.kind in (MessageKind.DIGEST, MessageKind.TRAINING_FORWARD)

    @property
    def is_restored(self) -> bool:
        return self.state in _RESTORED_STATES or self.state is MessageState.PENDING_RESTORE

    @property
    def is_held(self) -> bool:
        return self.state in HELD_STATES

    def get_locations(self, *roles: Role) -> list[Location]:
        return [item for item in self.locations if item.mailbox.role in roles and item.is_live]

    def get_fetch_location(self) -> Location | None:
        """Return the newest location, preferring a live one."""
        return max(
            self.locations,
            key=lambda item: (DELETED not in item.flags, item.is_live, item.id),
            default=None,
        )

    def may_be_filtered(self) -> bool:
        """Return True if junkward may move or flag the message on its own decision."""
        if self.state not in (MessageState.PENDING_CLASSIFICATION, MessageState.RETAINED):
            return False
        inbox_locations = self.get_locations(Role.INBOX)
        if self.is_exempt or not inbox_locations or self.get_locations(*FILING_ROLES):
            return False
        return not any(has_protective_flag(location.flags) for location in inbox_locations)


def merge_flags(locations: Sequence[Location]) -> Flags:
    if len(locations) == 1:
        return locations[0].flags
    return frozenset().union(*(location.flags for location in locations))


class JobKind(StrEnum):
    """The values are stored."""

    TRAIN = "train"
    SET_KEYWORD = "set_keyword"
    PROCESS_FORWARD = "process_forward"
    LOG_DECISION = "log_decision"  # for a message that the daemon did not filter; with the reason


class Job(NamedTuple):
    """Work that needs the server. It is committed first, so a crash only delays it."""

    message: TrackedMessage
    argument: str
    created_at: float


class MoveStatus(StrEnum):
    """The values are stored. A finished operation is deleted."""

    PENDING = "pending"
    COPY_SENT = "copy_sent"  # committed before the COPY command, so a copy may exist
    COPIED = "copied"  # the source may be removed
    SUPERSEDED = "superseded"  # the user restored the copy before the source was removed
    CANCELLED = "cancelled"  # it must not be sent


class MoveOperation(NamedTuple):
    source_location_id: int
    message_id: int
    target_name: str  # empty for Junk until sent, because `junk_folder` may change
    is_to_junk: bool
    size: int
    status: MoveStatus = MoveStatus.PENDING
    copy_location_id: int = 0

    @property
    def awaits_copy(self) -> bool:
        return self.status in (MoveStatus.PENDING, MoveStatus.COPY_SENT)
