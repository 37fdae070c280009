"""A refused extension has a fallback, and a malformed response costs only its own item."""

import re

import pytest

from junkward.imap import connection
from junkward.imap.errors import TransientServerError
from tests.support.dovecot import WITHOUT_CONDSTORE
from tests.support.imap_user import ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_ham, create_many, create_spam


@pytest.mark.parametrize("response", [b"TAG BAD Unknown command", b"TAG NO Failed"])
@pytest.mark.parametrize(
    "pattern",
    [b" ID ", b" NAMESPACE", b" STATUS ", b"MODSEQ", b"SEARCH.*MODSEQ", b"EMAILID", b"UID MOVE"],
)
def test_refused_extension_has_a_fallback(
    dovecot_factory, proxy_factory, stub_installation, pattern, response
):
    user = ImapUser(dovecot_factory(f"{WITHOUT_CONDSTORE} CONDSTORE ID OBJECTID"))
    proxy = proxy_factory(user)
    proxy.reject_commands(pattern, response)
    ham = user.append_message(create_ham())
    stub_installation.add_account(user, proxy).sync_accounts()
    user.add_flags(ham, "\\Flagged")
    spam = user.append_messages(create_many(create_spam, 2))
    stub_installation.sync_accounts()
    assert user.find_mailboxes(*spam) == ["Junk"] * 2
    assert stub_installation.count_examples() == (0, 1)
    assert any(re.search(pattern, f" {command}".encode()) for command in proxy.commands)


@pytest.mark.parametrize(
    "extra_line",
    [b"noise", b'* LIST ((( "', b"* SEARCH x y", b"* STATUS", b"* OK " + b"x" * 1_500_000],
    ids=["noise", "list", "search", "status", "long"],
)
def test_malformed_or_long_line_does_not_stop_filtering(
    synced_installation, imap_user, proxy, extra_line
):
    spam = imap_user.append_message(create_spam())
    proxy.rewrite_response = lambda line: (
        extra_line + b"\r\n" + line
        if re.match(rb"\* (LIST.*INBOX|SEARCH|STATUS J)", line)
        else line
    )
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_line_over_the_limit_closes_the_connection(synced_installation, proxy, monkeypatch):
    monkeypatch.setattr(connection.imaplib, "_MAXLINE", 2000)
    proxy.rewrite_response = lambda line: line.replace(b"* LIST", b"* LIST " + b"x" * 3000)
    with pytest.raises(TransientServerError, match="was lost"):
        synced_installation.sync_accounts()


@pytest.mark.parametrize(
    ("pattern", "replacement", "expected"),
    [
        (rb"FLAGS \(", b"FLAGS (((", "INBOX"),
        (rb'INTERNALDATE "', b'INTERNALDATE "never', "Junk"),
        (rb' [+-]\d{4}"', b' +7000"', "Junk"),
        (rb"RFC822.SIZE \d+", b"RFC822.SIZE NIL", "Junk"),
        (rb"FLAGS \([^)]*\)", b"FLAGS NIL", "Junk"),
    ],
)
def test_malformed_fetch_response_costs_at_most_its_message(
    synced_installation, imap_user, proxy, pattern, replacement, expected
):
    messages = imap_user.append_messages(create_many(create_spam, 3))
    proxy.rewrite_response = lambda line: (
        re.sub(pattern, replacement, line) if b"FETCH (UID 2 " in line else line
    )
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["Junk", expected, "Junk"]
    proxy.rewrite_response = lambda line: line
    assert synced_installation.sync_accounts().count_examples() == (0, 0)
    assert imap_user.find_mailboxes(*messages) == ["Junk"] * 3


@pytest.mark.parametrize("pattern", [b"FETCH", b"AUTHENTICATE", b"STATUS"])
def test_gmail_throttling_backs_off_and_shows_in_status(
    synced_installation, imap_user, proxy, pattern
):
    spam, connection_count = imap_user.append_message(create_spam()), proxy.connection_count
    proxy.reject_commands(pattern, b"* BYE [OVERQUOTA] Account exceeded limits\r\nTAG NO Closed")
    synced_installation.run_command("run", "--once", status=1)
    with synced_installation.run_daemon():
        wait_until(lambda: "throttling" in synced_installation.read_log())
        assert "throttling" in synced_installation.run_command("status", status=1).stdout
    assert proxy.connection_count == connection_count + 2
    proxy.accept_commands()
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_outlook_with_imap_disabled_names_the_setting(synced_installation, proxy):
    proxy.reject_commands(b" LIST ", b"TAG BAD User is authenticated but not connected.")
    with pytest.raises(TransientServerError, match="Forwarding and IMAP"):
        synced_installation.sync_accounts()
