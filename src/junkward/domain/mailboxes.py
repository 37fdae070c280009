"""Mailboxes, their roles, and the locations of messages in them."""

from enum import StrEnum
from typing import NamedTuple

from junkward.domain.flags import DELETED, Flags

INBOX = "INBOX"


class Role(StrEnum):
    """The values are stored."""

    INBOX = "inbox"  # the Inbox and each mailbox in `watch_folders`
    JUNK = "junk"
    ARCHIVE = "archive"
    USER = "user"  # any other mailbox; only its content can show that it holds ham
    SENT = "sent"
    TRASH = "trash"
    ALL = "all"
    IGNORED = "ignored"


FILING_ROLES = (Role.ARCHIVE, Role.USER)
HAM_ROLES = (Role.INBOX, *FILING_ROLES)


def is_ham_mailbox(ham_count: int, spam_count: int, *, has_trash: bool) -> bool:
    """Unfamiliar ham can score as spam, so be strict only if the mailbox may well be the Trash."""
    return ham_count > 0 and (
        2 * ham_count >= spam_count if has_trash else ham_count >= 2 * spam_count
    )


class MailboxStatus(NamedTuple):
    uidvalidity: int = 0
    uidnext: int = 0
    message_count: int = 0
    modseq: int = 0


class Mailbox(NamedTuple):
    """A mailbox as of its last scan."""

    id: int
    name: str
    role: Role
    status: MailboxStatus = MailboxStatus()
    is_sync_complete: bool = True  # False if some new messages could not be fetched
    scanned_at: float = 0
    all_flags_fetched_at: float = 0
    newest_received_at: float = 0  # by the server's clock
    has_unobserved_junk: bool = False  # evidence for the arrivals that the last scan deferred
    filtered_below_uid: int = 0  # by the store that a backup replaced


class Location(NamedTuple):
    """One copy of a message. Its `id` survives a UIDVALIDITY change; its `uid` does not."""

    id: int
    mailbox: Mailbox
    uid: int
    flags: Flags
    size: int
    # When this copy appeared, if the message was in Junk then. 0 otherwise.
    restore_candidate_at: float = 0

    @property
    def is_live(self) -> bool:
        """Some clients move by COPY and \\Deleted, and expunge the source days later."""
        return DELETED not in self.flags and self.mailbox.role is not Role.ALL
