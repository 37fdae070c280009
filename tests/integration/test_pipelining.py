"""Commands share round trips, and a backlog is fetched once, in bounded parts."""

import re
import time

import pytest

from junkward.reasons.digest import find_digest_entries
from junkward.services.corrections import undo_decisions
from junkward.sync import classification, scanner
from tests.support.dovecot import WITHOUT_CONDSTORE, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import SEEN, ImapUser
from tests.support.messages import add_attachment, create_ham, create_many, create_spam
from tests.support.proxy import Proxy
from tests.support.round_trips import measure_notification


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(scanner, "MAX_ARRIVALS_PER_SCAN", 3)
    monkeypatch.setattr(classification, "MAX_CLASSIFIED_PER_CYCLE", 2)


@pytest.mark.parametrize("capabilities", ["", WITHOUT_CONDSTORE])
def test_round_trips_do_not_depend_on_the_number_of_mailboxes(
    dovecot_factory, stub_installation, capabilities
):
    user = ImapUser(dovecot_factory(capabilities))
    proxy = Proxy(user.server, round_trip_seconds=0.02)
    for index in range(40):
        user.imap.create_folder(name := f'Filed "{index}" é')
        user.append_messages(create_many(create_ham, 2), name, [SEEN])
    user.append_message(create_ham())
    assert stub_installation.add_account(user, proxy).sync_accounts().count_examples() == (0, 80)
    initial_count = proxy.round_trip_count
    stub_installation.sync_accounts()
    assert initial_count <= 25
    assert proxy.round_trip_count - initial_count <= 12
    with stub_installation.run_daemon():
        counts = [measure_notification(user, proxy, create_spam())[0] for _ in range(2)]
    assert max(counts) <= 6
    proxy.close()


def test_new_mail_is_downloaded_once_and_without_its_attachments(
    synced_installation, imap_user, proxy
):
    imap_user.append_messages(create_many(create_ham, 10))  # they teach it the authserv-id
    synced_installation.sync_accounts()
    spam = create_many(create_spam, 29)
    imap_user.append_messages([*spam, large := add_attachment(create_spam(), 1 << 20)])
    proxy.commands, proxy.byte_count = [], 0
    synced_installation.sync_accounts()
    assert set(imap_user.find_mailboxes(*spam, large)) == {"Junk"}
    assert [line.split()[2] for line in proxy.find_commands("MESSAGE-ID FROM")] == ["11:39", "40"]
    assert len(proxy.find_commands(r"BODY.PEEK\[\]")) == 1
    assert proxy.byte_count < 100_000
    imap_user.move_message(spam[3], "INBOX")
    assert synced_installation.sync_accounts().get_label(spam[3]) == "explicit ham"
    assert synced_installation.count_examples() == (0, 1)


def test_backlog_in_parts_keeps_the_evidence_of_a_restore(
    synced_installation, imap_user, small_parts
):
    caught = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    spam = imap_user.append_messages(create_many(create_spam, 10))
    unobserved = imap_user.append_message(create_spam(), "Junk", [SEEN])
    for restored in (unobserved, caught):
        imap_user.move_message(restored, "INBOX")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*spam, unobserved, caught) == ["Junk"] * 10 + ["INBOX"] * 2
    assert synced_installation.get_label(caught) == "explicit ham"
    assert synced_installation.count_examples() == (0, 1)
    actions = [entry["action"] for entry in synced_installation.run_json("log")]
    assert actions[:3] == ["moved", "learnt ham", "moved"]


def test_undo_during_a_backlog_copies_once(
    dovecot_factory, proxy_factory, stub_installation, small_parts
):
    user = ImapUser(dovecot_factory(WITHOUT_MOVE_OR_UIDPLUS))
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    spam = user.append_message(create_spam())
    stub_installation.sync_accounts()
    user.append_messages(create_many(create_ham, 12))
    proxy.rewrite_response = lambda line: re.sub(rb"\[COPYUID.*?\] ", b"", line)
    with (
        stub_installation.open_application() as application,
        application.open_session(application.settings.accounts[0]) as session,
    ):
        undo_decisions(
            session, find_digest_entries(application.database, 0, None), should_train=False
        )
    stub_installation.sync_accounts()
    assert user.find_mailboxes(spam) == ["INBOX"]


@pytest.mark.parametrize("pattern", [b"HEADER.FIELDS", rb"PEEK\[\]"])
def test_backlog_that_cannot_be_fetched_is_reported_and_retried(
    synced_installation, imap_user, proxy, small_parts, pattern
):
    spam = imap_user.append_messages(create_many(create_spam, 7))
    proxy.reject_commands(pattern, b"TAG NO Not now")
    synced_installation.sync_accounts()
    assert "cannot be read" in synced_installation.run_command("status", status=1).stdout
    proxy.accept_commands()
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*spam) == ["Junk"] * 7


def test_server_that_rejects_pipelining_gets_one_command_at_a_time(
    stub_installation, imap_user, proxy_factory
):
    proxy, unanswered_tags = proxy_factory(imap_user), set()

    def intercept_command(line):
        if unanswered_tags and re.match(rb"\w+ [A-Z]", line):
            unanswered_tags.clear()
            return b"* BYE Protocol violation"
        unanswered_tags.update(re.findall(rb"^(\w+) (?:LIST|EXAMINE|STATUS|UID)", line))
        return None

    def rewrite_response(line):
        if line.partition(b" ")[0] in unanswered_tags:
            time.sleep(0.01)  # so that a pipelined command arrives first
            unanswered_tags.discard(line.partition(b" ")[0])
        return line

    proxy.intercept_command, proxy.rewrite_response = intercept_command, rewrite_response
    stub_installation.add_account(imap_user, proxy).sync_accounts()
    spam = imap_user.append_messages(create_many(create_spam, 2))
    stub_installation.sync_accounts()
    assert imap_user.find_mailboxes(*spam) == ["Junk"] * 2
    assert proxy.connection_count == 3
