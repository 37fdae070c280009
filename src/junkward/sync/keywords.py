"""Process the jobs that set a keyword."""

import logging
from collections import defaultdict

from junkward.domain import flags
from junkward.domain.mailboxes import HAM_ROLES, Mailbox, Role
from junkward.domain.messages import JobKind, TrackedMessage
from junkward.imap.client import ImapClient
from junkward.imap.errors import CommandRejectedError
from junkward.imap.modification import set_keyword
from junkward.storage.account_store import AccountStore

log = logging.getLogger(__name__)

_OPPOSITE_KEYWORDS = {flags.JUNK: flags.NOT_JUNK, flags.NOT_JUNK: flags.JUNK}


def process_keyword_jobs(
    client: ImapClient, store: AccountStore, *, may_set_keywords: bool, is_flag_mode: bool
) -> None:
    """Discard the jobs unless `may_set_keywords`. In flag mode, a correction clears the other."""
    jobs = store.messages.find_jobs(JobKind.SET_KEYWORD)
    groups: defaultdict[tuple[Mailbox, str], dict[int, TrackedMessage]] = defaultdict(dict)
    if may_set_keywords:
        for message, keyword, _ in jobs:
            for location in message.get_locations(*HAM_ROLES):
                groups[location.mailbox, keyword][location.uid] = message
    for (mailbox, keyword), message_by_uid in groups.items():
        try:
            client.select_mailbox(mailbox, writable=True)
            set_keyword(client, message_by_uid, keyword)
            if is_flag_mode and (opposite := _OPPOSITE_KEYWORDS.get(keyword)):
                uids = [uid for uid, item in message_by_uid.items() if _is_corrected(item, keyword)]
                set_keyword(client, uids, opposite, is_set=False)
        except CommandRejectedError as error:
            log.warning("%s: %s", store.account_name, error)
    store.messages.complete_jobs(JobKind.SET_KEYWORD, (job.message for job in jobs))


def restore_keywords(
    client: ImapClient, store: AccountStore, message: TrackedMessage, previous_flags: flags.Flags
) -> None:
    """Set junkward's keywords as in `previous_flags`, and record that, so that it is no event."""
    for location in message.get_locations(*HAM_ROLES, Role.JUNK):
        if changed := (location.flags ^ previous_flags).intersection(flags.KEYWORD_NAMES):
            client.select_mailbox(location.mailbox, writable=True)
            for keyword in changed:
                set_keyword(client, [location.uid], keyword, is_set=keyword in previous_flags)
            store.mailboxes.set_flags(location.mailbox, {location.uid: location.flags ^ changed})


def _is_corrected(message: TrackedMessage, keyword: str) -> bool:
    is_explicit = message.label is not None and message.label.source.is_explicit
    return is_explicit or (keyword == flags.NOT_JUNK and message.filter_acted)
