"""The events that a scan's changes imply."""

import pytest

from junkward.domain import events, flags
from junkward.domain.detection import MessageChanges, SyncConditions, detect_events
from junkward.domain.holds import LabelChange, MoveKind
from junkward.domain.labels import HAM_BY_MOVE, HAM_BY_RETENTION, SPAM_BY_MOVE, LabelSource
from junkward.domain.mailboxes import Location, Mailbox, Role
from junkward.domain.messages import MessageIdentity, TrackedMessage
from junkward.domain.messages import MessageState as State

NOW = 100_000.0
CONDITIONS = SyncConditions(NOW, junk_scanned_at=NOW - 60)
INITIAL_SYNC = SyncConditions(NOW, is_initial_sync=True)
DELIVERY = MessageChanges({1}, is_newly_delivered=True)
DISCOVERY = MessageChanges({1})
MOVE = MessageChanges({1}, has_lost_location=True)
LEFT = events.LeftMailbox()


def create_location(role, *flag_names, id=1, candidate_at=0):
    return Location(id, Mailbox(id, role, role), 1, frozenset(flag_names), 10, candidate_at)


def observe_change(kind):
    return events.LabelChangeObserved(LabelChange(kind, None, NOW))


def create_message(state, *locations, **fields):
    return TrackedMessage(1, MessageIdentity("fingerprint"), locations, state, **fields)


@pytest.mark.parametrize(
    ("location", "changes", "conditions", "expected"),
    [
        (create_location(Role.INBOX), DELIVERY, CONDITIONS, events.Delivered()),
        (create_location(Role.INBOX), DISCOVERY, CONDITIONS, events.Discovered()),
        (create_location(Role.INBOX, flags.FLAGGED), DELIVERY, CONDITIONS, events.Discovered()),
        (create_location(Role.INBOX, flags.MOVED), DELIVERY, CONDITIONS, events.Discovered()),
        (
            create_location(Role.INBOX, flags.MOVED),
            DISCOVERY,
            INITIAL_SYNC,
            events.DiscoveredRestored(),
        ),
        (create_location(Role.JUNK), DELIVERY, CONDITIONS, events.DeliveredToJunk(False)),
        (create_location(Role.JUNK), DISCOVERY, CONDITIONS, events.DiscoveredInJunk(False, True)),
        (
            create_location(Role.JUNK, flags.MOVED),
            DELIVERY,
            CONDITIONS,
            events.DiscoveredInJunk(True, False),
        ),
        (
            create_location(Role.JUNK, flags.MOVED),
            DISCOVERY,
            INITIAL_SYNC,
            events.DiscoveredInJunk(True, True),
        ),
    ],
)
def test_first_observation_gives_its_initial_event(location, changes, conditions, expected):
    detection = detect_events(create_message(State.NEW, location), changes, conditions)
    assert detection.events[0] == expected


@pytest.mark.parametrize(
    ("label", "example_label", "expected_previous_label"),
    [
        (None, None, None),
        (HAM_BY_RETENTION, None, HAM_BY_RETENTION),
        (HAM_BY_RETENTION, HAM_BY_MOVE, HAM_BY_MOVE),
        (None, HAM_BY_MOVE, HAM_BY_MOVE),
        (HAM_BY_RETENTION, SPAM_BY_MOVE, SPAM_BY_MOVE),
    ],
)
def test_move_to_junk_carries_the_effective_label(label, example_label, expected_previous_label):
    message = create_message(State.RETAINED, create_location(Role.JUNK), label=label)
    changes = MessageChanges(
        {1}, has_lost_location=True, example_label=example_label, has_training_job=True
    )
    change = LabelChange(MoveKind.TO_JUNK, expected_previous_label, NOW)
    expected = [LEFT, events.MovedToJunkByUser(), events.LabelChangeObserved(change)]
    assert detect_events(message, changes, CONDITIONS).events == expected


@pytest.mark.parametrize(
    ("state", "location", "expected"),
    [
        (
            State.RETAINED,
            create_location(Role.JUNK, flags.MOVED),
            [LEFT, events.MovedToJunkByPeer()],
        ),
        (
            State.RESTORED,
            create_location(Role.JUNK, flags.MOVED),
            [LEFT, events.MovedToJunkByUser(), observe_change(MoveKind.TO_JUNK)],
        ),
        (
            State.JUNK,
            create_location(Role.INBOX),
            [LEFT, events.MovedFromJunk(is_by_peer=False), observe_change(MoveKind.FROM_JUNK)],
        ),
        (
            State.JUNK,
            create_location(Role.INBOX, flags.RETURNED),
            [LEFT, events.MovedFromJunk(is_by_peer=True)],
        ),
        (State.JUNK, create_location(Role.TRASH), [events.Removed(), LEFT]),
        (
            State.RETAINED,
            create_location(Role.USER),
            [LEFT, events.HamEvidenceFound(LabelSource.RETENTION)],
        ),
    ],
)
def test_move_gives_its_events(state, location, expected):
    assert detect_events(create_message(state, location), MOVE, CONDITIONS).events == expected


def test_copy_out_of_junk_is_only_a_restore_candidate():
    message = create_message(
        State.JUNK, create_location(Role.INBOX), create_location(Role.JUNK, id=2)
    )
    assert detect_events(message, DISCOVERY, CONDITIONS) == ([], {1})


@pytest.mark.parametrize(("age_seconds", "is_restore"), [(120, True), (3600, False)])
def test_restore_candidate_counts_only_if_the_junk_copy_is_removed_in_time(age_seconds, is_restore):
    message = create_message(
        State.JUNK, create_location(Role.INBOX, candidate_at=NOW - age_seconds)
    )
    detection = detect_events(message, MessageChanges(has_lost_location=True), CONDITIONS)
    assert (events.MovedFromJunk(is_by_peer=False) in detection.events) == is_restore
