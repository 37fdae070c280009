"""Labels, their precedence, and the training examples that carry them."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from junkward.domain.senders import SenderRecord

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SHARED_MODEL = "shared"
FEATURE_VERSION = 2  # see classifier/features/versions.py
MIN_EXAMPLES_PER_CLASS = 10
MAX_CORRECTION_BATCH_SIZE = 5


class LabelSource(StrEnum):
    """The values are stored."""

    MOVE = "move"
    FORWARD = "forward"
    COMMAND = "command"  # a dashboard button, `undo --teach`, or `train` with a few messages
    BULK = "bulk"  # `train` with many messages
    DISCOVERY = "discovery"  # the mailbox in which the message was first observed
    RETENTION = "retention"  # answered, flagged, filed, or left in the Inbox
    KEYWORD = "keyword"

    @property
    def is_explicit(self) -> bool:
        return self not in IMPLICIT_SOURCES

    @property
    def is_correction(self) -> bool:
        """True if the user selected this individual message."""
        return self.is_explicit and self is not LabelSource.BULK


IMPLICIT_SOURCES = (LabelSource.DISCOVERY, LabelSource.RETENTION, LabelSource.KEYWORD)


def select_training_source(message_count: int) -> LabelSource:
    return LabelSource.COMMAND if message_count <= MAX_CORRECTION_BATCH_SIZE else LabelSource.BULK


class Label(NamedTuple):
    is_spam: bool
    source: LabelSource

    def replaces(self, previous: "Label | None") -> bool:
        if previous is None:
            return True
        if self.source.is_explicit:
            return self != previous
        return not previous.source.is_explicit and self.is_spam != previous.is_spam


SPAM_BY_MOVE = Label(True, LabelSource.MOVE)
HAM_BY_MOVE = Label(False, LabelSource.MOVE)
SPAM_BY_DISCOVERY = Label(True, LabelSource.DISCOVERY)
HAM_BY_RETENTION = Label(False, LabelSource.RETENTION)


def is_implicit_ham(label: Label | None) -> bool:
    return label is not None and not label.is_spam and not label.source.is_explicit


def is_explicit_spam(label: Label | None) -> bool:
    return label is not None and label.is_spam and label.source.is_explicit


class TrainingExample(NamedTuple):
    fingerprint: str
    label: Label
    tokens: "NDArray[np.uint32]"
    sender: SenderRecord = SenderRecord()
    feature_version: int = FEATURE_VERSION
    label_revision: int = 0  # set by the store; extracting the features again keeps it


class ExampleCounts(NamedTuple):
    spam: int
    ham: int

    @property
    def is_sufficient(self) -> bool:
        """True if the personal model can be fitted."""
        return min(self) >= MIN_EXAMPLES_PER_CLASS

    @property
    def has_enough_ham(self) -> bool:
        """True if mail may be moved."""
        return self.ham >= MIN_EXAMPLES_PER_CLASS

    def describe_shortfall(self) -> str:
        """Name the examples that are still required. Return "" if there are enough."""
        if self.is_sufficient:
            return ""
        if self.has_enough_ham:
            return (
                "Spam examples are lacking: only forgeries and clearly suspicious mail are moved "
                f"until it has {MIN_EXAMPLES_PER_CLASS - self.spam} more spam."
            )
        missing_count = MIN_EXAMPLES_PER_CLASS - self.ham
        return (
            f"Ham examples are lacking: nothing is moved until it has {missing_count} more ham "
            "(mail that is not spam)."
        )
