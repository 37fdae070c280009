import pytest

from junkward.domain.decisions import Reason
from junkward.domain.flags import SEEN
from junkward.domain.messages import MessageIdentity
from junkward.sync.deliveries import InboxCursor, assess_arrivals
from junkward.sync.metadata import MessageMetadata
from junkward.util.durations import DAY

NOW = 1_000_000_000
OLD, RESTORE = Reason.OLD_MESSAGE, Reason.POSSIBLE_RESTORE


def create_metadata(age, *flags, has_junk_verdict=False):
    identity = MessageIdentity("", received_at=NOW - age)
    return MessageMetadata(0, frozenset(flags), 1, identity, (), False, "", has_junk_verdict)


@pytest.mark.parametrize(
    ("messages", "has_unobserved_junk", "expected"),
    [
        ([create_metadata(10), create_metadata(0, SEEN)], False, {}),
        ([create_metadata(0), create_metadata(2 * DAY)], False, {}),
        ([create_metadata(0, has_junk_verdict=True)], False, {}),
        ([create_metadata(4 * DAY), create_metadata(0)], False, {1: OLD}),
        ([create_metadata(0)], True, {}),
        ([create_metadata(10), create_metadata(0, SEEN)], True, {2: RESTORE}),
        ([create_metadata(0), create_metadata(120)], True, {2: RESTORE}),
        ([create_metadata(0, has_junk_verdict=True)], True, {1: RESTORE}),
        ([create_metadata(-DAY), create_metadata(0)], True, {}),
    ],
)
def test_only_evidence_about_the_message_keeps_it(messages, has_unobserved_junk, expected):
    messages = [message._replace(uid=uid) for uid, message in enumerate(messages, 1)]
    cursor = InboxCursor(NOW - 300, NOW - 400, has_unobserved_junk)
    assert assess_arrivals(messages, cursor, NOW).keep_reasons == expected
