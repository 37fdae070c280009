"""The writes that a transition requires besides the message's own row."""

from dataclasses import dataclass

from junkward.domain.holds import LabelChange
from junkward.domain.labels import Label
from junkward.domain.messages import JobKind


class Effect:
    pass


@dataclass(frozen=True)
class EnqueueJob(Effect):
    """Replace the message's job of this `kind`, if it has one."""

    kind: JobKind
    argument: str = ""


@dataclass(frozen=True)
class CancelJob(Effect):
    kind: JobKind


@dataclass(frozen=True)
class EnqueueMoveToJunk(Effect):
    pass


@dataclass(frozen=True)
class EnqueueMoveFromJunk(Effect):
    target_name: str


@dataclass(frozen=True)
class CancelMoves(Effect):
    """Cancel the message's moves that the server has not executed."""


@dataclass(frozen=True)
class RecordLabelChange(Effect):
    """Count the message towards a bulk move."""

    change: LabelChange


@dataclass(frozen=True)
class ClearLabelChange(Effect):
    pass


@dataclass(frozen=True)
class RevertExampleLabel(Effect):
    """If the example has `applied_label`, restore `previous_label`. None removes it."""

    applied_label: Label
    previous_label: Label | None


@dataclass(frozen=True)
class RemoveImplicitHamExample(Effect):
    pass
