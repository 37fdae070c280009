"""Each new message in the Inbox gets a logged decision, and spam stays only on evidence."""

from datetime import timedelta

import pytest

from junkward.storage.history import HistoryRepository
from junkward.storage.review_queue import find_review_entry_ids
from junkward.sync import maintenance
from junkward.util.durations import HOUR
from tests.support.imap_user import SEEN
from tests.support.installation import wait_until
from tests.support.messages import create_ham, create_many, create_spam, get_header


def list_review_subjects(installation):
    with installation.open_model() as model:
        database = model.examples.database
        entries = HistoryRepository(database).find_by_ids(find_review_entry_ids(database))
    return [entry.subject for entry in entries]


def pass_through_junk(user, count):
    user.append_messages(create_many(create_spam, count), "Junk")
    user.empty_mailbox("Junk")


def test_spam_is_moved_although_a_busy_junk_was_emptied(synced_installation, imap_user):
    spam = imap_user.append_messages(create_many(create_spam, 5))
    pass_through_junk(imap_user, 25)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*spam) == ["Junk"] * 5


def test_spam_is_moved_under_idle_although_junk_was_emptied(synced_installation, imap_user, proxy):
    with synced_installation.run_daemon():
        wait_until(lambda: proxy.find_commands("^IDLE"))
        for _ in range(3):
            pass_through_junk(imap_user, 5)
            spam = imap_user.append_message(create_spam())
            wait_until(lambda spam=spam: imap_user.find_mailboxes(spam) == ["Junk"])


@pytest.mark.parametrize("age", [timedelta(minutes=20), timedelta(days=2)])
def test_late_delivery_is_moved(synced_installation, imap_user, age):
    imap_user.append_message(create_ham())
    synced_installation.sync_accounts()
    spam = imap_user.append_message(create_spam(), age=age)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_hourly_runs_with_a_fast_clock_move_spam(synced_installation, imap_user, shift_clock):
    for seconds in (2 * HOUR, HOUR, HOUR):
        shift_clock(seconds)
        spam = imap_user.append_message(create_spam())
        synced_installation.sync_accounts()
        assert imap_user.find_mailboxes(spam) == ["Junk"]


@pytest.mark.parametrize(
    ("headers", "options", "has_unobserved_junk", "expected_reason"),
    [
        ({}, {"flags": ["\\Flagged"]}, False, "protective_flag"),
        ({}, {"flags": ["$JunkwardMoved"]}, False, "protective_flag"),
        ({}, {"age": timedelta(days=4)}, False, "old_message"),
        ({}, {"flags": [SEEN]}, True, "possible_restore"),
        ({}, {"age": timedelta(hours=1)}, True, "possible_restore"),
        ({"X_Spam_Flag": "YES"}, {}, True, "possible_restore"),
        ({"X_MS_Exchange_Organization_SCL": "6"}, {}, True, "possible_restore"),
    ],
)
def test_spam_that_is_left_is_logged_with_the_reason_and_queued_for_review(
    synced_installation, imap_user, headers, options, has_unobserved_junk, expected_reason
):
    pass_through_junk(imap_user, int(has_unobserved_junk))
    imap_user.append_message(create_ham(), age=timedelta(seconds=5))
    spam = imap_user.append_message(create_spam(**headers), **options)
    synced_installation.sync_accounts().sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    (entry,) = synced_installation.run_json("log", "--verdict", "spam")
    assert (entry["disposition"], entry["reason"]) == ("keep", expected_reason)
    assert list_review_subjects(synced_installation) == [get_header(spam, "Subject")]


def test_message_from_another_mailbox_is_logged_once(stub_installation, imap_user):
    spam = imap_user.append_message(create_spam(), "Archive")
    stub_installation.add_account(imap_user).sync_accounts()
    for mailbox in ("INBOX", "Archive", "INBOX"):
        imap_user.move_message(spam, mailbox)
        stub_installation.sync_accounts()
    assert [entry["reason"] for entry in stub_installation.run_json("log")] == ["seen_elsewhere"]


def test_import_is_one_entry_and_does_not_displace_new_spam(
    synced_installation, imap_user, monkeypatch
):
    monkeypatch.setattr(maintenance, "MAX_TRACKED_PER_MAILBOX", 50)
    spam = imap_user.append_messages(create_many(create_spam, 5))
    for count in (100, 10):
        imap_user.append_messages(create_many(create_spam, count), age=timedelta(days=400))
        synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*spam) == ["Junk"] * 5
    assert len(imap_user.list_messages("INBOX")) == 110
    (entry,) = [item for item in synced_installation.run_json("log") if item["action"] != "moved"]
    assert (entry["reason"], entry["subject"]) == ("import", "An import of 110 messages")
    assert "import" in synced_installation.run_command("explain", entry["id"]).stdout


def test_import_in_small_steps_becomes_one_entry(synced_installation, imap_user):
    for _ in range(3):
        imap_user.append_messages(create_many(create_ham, 20), age=timedelta(days=400))
        synced_installation.sync_accounts()
    subjects = [entry["subject"] for entry in synced_installation.run_json("log")]
    assert subjects == ["An import of 60 messages"]


@pytest.mark.parametrize("is_observed_in_both", [True, False])
def test_redelivered_bytes_stay_without_a_label(
    synced_installation, imap_user, is_observed_in_both
):
    spam = imap_user.append_message(create_spam(), age=timedelta(hours=3))
    synced_installation.sync_accounts()
    imap_user.append_message(spam)
    if is_observed_in_both:
        synced_installation.sync_accounts()
    imap_user.empty_mailbox("Junk")
    assert synced_installation.sync_accounts().get_label(spam) is None
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    assert list_review_subjects(synced_installation) == [get_header(spam, "Subject")]
