"""The transition table: each row is a message, an event, the changed fields and the effects."""

import pytest

from junkward.domain import effects, events, flags
from junkward.domain.choices import Mode, Verdict
from junkward.domain.decisions import Reason
from junkward.domain.effects import CancelJob, EnqueueJob
from junkward.domain.history import Action
from junkward.domain.holds import LabelChange, MoveKind
from junkward.domain.labels import (
    HAM_BY_MOVE,
    HAM_BY_RETENTION,
    SPAM_BY_DISCOVERY,
    SPAM_BY_MOVE,
    Label,
    LabelSource,
)
from junkward.domain.messages import JobKind, MessageIdentity, MessageKind, TrackedMessage
from junkward.domain.messages import MessageState as State
from junkward.domain.transitions import Transition, apply_event

NOW = 1000.0
TRAIN, CANCEL_TRAIN = EnqueueJob(JobKind.TRAIN), CancelJob(JobKind.TRAIN)
SET_JUNK = EnqueueJob(JobKind.SET_KEYWORD, flags.JUNK)
SET_NOT_JUNK = EnqueueJob(JobKind.SET_KEYWORD, flags.NOT_JUNK)
SET_UNSURE = EnqueueJob(JobKind.SET_KEYWORD, flags.UNSURE)
CANCEL_KEYWORD = CancelJob(JobKind.SET_KEYWORD)
TO_JUNK, TO_INBOX = effects.EnqueueMoveToJunk(), effects.EnqueueMoveFromJunk("INBOX")
CLEAR_CHANGE, REMOVE_EXAMPLE = effects.ClearLabelChange(), effects.RemoveImplicitHamExample()
FORWARD_JOBS = [CANCEL_TRAIN, EnqueueJob(JobKind.PROCESS_FORWARD)]
HAM_BY_COMMAND, SPAM_BY_COMMAND = (Label(value, LabelSource.COMMAND) for value in (False, True))
ACTED = {"filter_acted": True}


def create_message(state, **fields):
    return TrackedMessage(1, MessageIdentity("fingerprint"), state=state, **fields)


def expect(state=None, label=None, **fields):
    """Return the fields that a transition changes."""
    if label:
        fields |= {"label": label, "labeled_at": NOW}
    return fields | ({"state": state} if state else {})


NEW, PENDING, RETAINED, RESTORED, RESTORED_HELD, REVIEW, JUNK, HELD, RESTORING = map(
    create_message, State
)
LOG_DECISION = EnqueueJob(JobKind.LOG_DECISION, Reason.SEEN_ELSEWHERE)
HAM_TO_JUNK = LabelChange(MoveKind.TO_JUNK, HAM_BY_RETENTION, NOW)
UNLABELED_TO_JUNK = LabelChange(MoveKind.TO_JUNK, None, NOW)
SPAM_FROM_JUNK = LabelChange(MoveKind.FROM_JUNK, SPAM_BY_DISCOVERY, NOW)
RETAINED_HAM = create_message(State.RETAINED, label=HAM_BY_RETENTION)

# fmt: off
TRANSITIONS = [
    (NEW, events.Delivered(), expect(State.PENDING_CLASSIFICATION), []),
    (NEW._replace(kind=MessageKind.DIGEST), events.Delivered(), expect(State.RETAINED), []),
    (NEW, events.Discovered(), expect(State.RETAINED), []),
    (NEW, events.DiscoveredRestored(), expect(State.RESTORED), []),
    (NEW, events.DeliveredToJunk(False), expect(State.PENDING_REVIEW), []),
    (NEW, events.DeliveredToJunk(True), expect(State.PENDING_REVIEW, SPAM_BY_DISCOVERY), [TRAIN]),
    (NEW, events.JunkedAtDelivery(is_recent=True),
        expect(State.JUNK, **ACTED), [EnqueueJob(JobKind.LOG_DECISION, Reason.DELIVERY_FILTER)]),
    (NEW, events.DiscoveredInJunk(False, True), expect(State.JUNK, SPAM_BY_DISCOVERY), [TRAIN]),
    (NEW, events.DiscoveredInJunk(True, False), expect(State.JUNK, **ACTED), []),

    (PENDING, events.LeftMailbox(), expect(State.RETAINED), [LOG_DECISION]),
    (RETAINED, events.KeptWithoutFiltering(Reason.SEEN_ELSEWHERE), {}, [LOG_DECISION]),
    (PENDING, events.Scored(Verdict.SPAM), {"verdict": Verdict.SPAM}, []),
    (RETAINED_HAM, events.LabelRejected(None), {"label": None}, [CANCEL_TRAIN]),
    (PENDING, events.ClassificationSkipped(), expect(State.RETAINED), []),
    (PENDING, events.Classified(Action.KEPT), expect(State.RETAINED), []),
    (PENDING, events.Classified(Action.WOULD_MOVE), expect(State.RETAINED), []),
    (PENDING, events.Classified(Action.KEPT, is_unsure=True), expect(State.RETAINED), [SET_UNSURE]),
    (PENDING, events.Classified(Action.FLAGGED), expect(State.RETAINED, **ACTED), [SET_JUNK]),
    (PENDING, events.Classified(Action.MOVED),
        expect(State.RETAINED, **ACTED), [CANCEL_KEYWORD, TO_JUNK]),
    (RETAINED_HAM, events.SweepConfirmed(Action.MOVED),
        {"label": None, **ACTED}, [CANCEL_TRAIN, REMOVE_EXAMPLE, CANCEL_KEYWORD, TO_JUNK]),
    (RETAINED, events.MoveCompleted(is_to_junk=True), expect(State.JUNK), []),

    (RETAINED, events.MovedToJunkByPeer(), expect(State.JUNK, **ACTED), [CANCEL_KEYWORD]),
    (RETAINED, events.MovedToJunkByUser(),
        expect(State.JUNK, SPAM_BY_MOVE), [TRAIN, CANCEL_KEYWORD, CLEAR_CHANGE]),
    (RESTORED, events.MovedToJunkByUser(),
        expect(State.JUNK, SPAM_BY_MOVE), [TRAIN, CANCEL_KEYWORD, CLEAR_CHANGE]),
    (JUNK, events.MovedFromJunk(is_by_peer=False),
        expect(State.RESTORED, HAM_BY_MOVE), [TRAIN, SET_NOT_JUNK, CLEAR_CHANGE]),
    (JUNK, events.MovedFromJunk(is_by_peer=True),
        expect(State.RESTORED), [SET_NOT_JUNK, CLEAR_CHANGE]),
    (RESTORED, events.MailboxBecameJunk(), expect(State.JUNK, SPAM_BY_DISCOVERY), [TRAIN]),

    (JUNK, events.LabelChangeObserved(HAM_TO_JUNK), {}, [effects.RecordLabelChange(HAM_TO_JUNK)]),
    (JUNK._replace(label=SPAM_BY_MOVE), events.BulkMoveDetected(HAM_TO_JUNK),
        {"state": State.JUNK_HELD, "label": HAM_BY_RETENTION},
        [CANCEL_TRAIN, effects.RevertExampleLabel(SPAM_BY_MOVE, HAM_BY_RETENTION)]),
    (REVIEW, events.BulkMoveDetected(UNLABELED_TO_JUNK), expect(State.JUNK_HELD), [CANCEL_TRAIN]),
    (RESTORED._replace(label=HAM_BY_MOVE), events.BulkMoveDetected(SPAM_FROM_JUNK),
        {"state": State.RESTORED_HELD, "label": SPAM_BY_DISCOVERY},
        [CANCEL_TRAIN, effects.RevertExampleLabel(HAM_BY_MOVE, SPAM_BY_DISCOVERY), CANCEL_KEYWORD]),
    (RESTORED_HELD, events.HoldResolved(should_apply=True),
        expect(State.RESTORED, HAM_BY_MOVE), [CLEAR_CHANGE, TRAIN, SET_NOT_JUNK]),
    (RESTORED_HELD, events.HoldResolved(should_apply=False),
        expect(State.RESTORED), [CLEAR_CHANGE]),
    (RESTORED_HELD, events.MovedToJunkByUser(), expect(State.JUNK), [CLEAR_CHANGE]),
    (HELD, events.HoldResolved(should_apply=True),
        expect(State.JUNK, SPAM_BY_MOVE), [CLEAR_CHANGE, TRAIN]),
    (HELD, events.HoldResolved(should_apply=False), expect(State.JUNK), [CLEAR_CHANGE]),
    (HELD, events.MovedFromJunk(is_by_peer=False),
        expect(State.RESTORED), [SET_NOT_JUNK, CLEAR_CHANGE]),

    (REVIEW, events.ReviewedAsSpam(), expect(State.JUNK, SPAM_BY_DISCOVERY), [TRAIN]),
    (REVIEW, events.ReviewedAsHam(should_restore=True), expect(State.PENDING_RESTORE), [TO_INBOX]),
    (REVIEW, events.ReviewedAsHam(should_restore=False), expect(State.JUNK), []),
    (REVIEW, events.ClassificationSkipped(), expect(State.JUNK), []),
    (RESTORING, events.MoveCompleted(is_to_junk=False), expect(State.RESTORED), []),
    (JUNK, events.MoveCompleted(is_to_junk=False), expect(State.RETAINED), []),

    (RETAINED, events.FlagsChanged("", read_at=5), {"read_at": 5}, []),
    (RETAINED, events.FlagsChanged(flags.JUNK, 0),
        expect(label=Label(True, LabelSource.KEYWORD), last_junk_keyword=flags.JUNK), [TRAIN]),
    (RETAINED, events.FlagsChanged(flags.NOT_JUNK, 0),
        expect(label=Label(False, LabelSource.KEYWORD), last_junk_keyword=flags.NOT_JUNK), [TRAIN]),
    (RETAINED._replace(**ACTED), events.FlagsChanged(flags.JUNK, 0),
        {"last_junk_keyword": flags.JUNK}, []),
    (RESTORED, events.FlagsChanged(flags.NOT_JUNK, 0), {"last_junk_keyword": flags.NOT_JUNK}, []),
    (RETAINED, events.FlagsChanged(flags.JUNK, 0, is_backfilled=True),
        {"last_junk_keyword": flags.JUNK}, []),
    (RETAINED, events.HamEvidenceFound(LabelSource.RETENTION),
        expect(label=HAM_BY_RETENTION), [TRAIN]),

    (JUNK, events.Removed(), {"removed_at": NOW}, []),
    (JUNK._replace(removed_at=5), events.Reappeared(), {"removed_at": 0}, []),
    (RETAINED_HAM, events.DeletionConfirmed(has_ham_copy=True), {"label": None}, [CANCEL_TRAIN]),
    (RETAINED_HAM, events.DeletionConfirmed(has_ham_copy=False),
        {"label": None}, [CANCEL_TRAIN, REMOVE_EXAMPLE]),

    (NEW, events.SelfAuthorshipDetected(), {"kind": MessageKind.SELF_AUTHORED}, []),
    (PENDING, events.TrainingForwardFound(),
        expect(State.RETAINED, kind=MessageKind.TRAINING_FORWARD), FORWARD_JOBS),
    (REVIEW, events.TrainingForwardFound(),
        expect(State.JUNK, kind=MessageKind.TRAINING_FORWARD), FORWARD_JOBS),
    (JUNK, events.JunkedForwardRecognized(), expect(State.PENDING_RESTORE), [TO_INBOX]),

    (JUNK, events.UndoRequested("INBOX", should_train=False),
        expect(State.PENDING_RESTORE), [SET_NOT_JUNK, TO_INBOX]),
    (RETAINED, events.UndoRequested("INBOX", should_train=True),
        expect(State.RESTORED, HAM_BY_COMMAND), [TRAIN, SET_NOT_JUNK, TO_INBOX]),
    (HELD, events.Labeled(HAM_BY_COMMAND, Mode.MOVE), expect(State.PENDING_RESTORE, HAM_BY_COMMAND),
        [CLEAR_CHANGE, TRAIN, SET_NOT_JUNK, TO_INBOX]),
    (PENDING, events.Labeled(HAM_BY_COMMAND, Mode.WATCH),
        expect(State.RESTORED, HAM_BY_COMMAND), [CLEAR_CHANGE, TRAIN, CANCEL_KEYWORD]),
    (RESTORED, events.Labeled(SPAM_BY_COMMAND, Mode.MOVE),
        expect(State.RETAINED, SPAM_BY_COMMAND, **ACTED),
        [CLEAR_CHANGE, TRAIN, CANCEL_KEYWORD, TO_JUNK]),
    (RETAINED, events.Labeled(SPAM_BY_COMMAND, Mode.FLAG),
        expect(label=SPAM_BY_COMMAND), [CLEAR_CHANGE, TRAIN, SET_JUNK]),
    (RESTORING, events.Labeled(SPAM_BY_COMMAND, Mode.WATCH),
        expect(State.JUNK, SPAM_BY_COMMAND), [CLEAR_CHANGE, TRAIN, CANCEL_KEYWORD]),
    (JUNK._replace(label=SPAM_BY_COMMAND, **ACTED),
        events.LabelReverted(SPAM_BY_COMMAND, HELD, None, True),
        {"label": HELD.label, "filter_acted": HELD.filter_acted},
        [CANCEL_KEYWORD, effects.RevertExampleLabel(SPAM_BY_COMMAND, None), CANCEL_TRAIN,
            effects.CancelMoves()]),
]
# fmt: on
ALL_EVENTS = list({event: None for _, event, _, _ in TRANSITIONS})


def describe_value(value):
    if isinstance(value, TrackedMessage):
        return value.state
    return type(value).__name__ if isinstance(value, events.Event) else ""


@pytest.mark.parametrize(
    ("message", "event", "changes", "expected_effects"), TRANSITIONS, ids=describe_value
)
def test_event_gives_its_transition(message, event, changes, expected_effects):
    expected = Transition(message._replace(**changes), tuple(expected_effects))
    assert apply_event(message, event, NOW) == expected


def test_table_covers_every_event_type():
    assert {type(event) for event in ALL_EVENTS} == set(events.Event.__subclasses__())


@pytest.mark.parametrize(
    ("message", "event"),
    [
        (RETAINED, events.Delivered()),
        (RETAINED, events.Classified(Action.MOVED)),
        (RETAINED, events.MovedFromJunk(is_by_peer=False)),
        (JUNK, events.HoldResolved(should_apply=True)),
        (JUNK, events.HamEvidenceFound(LabelSource.RETENTION)),
        (HELD, events.BulkMoveDetected(HAM_TO_JUNK)),
        (RESTORED_HELD, events.HamEvidenceFound(LabelSource.RETENTION)),
        (RETAINED._replace(label=SPAM_BY_MOVE), events.HamEvidenceFound(LabelSource.RETENTION)),
        (
            RETAINED._replace(kind=MessageKind.SELF_AUTHORED),
            events.HamEvidenceFound(LabelSource.RETENTION),
        ),
    ],
    ids=describe_value,
)
def test_inapplicable_event_changes_nothing(message, event):
    assert apply_event(message, event, NOW) == Transition(message)


@pytest.mark.parametrize("message", [RESTORED, RESTORING], ids=describe_value)
def test_only_a_spam_label_sends_a_restored_message_to_junk(message):
    causes = [event for event in ALL_EVENTS if TO_JUNK in apply_event(message, event, NOW).effects]
    assert causes == [events.Labeled(SPAM_BY_COMMAND, Mode.MOVE)]


@pytest.mark.parametrize("kind", [MessageKind.DIGEST, MessageKind.TRAINING_FORWARD])
@pytest.mark.parametrize("state", State)
def test_exempt_message_is_never_trained_on(state, kind):
    message = create_message(state, kind=kind)
    assert not [event for event in ALL_EVENTS if TRAIN in apply_event(message, event, NOW).effects]
