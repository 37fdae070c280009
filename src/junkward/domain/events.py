"""Everything that can happen to a tracked message. `transitions.py` gives the consequences."""

from dataclasses import dataclass

from junkward.domain.choices import Mode, Verdict
from junkward.domain.decisions import Reason
from junkward.domain.history import Action
from junkward.domain.holds import LabelChange
from junkward.domain.labels import Label, LabelSource
from junkward.domain.messages import TrackedMessage


class Event:
    pass


# First observation


@dataclass(frozen=True)
class Delivered(Event):
    """It is newly delivered, only in an Inbox, and has no protective flag."""


@dataclass(frozen=True)
class Discovered(Event):
    """It is first observed outside Junk, and is not newly delivered."""


@dataclass(frozen=True)
class DiscoveredRestored(Event):
    """Its keywords show that junkward once moved it to Junk and that the user restored it."""


@dataclass(frozen=True)
class DeliveredToJunk(Event):
    may_be_user_move: bool


@dataclass(frozen=True)
class JunkedAtDelivery(Event):
    """The mail server put it in Junk on junkward's own verdict."""

    is_recent: bool


@dataclass(frozen=True)
class DiscoveredInJunk(Event):
    has_move_marker: bool
    is_spam_evidence: bool


# Later observations


@dataclass(frozen=True)
class LeftMailbox(Event):
    """The user moved or deleted it."""


@dataclass(frozen=True)
class MovedToJunkByUser(Event):
    pass


@dataclass(frozen=True)
class MovedToJunkByPeer(Event):
    """junkward on another machine moved it."""


@dataclass(frozen=True)
class MovedFromJunk(Event):
    is_by_peer: bool


@dataclass(frozen=True)
class LabelChangeObserved(Event):
    """The move that the preceding event reports may be part of a bulk move."""

    change: LabelChange


@dataclass(frozen=True)
class BulkMoveDetected(Event):
    change: LabelChange


@dataclass(frozen=True)
class KeptWithoutFiltering(Event):
    """It appeared in an Inbox, with evidence that the user put it there."""

    reason: Reason


@dataclass(frozen=True)
class MailboxBecameJunk(Event):
    pass


@dataclass(frozen=True)
class SelfAuthorshipDetected(Event):
    pass


@dataclass(frozen=True)
class TrainingForwardFound(Event):
    pass


@dataclass(frozen=True)
class FlagsChanged(Event):
    junk_keyword: str
    read_at: float
    is_first_observation: bool = False
    is_backfilled: bool = False


@dataclass(frozen=True)
class HamEvidenceFound(Event):
    """It was answered, flagged or filed, or it stayed in the Inbox for the retention period."""

    source: LabelSource


@dataclass(frozen=True)
class Removed(Event):
    pass


@dataclass(frozen=True)
class Reappeared(Event):
    pass


# Jobs and timers


@dataclass(frozen=True)
class Classified(Event):
    action: Action
    is_unsure: bool = False


@dataclass(frozen=True)
class Scored(Event):
    verdict: Verdict


@dataclass(frozen=True)
class LabelRejected(Event):
    """Its implicit ham label is not trained."""

    example_label: Label | None


@dataclass(frozen=True)
class ClassificationSkipped(Event):
    """It left the mailbox or gained a protective flag before its classification or review."""


@dataclass(frozen=True)
class ReviewedAsSpam(Event):
    pass


@dataclass(frozen=True)
class ReviewedAsHam(Event):
    should_restore: bool


@dataclass(frozen=True)
class MoveCompleted(Event):
    is_to_junk: bool


@dataclass(frozen=True)
class JunkedForwardRecognized(Event):
    """junkward moved its delivered copy to Junk before the copy in Sent proved its author."""


@dataclass(frozen=True)
class DeletionConfirmed(Event):
    has_ham_copy: bool  # another tracked copy still supports the training example


# Commands


@dataclass(frozen=True)
class SweepConfirmed(Event):
    action: Action


@dataclass(frozen=True)
class UndoRequested(Event):
    target_name: str
    should_train: bool


@dataclass(frozen=True)
class Labeled(Event):
    """The user gave an explicit label without moving the message."""

    label: Label
    mode: Mode


@dataclass(frozen=True)
class LabelReverted(Event):
    """The user took back `label`. After any move that it causes, it is applied once more."""

    label: Label
    previous_message: TrackedMessage
    previous_example_label: Label | None
    may_move: bool


@dataclass(frozen=True)
class HoldResolved(Event):
    should_apply: bool
