"""The labels that elapsed time adds and that deletion removes."""

from collections.abc import Mapping, Set

from junkward.domain import flags
from junkward.domain.labels import is_implicit_ham
from junkward.domain.mailboxes import HAM_ROLES, Role
from junkward.domain.messages import TrackedMessage
from junkward.util.durations import DAY

READ_RETENTION_SECONDS = 3 * DAY
UNREAD_RETENTION_SECONDS = 14 * DAY
MIN_UNREAD_COUNT_PER_SOURCE = 3
LABEL_REMOVAL_WINDOW_SECONDS = 14 * DAY


def is_retention_label_due(
    message: TrackedMessage, unread_counts: Mapping[str, int], junk_sources: Set[str], now: float
) -> bool:
    """Return True if the unlabeled `message` has been retained long enough to be ham.

    `unread_counts` and `junk_sources` are keyed by `list_or_sender_hash`.
    """
    is_marked_as_spam = message.last_junk_keyword == flags.JUNK or (
        message.filter_acted and not message.is_restored
    )
    if is_marked_as_spam or not message.get_locations(*HAM_ROLES):
        return False
    if message.read_at:
        return now - message.read_at >= READ_RETENTION_SECONDS
    source = message.identity.list_or_sender_hash
    return (
        now - message.identity.received_at >= UNREAD_RETENTION_SECONDS
        and unread_counts.get(source, 0) >= MIN_UNREAD_COUNT_PER_SOURCE
        and source not in junk_sources
    )


def should_remove_label(message: TrackedMessage, *, has_all_mail: bool) -> bool:
    """Return True if `message` was deleted within LABEL_REMOVAL_WINDOW_SECONDS of implicit ham.

    If `has_all_mail` (Gmail), removal from every mailbox means archiving, so Trash is required.
    """
    is_recent = message.removed_at - message.labeled_at <= LABEL_REMOVAL_WINDOW_SECONDS
    is_deleted = not has_all_mail or bool(message.get_locations(Role.TRASH))
    return is_implicit_ham(message.label) and is_recent and is_deleted
