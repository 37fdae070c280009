import pytest

from junkward.config.settings import Account
from junkward.domain.mailboxes import Role
from junkward.imap.client import Namespaces
from junkward.imap.responses import MailboxListEntry
from junkward.imap.roles import assign_mailbox_roles


def create_entry(name, *attributes):
    return MailboxListEntry(name, "/", frozenset(attributes))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Indésirable", Role.JUNK),
        ("Wiadomości-śmieci", Role.JUNK),
        ("Junk_Mail", Role.JUNK),
        ("Mail/Junk", Role.JUNK),
        ("Trash/2026", Role.TRASH),
        ("Old_spam", None),
        ("Old/Sent", None),
        ("Tasks", None),
        ("Work/Tasks", Role.USER),
        ("Not spam", Role.USER),
        ("Kosz", Role.TRASH),
        ("Archives/2026", Role.ARCHIVE),
        ("Archive/Spam", None),
        ("Kalender", None),
    ],
)
def test_role_is_inferred_from_the_name(name, expected):
    roles = assign_mailbox_roles([create_entry(name)], Namespaces(), Account())
    assert roles.by_name.get(name) is expected


def test_special_use_attribute_selects_the_junk_target():
    entries = [create_entry("Junk"), create_entry("Unwanted", "\\junk")]
    assert assign_mailbox_roles(entries, Namespaces(), Account()).junk_name == "Unwanted"


def test_shared_namespace_is_ignored():
    roles = assign_mailbox_roles(
        [create_entry("Shared/Work")], Namespaces("", ("Shared/",)), Account()
    )
    assert roles.by_name == {"INBOX": Role.INBOX}
