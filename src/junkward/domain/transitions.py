"""The message state machine: one pure function from a message and an event to a transition."""

from collections.abc import Iterable
from typing import NamedTuple

from junkward.domain import effects, events, flags
from junkward.domain.decisions import Reason
from junkward.domain.effects import CancelJob, ClearLabelChange, Effect, EnqueueJob
from junkward.domain.history import Action
from junkward.domain.holds import LabelChange
from junkward.domain.labels import (
    HAM_BY_MOVE,
    SPAM_BY_DISCOVERY,
    SPAM_BY_MOVE,
    Label,
    LabelSource,
    is_implicit_ham,
)
from junkward.domain.mailboxes import HAM_ROLES, INBOX, Role
from junkward.domain.messages import (
    JUNK_STATES,
    JobKind,
    MessageKind,
    TrackedMessage,
)
from junkward.domain.messages import MessageState as State

_SET_JUNK = EnqueueJob(JobKind.SET_KEYWORD, flags.JUNK)
_SET_NOT_JUNK = EnqueueJob(JobKind.SET_KEYWORD, flags.NOT_JUNK)
_SET_UNSURE = EnqueueJob(JobKind.SET_KEYWORD, flags.UNSURE)
_CANCEL_KEYWORD = CancelJob(JobKind.SET_KEYWORD)
_MOVE_TO_INBOX = effects.EnqueueMoveFromJunk(INBOX)
_STATE_WITHOUT_CLASSIFICATION = {
    State.NEW: State.RETAINED,
    State.PENDING_CLASSIFICATION: State.RETAINED,
    State.PENDING_REVIEW: State.JUNK,
}
_STATE_WITHOUT_HOLD = {State.JUNK_HELD: State.JUNK, State.RESTORED_HELD: State.RESTORED}


class Transition(NamedTuple):
    """The updated message, and the effects to commit with it, in order."""

    message: TrackedMessage
    effects: tuple[Effect, ...] = ()

    def set_state(self, state: State) -> "Transition":
        return Transition(self.message._replace(state=state), self.effects)

    def add_effects(self, *added: Effect) -> "Transition":
        return Transition(self.message, self.effects + added)

    def set_label(self, label: Label, now: float) -> "Transition":
        """Apply `label` if the message's kind and current label permit, and enqueue training."""
        message = self.message
        # An explicit label always trains: `train` or `forget` may have changed the example.
        is_permitted = label.source.is_explicit or (
            message.kind is MessageKind.NORMAL and label.replaces(message.label)
        )
        if message.is_exempt or not is_permitted:
            return self
        labeled_message = message._replace(label=label, labeled_at=now)
        return Transition(labeled_message, (*self.effects, EnqueueJob(JobKind.TRAIN)))


def apply_event(message: TrackedMessage, event: events.Event, now: float) -> Transition:
    """Return the result of `event`. An event that is not listed for the state changes nothing."""
    if message.state is State.NEW:
        transition = _apply_to_new_message(message, event, now)
    elif message.state in JUNK_STATES:
        transition = _apply_in_junk(message, event, now)
    else:
        transition = _apply_outside_junk(message, event, now)
    return transition or _apply_in_any_state(message, event, now) or Transition(message)


def apply_events(
    message: TrackedMessage, sequence: Iterable[events.Event], now: float
) -> Transition:
    combined_effects: tuple[Effect, ...] = ()
    for event in sequence:
        message, new_effects = apply_event(message, event, now)
        combined_effects += new_effects
    return Transition(message, combined_effects)


def _apply_to_new_message(
    message: TrackedMessage, event: events.Event, now: float
) -> Transition | None:
    current = Transition(message)
    match event:
        case events.Delivered() if not message.is_exempt:
            return current.set_state(State.PENDING_CLASSIFICATION)
        case events.Delivered() | events.Discovered():
            return current.set_state(State.RETAINED)
        case events.DiscoveredRestored():
            return current.set_state(State.RESTORED)
        case events.DeliveredToJunk(may_be_user_move):
            pending = current.set_state(State.PENDING_REVIEW)
            return pending.set_label(SPAM_BY_DISCOVERY, now) if may_be_user_move else pending
        case events.JunkedAtDelivery(is_recent):
            junked = Transition(message._replace(state=State.JUNK, filter_acted=True))
            log_job = EnqueueJob(JobKind.LOG_DECISION, Reason.DELIVERY_FILTER)
            return junked.add_effects(log_job) if is_recent else junked
        case events.DiscoveredInJunk(has_move_marker, is_spam_evidence):
            junked = Transition(message._replace(state=State.JUNK, filter_acted=has_move_marker))
            return junked.set_label(SPAM_BY_DISCOVERY, now) if is_spam_evidence else junked
    return None


def _apply_outside_junk(
    message: TrackedMessage, event: events.Event, now: float
) -> Transition | None:
    current = Transition(message)
    match message.state, event:
        case State.PENDING_CLASSIFICATION, events.Classified(action, is_unsure):
            classified = _apply_action(current, action)
            return classified.add_effects(_SET_UNSURE) if is_unsure else classified
        case State.PENDING_CLASSIFICATION, events.ClassificationSkipped():
            return current.set_state(State.RETAINED)
        case State.PENDING_CLASSIFICATION, events.LeftMailbox():
            log_job = EnqueueJob(JobKind.LOG_DECISION, Reason.SEEN_ELSEWHERE)
            return current.set_state(State.RETAINED).add_effects(log_job)
        case State.PENDING_CLASSIFICATION | State.RETAINED, events.SweepConfirmed(action):
            unlabeled = _remove_implicit_ham(message)
            return _apply_action(unlabeled.add_effects(effects.RemoveImplicitHamExample()), action)
        case _, events.MoveCompleted(is_to_junk=True):
            return current.set_state(State.JUNK)
        case _, events.MovedToJunkByPeer():
            junked_message = message._replace(state=State.JUNK, filter_acted=True)
            return Transition(junked_message, (_CANCEL_KEYWORD,))
        case State.RESTORED_HELD, events.MovedToJunkByUser():
            return current.set_state(State.JUNK).add_effects(ClearLabelChange())
        case _, events.MovedToJunkByUser():
            junked = current.set_state(State.JUNK).set_label(SPAM_BY_MOVE, now)
            return junked.add_effects(_CANCEL_KEYWORD, ClearLabelChange())
        case State.RETAINED | State.RESTORED, events.BulkMoveDetected(change):
            return _hold_label(message, change, State.RESTORED_HELD).add_effects(_CANCEL_KEYWORD)
        case State.RESTORED_HELD, events.HoldResolved(should_apply):
            resolved = current.set_state(State.RESTORED).add_effects(ClearLabelChange())
            if should_apply:
                return resolved.set_label(HAM_BY_MOVE, now).add_effects(_SET_NOT_JUNK)
            return resolved
        case State.RESTORED_HELD, events.FlagsChanged() | events.HamEvidenceFound():
            return current
        case _, events.FlagsChanged():
            return _apply_flags(message, event, now)
        case _, events.HamEvidenceFound(source):
            return current.set_label(Label(False, source), now)
    return None


def _apply_in_junk(message: TrackedMessage, event: events.Event, now: float) -> Transition | None:
    current = Transition(message)
    match message.state, event:
        case State.PENDING_REVIEW, events.ReviewedAsSpam():
            return current.set_state(State.JUNK).set_label(SPAM_BY_DISCOVERY, now)
        case State.PENDING_REVIEW, events.ReviewedAsHam(should_restore=True):
            return current.set_state(State.PENDING_RESTORE).add_effects(_MOVE_TO_INBOX)
        case State.PENDING_REVIEW, events.ReviewedAsHam() | events.ClassificationSkipped():
            return current.set_state(State.JUNK)
        case State.JUNK | State.PENDING_REVIEW, events.BulkMoveDetected(change):
            return _hold_label(message, change, State.JUNK_HELD)
        case State.JUNK_HELD, events.HoldResolved(should_apply):
            resolved = current.set_state(State.JUNK).add_effects(ClearLabelChange())
            return resolved.set_label(SPAM_BY_MOVE, now) if should_apply else resolved
        case state, events.MovedFromJunk(is_by_peer):
            restored = current.set_state(State.RESTORED)
            if not is_by_peer and state is not State.JUNK_HELD:
                restored = restored.set_label(HAM_BY_MOVE, now)
            return restored.add_effects(_SET_NOT_JUNK, ClearLabelChange())
        case _, events.JunkedForwardRecognized():
            return current.set_state(State.PENDING_RESTORE).add_effects(_MOVE_TO_INBOX)
        case State.PENDING_RESTORE, events.MoveCompleted(is_to_junk=False):
            return current.set_state(State.RESTORED)
        case _, events.MoveCompleted(is_to_junk=False):
            # The user labeled it spam while the move was pending.
            return current.set_state(State.RETAINED)
    return None


def _apply_in_any_state(
    message: TrackedMessage, event: events.Event, now: float
) -> Transition | None:
    current = Transition(message)
    match event:
        case events.Removed():
            return Transition(message._replace(removed_at=now))
        case events.Reappeared():
            return Transition(message._replace(removed_at=0))
        case events.Scored(verdict) if verdict is not message.verdict:
            return Transition(message._replace(verdict=verdict))
        case events.LabelRejected(example_label):
            return Transition(message._replace(label=example_label), (CancelJob(JobKind.TRAIN),))
        case events.LabelChangeObserved(change) if not message.is_exempt:
            return current.add_effects(effects.RecordLabelChange(change))
        case events.KeptWithoutFiltering(reason) if not message.is_exempt:
            return current.add_effects(EnqueueJob(JobKind.LOG_DECISION, reason))
        case events.SelfAuthorshipDetected() if message.kind is MessageKind.NORMAL:
            return Transition(message._replace(kind=MessageKind.SELF_AUTHORED))
        case events.TrainingForwardFound() if not message.is_exempt:
            state = _STATE_WITHOUT_CLASSIFICATION.get(message.state, message.state)
            forward = message._replace(state=state, kind=MessageKind.TRAINING_FORWARD)
            jobs = (CancelJob(JobKind.TRAIN), EnqueueJob(JobKind.PROCESS_FORWARD))
            return Transition(forward, jobs)
        case events.MailboxBecameJunk():
            junked = current if message.state in JUNK_STATES else current.set_state(State.JUNK)
            return junked.set_label(SPAM_BY_DISCOVERY, now)
        case events.DeletionConfirmed(has_ham_copy):
            unlabeled = _remove_implicit_ham(message)
            if has_ham_copy:
                return unlabeled
            return unlabeled.add_effects(effects.RemoveImplicitHamExample())
        case events.UndoRequested(target_name, should_train):
            restored = _mark_restored(current)
            if should_train:
                restored = restored.set_label(Label(False, LabelSource.COMMAND), now)
            return restored.add_effects(_SET_NOT_JUNK, effects.EnqueueMoveFromJunk(target_name))
        case events.Labeled():
            return _apply_explicit_label(message, event, now)
        case events.LabelReverted():
            return _revert_explicit_label(message, event)
    return None


def _apply_action(transition: Transition, action: Action) -> Transition:
    message = transition.message._replace(state=State.RETAINED)
    if action is Action.MOVED:
        return _enqueue_move_to_junk(Transition(message, transition.effects))
    if action is Action.FLAGGED:
        return Transition(message._replace(filter_acted=True), (*transition.effects, _SET_JUNK))
    return Transition(message, transition.effects)


def _apply_flags(message: TrackedMessage, event: events.FlagsChanged, now: float) -> Transition:
    keyword = event.junk_keyword
    updated = Transition(message._replace(last_junk_keyword=keyword, read_at=event.read_at))
    if event.is_backfilled or keyword == message.last_junk_keyword:
        return updated
    # junkward's own keywords are no labels: $Junk in flag mode, and $NotJunk after a restore.
    if keyword == flags.JUNK and not message.filter_acted:
        return updated.set_label(Label(True, LabelSource.KEYWORD), now)
    if keyword == flags.NOT_JUNK and (event.is_first_observation or not message.is_restored):
        return updated.set_label(Label(False, LabelSource.KEYWORD), now)
    return updated


def _apply_explicit_label(message: TrackedMessage, event: events.Labeled, now: float) -> Transition:
    """Set the label, and file the message accordingly as far as `event.mode` permits."""
    labeled = Transition(message, (ClearLabelChange(),)).set_label(event.label, now)
    if not event.label.is_spam:
        keyword_job = _SET_NOT_JUNK if event.mode.may_set_keywords else _CANCEL_KEYWORD
        restored = _mark_restored(labeled).add_effects(keyword_job)
        return restored.add_effects(_MOVE_TO_INBOX) if event.mode.may_move else restored
    labeled = labeled.set_state(State.JUNK if message.state in JUNK_STATES else State.RETAINED)
    if event.mode.may_move:
        return _enqueue_move_to_junk(labeled)
    return labeled.add_effects(_SET_JUNK if event.mode.may_set_keywords else _CANCEL_KEYWORD)


def _revert_explicit_label(message: TrackedMessage, event: events.LabelReverted) -> Transition:
    previous = event.previous_message
    reverted = Transition(
        message._replace(
            label=previous.label,
            labeled_at=previous.labeled_at,
            last_junk_keyword=previous.last_junk_keyword,
        ),
        (_CANCEL_KEYWORD, effects.RevertExampleLabel(event.label, event.previous_example_label)),
    ).add_effects(CancelJob(JobKind.TRAIN))
    was_in_junk, origins = previous.get_locations(Role.JUNK), previous.get_locations(*HAM_ROLES)
    if was_in_junk and not message.get_locations(Role.JUNK):
        if event.may_move:
            return _enqueue_move_to_junk(reverted.set_state(State.RETAINED))
        return reverted
    if origins and not message.get_locations(*HAM_ROLES):
        move = effects.EnqueueMoveFromJunk(origins[0].mailbox.name)
        return _mark_restored(reverted).add_effects(move) if event.may_move else reverted
    state = _STATE_WITHOUT_HOLD.get(previous.state, previous.state)
    restored = reverted.message._replace(state=state, filter_acted=previous.filter_acted)
    return Transition(restored, (*reverted.effects, effects.CancelMoves()))


def _hold_label(message: TrackedMessage, change: LabelChange, state: State) -> Transition:
    held = Transition(
        message._replace(state=state, label=change.previous_label), (CancelJob(JobKind.TRAIN),)
    )
    if message.label is None or message.label == change.previous_label:
        return held
    # If the move was sent as several commands, the first ones are already trained.
    return held.add_effects(effects.RevertExampleLabel(message.label, change.previous_label))


def _enqueue_move_to_junk(transition: Transition) -> Transition:
    move_effects = (*transition.effects, _CANCEL_KEYWORD, effects.EnqueueMoveToJunk())
    return Transition(transition.message._replace(filter_acted=True), move_effects)


def _mark_restored(transition: Transition) -> Transition:
    is_in_junk = transition.message.state in JUNK_STATES
    return transition.set_state(State.PENDING_RESTORE if is_in_junk else State.RESTORED)


def _remove_implicit_ham(message: TrackedMessage) -> Transition:
    if not is_implicit_ham(message.label):
        return Transition(message)
    return Transition(message._replace(label=None), (CancelJob(JobKind.TRAIN),))
