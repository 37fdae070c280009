"""The server rejects a command, or two parties act at the same time."""

import re
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from junkward.imap.errors import MoveRejectedError, ServerError
from junkward.storage import database
from junkward.storage.errors import StoreError
from junkward.util.durations import DAY, HOUR
from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import ImapUser
from tests.support.installation import Installation
from tests.support.messages import create_ham, create_spam

OVER_QUOTA = b"TAG NO [OVERQUOTA] Mailbox is full"


@pytest.fixture
def message_with_pending_move(synced_installation, imap_user, proxy):
    spam = imap_user.append_message(create_spam())
    proxy.reject_commands(b"UID MOVE", OVER_QUOTA)
    with pytest.raises(MoveRejectedError, match="Free some space"):
        synced_installation.sync_accounts()
    proxy.accept_commands()
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    return spam


def test_rejected_move_is_retried(synced_installation, imap_user, message_with_pending_move):
    assert synced_installation.sync_accounts().count_examples() == (0, 0)
    assert imap_user.find_mailboxes(message_with_pending_move) == ["Junk"]


def test_rejected_move_blocks_no_other(
    synced_installation, imap_user, proxy, message_with_pending_move
):
    proxy.reject_commands(rb"UID MOVE 1[:, ]", OVER_QUOTA)
    later = imap_user.append_message(create_spam())
    with pytest.raises(MoveRejectedError):
        synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(message_with_pending_move, later) == ["INBOX", "Junk"]


def test_pending_move_survives_new_junk_mailbox_and_uidvalidity(
    synced_installation, imap_user, message_with_pending_move
):
    imap_user.imap.create_folder("Rubbish")
    imap_user.reset_uidvalidity("INBOX")
    synced_installation.update_account(junk_folder="Rubbish").sync_accounts()
    assert imap_user.find_mailboxes(message_with_pending_move) == ["Rubbish"]


def test_pending_move_is_cancelled_when_the_user_replies(
    synced_installation, imap_user, message_with_pending_move
):
    imap_user.add_flags(message_with_pending_move, "\\Answered")
    (entry,) = synced_installation.sync_accounts().run_json("log")
    assert imap_user.find_mailboxes(message_with_pending_move) == ["INBOX"]
    assert (entry["action"], entry["disposition"], entry["reason"]) == (
        "kept",
        "keep",
        "move_cancelled",
    )


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        (b"UID STORE", b"LIMITED"),
        (b'STATUS "Archive"', b"SERVERBUG"),
        (b'STATUS "Archive"', b"UNAVAILABLE"),
    ],
)
def test_rejected_keyword_or_mailbox_does_not_stop_filtering(
    synced_installation, imap_user, proxy, pattern, code
):
    proxy.reject_commands(pattern, b"TAG NO [%s] No" % code)
    spam = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_spam_fetched_on_a_retry_is_still_classified(synced_installation, imap_user, proxy):
    spam = imap_user.append_message(create_spam(), age=timedelta(minutes=5))
    imap_user.append_message(create_ham())
    proxy.reject_commands(rb"FETCH 1[:, ]", b"TAG NO Not now")
    synced_installation.sync_accounts()
    proxy.accept_commands()
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_unconfirmed_copy_is_not_repeated(dovecot_factory, proxy_factory, stub_installation):
    user = ImapUser(dovecot_factory(WITHOUT_MOVE_OR_UIDPLUS))
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    spam = user.append_message(create_spam())
    proxy.rewrite_response = lambda line: re.sub(rb"\[COPYUID.*?\] ", b"", line)
    proxy.intercept_command = lambda line: (
        proxy.find_commands("UID COPY") and b"HEADER.FIELDS" in line and b"TAG NO Not now"
    )
    stub_installation.sync_accounts().sync_accounts()
    assert user.find_mailboxes(spam) == ["INBOX Junk"]
    proxy.accept_commands()
    stub_installation.sync_accounts()
    assert (user.find_mailboxes(spam), len(proxy.find_commands("UID COPY"))) == (["Junk"], 1)


@pytest.mark.parametrize(
    ("capabilities", "race_command"),
    [(UIDPLUS_ONLY, b'SELECT "INBOX"'), (f"{UIDPLUS_ONLY} CONDSTORE", b"UNCHANGEDSINCE")],
)
def test_two_machines_without_move_make_one_copy(
    dovecot_factory, proxy_factory, stub_installation, tmp_path, capabilities, race_command
):
    user = ImapUser(dovecot_factory(capabilities))
    proxy, peer_proxy = proxy_factory(user), proxy_factory(user)
    peer = Installation(tmp_path / "peer").add_account(user, peer_proxy).sync_accounts()
    stub_installation.add_account(user, proxy).sync_accounts()
    spam = user.append_message(create_spam())
    peer_proxy.reject_commands(rb"\\Deleted", b"TAG NO Not yet")

    def run_peer_until_its_copy(line):
        if race_command in line and not peer_proxy.find_commands("UID COPY"):
            with suppress(ServerError):
                peer.sync_accounts()

    proxy.intercept_command = run_peer_until_its_copy
    stub_installation.sync_accounts()
    peer_proxy.accept_commands()
    peer.sync_accounts()
    assert (user.find_mailboxes(spam), proxy.find_commands("UID COPY")) == (["Junk"], [])


@pytest.mark.parametrize("is_observed", [False, True])
def test_identical_second_delivery_is_no_restore_when_junk_expires(
    synced_installation, imap_user, shift_clock, is_observed
):
    spam = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    imap_user.append_message(spam)
    synced_installation.sync_accounts()
    shift_clock(HOUR if is_observed else 30 * DAY)
    if is_observed:
        synced_installation.sync_accounts()
    imap_user.expunge_uid("Junk", 1)
    assert synced_installation.sync_accounts().get_label(spam) is None


def test_same_spam_is_moved_again_after_junk_was_emptied(synced_installation, imap_user):
    spam = imap_user.append_message(create_spam(), age=timedelta(seconds=30))
    synced_installation.sync_accounts()
    imap_user.expunge_message(spam)
    synced_installation.sync_accounts()
    imap_user.append_message(spam)
    assert synced_installation.sync_accounts().count_examples() == (0, 0)
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_missing_watched_mailbox_does_not_stop_filtering(synced_installation, imap_user):
    spam = imap_user.append_message(create_spam())
    synced_installation.update_account(watch_folders=["Lists"]).sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]
    assert "no mailbox named 'Lists'" in synced_installation.run_command("status", status=1).stdout


def test_locked_store_is_reported_and_nothing_moves(synced_installation, imap_user, monkeypatch):
    spam = imap_user.append_message(create_spam())
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.1)
    with closing(sqlite3.connect(synced_installation.directory / "junkward.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="Close the other program"):
            synced_installation.sync_accounts()
        assert imap_user.find_mailboxes(spam) == ["INBOX"]
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]
