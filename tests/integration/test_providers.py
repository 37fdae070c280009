"""The behaviour of real providers, imitated with Dovecot and rewritten responses."""

import re

import pytest

from junkward.imap.errors import LoginError, TransientServerError
from tests.support.dovecot import WITHOUT_CONDSTORE
from tests.support.imap_user import SEEN, ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_ham, create_many, create_sent_message, create_spam
from tests.support.provider_profiles import GMAIL_MAILBOXES, imitate_microsoft


def test_gmail_all_mail_is_read_only_at_the_initial_sync(
    dovecot_factory, proxy_factory, stub_installation
):
    user = ImapUser(dovecot_factory(mailboxes=GMAIL_MAILBOXES))
    messages = [*create_many(create_ham, 3), create_sent_message("a@b.example")]
    _, filed, unread, sent = user.append_messages(messages, "[Gmail]/All Mail")
    user.append_messages([filed, unread])
    user.append_message(filed, "Work")
    user.append_message(sent, "[Gmail]/Sent Mail")
    user.append_message(create_spam(), "[Gmail]/Starred")
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    assert list(map(stub_installation.get_label, messages)) == ["implicit ham"] * 2 + [None] * 2
    assert stub_installation.count_examples() == (0, 2)

    proxy.commands.clear()
    spam = user.append_message(user.append_message(create_spam()), "[Gmail]/All Mail")
    for mailbox in ("Work", "INBOX"):
        user.expunge_uid(mailbox, 1)  # on Gmail this only archives
    stub_installation.sync_accounts()
    assert user.find_mailboxes(spam) == ["[Gmail]/All Mail [Gmail]/Spam"]
    assert stub_installation.get_label(filed) == "implicit ham"
    assert not proxy.find_commands("All Mail|Starred")


def test_server_id_is_matched_before_the_fingerprint(
    dovecot_factory, proxy_factory, stub_installation
):
    """Dovecot's GUID replaces X-GM-MSGID, and the subject differs between fetches."""
    user = ImapUser(dovecot_factory(f"{WITHOUT_CONDSTORE} X-GM-EXT-1"))
    proxy = proxy_factory(user)
    proxy.rewrite_command = lambda line: line.replace(b"X-GM-MSGID", b"X-GUID")
    proxy.rewrite_response = rename_guid = lambda line: line.replace(b"X-GUID", b"X-GM-MSGID")
    stub_installation.add_account(user, proxy).sync_accounts()
    message = user.append_message(create_spam(Subject="first"))
    stub_installation.sync_accounts()
    user.move_message(message, "INBOX")
    proxy.rewrite_response = lambda line: rename_guid(line).replace(b"first", b"other")
    assert stub_installation.sync_accounts().get_label(message) == "explicit ham"


def test_microsoft_works_without_keywords_except_in_flag_mode(
    dovecot_factory, proxy_factory, stub_installation
):
    mailboxes = {"Junk Email": "Junk", "Deleted Items": ""}
    user = ImapUser(dovecot_factory(WITHOUT_CONDSTORE, mailboxes=mailboxes))
    proxy = proxy_factory(user)
    imitate_microsoft(proxy)
    stub_installation.add_account(user, proxy).sync_accounts()
    message = user.append_message(create_spam())
    stub_installation.sync_accounts()
    assert user.find_mailboxes(message) == ["Junk Email"]
    user.move_message(message, "INBOX", "upload")
    assert stub_installation.sync_accounts().sync_accounts().get_label(message) == "explicit ham"
    assert not proxy.find_commands("STORE")
    stub_installation.update_account(mode="flag")
    assert "stores no keywords" in stub_installation.run_command("run", "--once", status=2).stderr


def test_microsoft_throttling_delay_is_respected(synced_installation, imap_user, proxy):
    spam = imap_user.append_message(create_spam())
    response = b"TAG BAD Request is throttled. Suggested Backoff Time: 45000 milliseconds"
    proxy.reject_commands(b"FETCH", response)
    with pytest.raises(TransientServerError) as error:
        synced_installation.sync_accounts()
    assert (error.value.retry_after_seconds, len(proxy.find_commands("FETCH"))) == (45, 1)
    proxy.accept_commands()
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_courier_gets_a_junk_mailbox_under_its_prefix(
    dovecot_factory, proxy_factory, stub_installation
):
    user = ImapUser(
        dovecot_factory("IMAP4rev1 SASL-IR UIDPLUS NAMESPACE", mailboxes={}, prefix="INBOX.")
    )
    proxy = proxy_factory(user)
    proxy.rewrite_response = lambda line: b"" if b"OK [UIDNEXT" in line else line
    stub_installation.add_account(user, proxy).sync_accounts()
    spam = user.append_message(create_spam())
    stub_installation.sync_accounts()
    assert user.find_mailboxes(spam) == ["INBOX.Junk"]


def truncate_search_response(line):
    if not line.startswith(b"* SEARCH"):
        return line
    return b" ".join([b"* SEARCH", *line.split()[2:][-20:]]) + b"\r\n"


def test_yahoo_truncated_search_is_not_taken_for_removal(
    dovecot_factory, proxy_factory, stub_installation
):
    capabilities = f"{WITHOUT_CONDSTORE} MESSAGELIMIT=20"
    user = ImapUser(dovecot_factory(capabilities, mailboxes={"Bulk Mail": "Junk"}))
    proxy = proxy_factory(user)
    proxy.rewrite_response = truncate_search_response
    ham = user.append_messages(create_many(create_ham, 70), flags=[SEEN])
    assert stub_installation.add_account(user, proxy).sync_accounts().count_examples() == (0, 70)
    user.expunge_message(ham[40])
    user.append_messages(create_many(create_spam, 45))
    assert stub_installation.sync_accounts().count_examples() == (0, 69)
    assert len(user.list_messages("Bulk Mail")) == 45


@pytest.mark.parametrize(
    ("response", "expected_type"),
    [
        (b"TAG NO [UNAVAILABLE] Backend down", TransientServerError),
        (b"* BYE Shutting down\r\nTAG NO Bye", TransientServerError),
        (b"TAG NO [AUTHENTICATIONFAILED] Invalid credentials, try again", LoginError),
        (b"TAG NO LOGIN failed.", LoginError),
        (b"TAG NO [ALERT] Too many login failures. Please try again.", LoginError),
    ],
)
def test_outage_is_not_reported_as_a_wrong_password(
    synced_installation, proxy, response, expected_type
):
    proxy.reject_commands(b"AUTHENTICATE", response)
    with pytest.raises(expected_type) as error:
        synced_installation.sync_accounts()
    assert ("password" in str(error.value)) == (expected_type is LoginError)


def test_copy_that_succeeds_without_copying_removes_nothing(
    dovecot_factory, proxy_factory, stub_installation
):
    user = ImapUser(dovecot_factory("IMAP4rev1 SASL-IR UIDPLUS"))
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    spam = user.append_message(create_spam())
    proxy.reject_commands(b"UID COPY", b"TAG OK Done")
    stub_installation.sync_accounts()
    assert (user.find_mailboxes(spam), proxy.find_commands("Deleted")) == (["INBOX"], [])


@pytest.mark.parametrize(
    "response",
    [
        b"TAG NO Cannot read it",
        b"TAG NO [UNAVAILABLE] Later",
        b"* BYE Internal error\r\nTAG NO Bye",
    ],
)
def test_unfetchable_message_blocks_no_other(synced_installation, imap_user, proxy, response):
    messages = imap_user.append_messages(create_many(create_spam, 3))
    proxy.intercept_command = lambda line: (
        re.search(rb"FETCH (1:[23]|2[: ])", line)
        and "INBOX" in proxy.find_commands("^(SELECT|EXAMINE)")[-1]
        and response
    )
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["Junk", "INBOX", "Junk"]
    assert len(synced_installation.run_json("log")) == 2
    assert "cannot be read" in synced_installation.run_command("status", status=1).stdout
    proxy.accept_commands()
    synced_installation.sync_accounts().run_command("status")
    assert imap_user.find_mailboxes(messages[1]) == ["Junk"]


def test_rejected_idle_falls_back_to_polling(synced_installation, imap_user, proxy):
    proxy.reject_commands(rb"IDLE\r\n", b"* 0 RECENT\r\nTAG BAD Unknown")
    with synced_installation.update_account(poll_seconds=0.5).run_daemon():
        wait_until(lambda: proxy.find_commands("^IDLE"))
        spam = imap_user.append_message(create_spam())
        wait_until(lambda: imap_user.find_mailboxes(spam) == ["Junk"])
    assert len(proxy.find_commands("^IDLE")) == 1


def test_starttls_and_tls_both_reject_an_untrusted_certificate(stub_installation, imap_user):
    server = imap_user.server
    stub_installation.add_account(imap_user, port=server.starttls_port, security="starttls")
    stub_installation.run_command("run", "--once")
    del stub_installation.config["account"][0]["ca_file"]
    for security, port in (("starttls", server.starttls_port), ("tls", server.port)):
        stub_installation.update_account(security=security, port=port)
        error = stub_installation.run_command("run", "--once", status=1).stderr
        assert "certificate" in error
        assert "ca_file" in error
    stub_installation.environment["SSL_CERT_FILE"] = str(server.ca_file)  # the system's roots
    stub_installation.run_command("run", "--once")
