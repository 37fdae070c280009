"""Distinguish a new delivery from a message that the user put in the Inbox between two scans."""

from collections.abc import Sequence
from typing import NamedTuple

from junkward.domain.decisions import Reason
from junkward.domain.flags import SEEN
from junkward.sync.metadata import MessageMetadata
from junkward.util.durations import DAY, MINUTE

# Clocks differ, and a sync job or a bridge shows mail long after its INTERNALDATE.
MAX_DELIVERY_DELAY_SECONDS = 3 * DAY
CLOCK_TOLERANCE_SECONDS = 10 * MINUTE


class InboxCursor(NamedTuple):
    """The state of a watched mailbox at its previous scan."""

    scanned_at: float
    newest_received_at: float
    has_unobserved_junk: bool = False  # mail may have entered and left Junk since then
    has_new_uidvalidity: bool = False
    filtered_below_uid: int = 0


class Arrivals(NamedTuple):
    keep_reasons: dict[int, Reason]  # by UID; the other messages are new deliveries
    newest_received_at: float


def assess_arrivals(
    messages: Sequence[MessageMetadata], cursor: InboxCursor, now: float
) -> Arrivals:
    """`messages` must be in UID order, which is the order in which they entered the mailbox."""
    keep_reasons, newest = {}, cursor.newest_received_at
    for message in messages:
        received_at = message.identity.received_at or now
        has_restore_evidence = (
            SEEN in message.flags or received_at < newest or message.has_junk_verdict
        )
        if message.uid < cursor.filtered_below_uid:
            keep_reasons[message.uid] = Reason.BEFORE_RESTORE
        elif received_at < min(cursor.scanned_at, now) - MAX_DELIVERY_DELAY_SECONDS:
            keep_reasons[message.uid] = Reason.OLD_MESSAGE
        elif cursor.has_unobserved_junk and has_restore_evidence:
            keep_reasons[message.uid] = Reason.POSSIBLE_RESTORE
        if not cursor.has_new_uidvalidity and received_at <= now + CLOCK_TOLERANCE_SECONDS:
            newest = max(newest, message.identity.received_at)
    return Arrivals(keep_reasons, newest)
