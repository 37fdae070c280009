"""Recognize a bulk move that contradicts the labels or the model, which is usually a mistake."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from junkward.domain.choices import Verdict
from junkward.domain.labels import Label
from junkward.domain.messages import MessageState, TrackedMessage
from junkward.util.durations import MINUTE
from junkward.util.text import format_count

MIN_COUNT_TO_JUNK = 50
MIN_COUNT_FROM_JUNK = 20  # under one page of a web mail client
EMPTIED_JUNK_MIN_COUNT = 12  # "select all" in a small Junk
# A client can send one move as several commands.
BULK_MOVE_WINDOW_SECONDS = 5 * MINUTE


class MoveKind(StrEnum):
    """The values are stored."""

    TO_JUNK = "to_junk"
    FROM_JUNK = "from_junk"
    DELIVERY_TO_JUNK = "delivery_to_junk"  # or a move of new mail that was not yet tracked


class LabelChange(NamedTuple):
    """A move that labels a message, and the label that a hold would restore."""

    kind: MoveKind
    previous_label: Label | None
    changed_at: float

    @property
    def is_to_junk(self) -> bool:
        return self.kind is not MoveKind.FROM_JUNK


MovedMessage = tuple[TrackedMessage, LabelChange]


class _Agreement(NamedTuple):
    label_conflict_count: int
    model_conflict_count: int
    agreeing_count: int


def select_messages_to_hold(moved: Sequence[MovedMessage], min_count: int) -> list[MovedMessage]:
    """`moved` has the recent moves in one direction. Return those that are not yet held."""
    label_conflicts, model_conflicts, agreeing_count = _measure_agreement(moved)
    conflict_count = label_conflicts + model_conflicts
    is_mistake = label_conflicts >= min_count or conflict_count >= max(min_count, agreeing_count)
    if not is_mistake and not any(message.is_held for message, _ in moved):
        return []
    scan_times = {
        item.changed_at for _, item in moved if item.kind is not MoveKind.DELIVERY_TO_JUNK
    }
    return [
        (message, change)
        for message, change in moved
        if not message.is_held and change.changed_at in scan_times
    ]


def is_hold_reversed(remaining: Sequence[MovedMessage]) -> bool:
    """`remaining` has the held messages that are still where the bulk move put them."""
    label_conflicts, model_conflicts, _ = _measure_agreement(remaining)
    return label_conflicts + model_conflicts == 0


def describe_holds(held: Sequence[TrackedMessage]) -> list[str]:
    counts = Counter(message.state for message in held)
    return [
        f"{format_count(counts[state], f'{old_class} message')} {verb} at once, so their labels "
        f"are held. Move them back, or run `junkward held --learn` if they are {new_class}."
        for state, verb, old_class, new_class in (
            (MessageState.JUNK_HELD, "went to Junk", "ham", "spam"),
            (MessageState.RESTORED_HELD, "left Junk", "spam", "ham"),
        )
        if counts[state]
    ]


def _measure_agreement(moved: Sequence[MovedMessage]) -> _Agreement:
    label_conflict_count = model_conflict_count = assessed_count = 0
    for message, change in moved:
        if label := change.previous_label:
            label_conflict_count += label.is_spam != change.is_to_junk
            assessed_count += 1
        elif change.kind is not MoveKind.DELIVERY_TO_JUNK and message.verdict:
            opposite_verdict = Verdict.HAM if change.is_to_junk else Verdict.SPAM
            model_conflict_count += message.verdict is opposite_verdict
            assessed_count += 1
    agreeing_count = assessed_count - label_conflict_count - model_conflict_count
    return _Agreement(label_conflict_count, model_conflict_count, agreeing_count)
