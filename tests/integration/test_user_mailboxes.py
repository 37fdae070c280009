"""Only a mailbox that holds ham gives ham labels, and a rename gives none."""

import time
from datetime import timedelta
from functools import partial

import pytest

from junkward.filtering import model_cache
from junkward.util.durations import DAY, HOUR
from tests.support import stub_scorer
from tests.support.dovecot import WITHOUT_CONDSTORE
from tests.support.imap_user import SEEN, ImapUser
from tests.support.messages import create_ham, create_many, create_spam


@pytest.mark.parametrize("new_name", ["Old things", "Archiv"])
@pytest.mark.parametrize("is_quick", [False, True], ids=["full", "quick"])
def test_renaming_junk_changes_no_label(synced_installation, imap_user, new_name, is_quick):
    imap_user.append_messages(create_many(create_spam, 5), "Junk", [SEEN])
    with (
        synced_installation.open_application() as application,
        application.open_session(application.settings.accounts[0]) as session,
    ):
        session.run_sync_cycle()
        imap_user.append_messages(create_many(create_ham, 12), "Junk", [SEEN])  # missed spam
        imap_user.imap.rename_folder("Junk", new_name)
        session.run_sync_cycle(is_quick=is_quick)
    spam = imap_user.append_message(create_spam())
    assert synced_installation.sync_accounts().count_examples() == (5, 0)
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_renaming_a_user_mailbox_files_nothing(synced_installation, imap_user):
    imap_user.imap.create_folder("Shopping")
    imap_user.append_message(create_ham(), "Shopping")
    synced_installation.sync_accounts()
    imap_user.imap.rename_folder("Shopping", "Shops")
    assert synced_installation.sync_accounts().count_examples() == (0, 0)


@pytest.mark.parametrize("name", ["Kosz", "Çöp Kutusu", "휴지통", "Sbwriel", "INBOX/Takataka"])
def test_spam_in_a_trash_without_an_attribute_is_no_ham(dovecot_factory, stub_installation, name):
    user = ImapUser(dovecot_factory(mailboxes={"Junk": "Junk"}))
    user.imap.create_folder(name)
    user.append_messages([*create_many(create_spam, 4), *create_many(create_ham, 3)], name, [SEEN])
    in_junk = user.append_message(create_spam(), "Junk", [SEEN])
    in_inbox = user.append_message(create_spam())
    stub_installation.add_account(user).sync_accounts()
    for message in (in_junk, in_inbox):
        user.move_message(message, name)
    assert stub_installation.sync_accounts().count_examples() == (1, 0)


def test_restore_into_a_user_mailbox_with_ham_is_explicit(stub_installation, imap_user):
    imap_user.imap.create_folder("Receipts")
    imap_user.append_messages(create_many(create_ham, 3), "Receipts")
    restored = imap_user.append_message(create_spam(), "Junk")
    stub_installation.add_account(imap_user).sync_accounts()
    imap_user.move_message(restored, "Receipts")
    assert stub_installation.sync_accounts().get_label(restored) == "explicit ham"
    assert stub_installation.count_examples() == (0, 4)


@pytest.mark.parametrize(("moved_count", "expected"), [(30, "explicit ham"), (60, "implicit ham")])
def test_mailbox_that_went_to_junk_and_back_keeps_its_ham(
    stub_installation, imap_user, moved_count, expected
):
    imap_user.imap.create_folder("Work")
    ham = imap_user.append_messages(create_many(create_ham, moved_count), "Work")
    stub_installation.add_account(imap_user).sync_accounts()
    for source, target in (("Work", "Junk"), ("Junk", "Work")):
        imap_user.move_all_messages(source, target)
        stub_installation.sync_accounts()
    assert stub_installation.sync_accounts().count_examples() == (0, moved_count)
    assert stub_installation.get_label(ham[0]) == expected


def test_restore_into_a_new_mailbox_counts_once_that_holds_ham(synced_installation, imap_user):
    imap_user.imap.create_folder("Receipts")
    restored = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    imap_user.move_message(restored, "Receipts")
    assert synced_installation.sync_accounts().get_label(restored) is None
    imap_user.add_flags(restored, SEEN)
    imap_user.append_message(create_ham(), "Receipts", [SEEN])
    assert synced_installation.sync_accounts().sync_accounts().get_label(restored) == "explicit ham"


def test_rejected_ham_is_scored_again_after_a_refit(
    stub_installation, imap_user, monkeypatch, shift_clock
):
    imap_user.imap.create_folder("Lists")
    imap_user.append_messages([create_spam(), create_ham()], "Lists")
    assert stub_installation.add_account(imap_user).sync_accounts().count_examples() == (0, 1)
    shift_clock(HOUR)
    monkeypatch.setattr(stub_scorer, "_SCORE_BY_TOKEN", {})
    assert stub_installation.sync_accounts().count_examples() == (0, 1)
    monkeypatch.setattr(model_cache, "Model", partial(model_cache.Model, fitted_at=time.time()))
    assert stub_installation.sync_accounts().count_examples() == (0, 2)


@pytest.mark.parametrize("capabilities", ["", WITHOUT_CONDSTORE], ids=["condstore", "polling"])
def test_mail_from_a_server_rule_is_ham_only_once_read(
    dovecot_factory, stub_installation, shift_clock, capabilities
):
    user = ImapUser(dovecot_factory(capabilities))
    user.imap.create_folder("Shopping")
    user.append_messages(create_many(create_ham, 5), "Shopping")
    stub_installation.add_account(user).sync_accounts()
    messages = user.append_messages([create_spam(), create_ham()], "Shopping")
    assert stub_installation.sync_accounts().count_examples() == (0, 5)
    for message in messages:
        user.add_flags(message, SEEN)
    shift_clock(2 * HOUR)
    stub_installation.sync_accounts()
    assert list(map(stub_installation.get_label, messages)) == [None, "implicit ham"]


@pytest.mark.parametrize("mailbox", ["Shopping", "Archive"])
def test_client_rule_between_the_verdict_and_the_move_gives_no_label(
    synced_installation, imap_user, proxy, mailbox
):
    imap_user.imap.create_folder("Shopping")
    imap_user.append_messages(create_many(create_ham, 5), "Shopping", [SEEN])
    spam = imap_user.append_message(create_spam())
    proxy.intercept_command = lambda line: (
        b"UID MOVE" in line and imap_user.move_message(spam, mailbox) and None
    )
    assert synced_installation.sync_accounts().sync_accounts().get_label(spam) is None
    assert imap_user.find_mailboxes(spam) == [mailbox]


def test_spam_that_is_read_and_left_does_not_become_ham(
    synced_installation, imap_user, shift_clock
):
    imap_user.append_messages([create_spam(), create_ham()], flags=[SEEN])
    synced_installation.update_account(mode="watch").sync_accounts()
    shift_clock(4 * DAY)
    assert synced_installation.sync_accounts().count_examples() == (0, 1)


def test_items_that_were_never_delivered_are_no_ham(stub_installation, imap_user):
    imap_user.imap.create_folder("Naptár")
    imap_user.append_message(create_ham(Received=None, To=None), "Naptár", [SEEN])
    assert stub_installation.add_account(imap_user).sync_accounts().count_examples() == (0, 0)


@pytest.mark.parametrize("settings", [{"trash_folder": "gone"}, {"ignore_folders": ["Gone"]}])
def test_setting_excludes_a_mailbox_and_removes_its_labels(stub_installation, imap_user, settings):
    for name in ("Gone", "Gone/2026", "Work"):
        imap_user.imap.create_folder(name)
        imap_user.append_messages(create_many(create_ham, 3), name, age=timedelta(days=90))
    spam = imap_user.append_message(create_spam(), "Junk")
    assert stub_installation.add_account(imap_user).sync_accounts().count_examples() == (1, 9)
    imap_user.move_message(spam, "Gone")
    assert stub_installation.update_account(**settings).sync_accounts().count_examples() == (1, 3)


def test_override_of_a_missing_mailbox_is_reported_and_filtering_continues(
    synced_installation, imap_user
):
    spam = imap_user.append_message(create_spam())
    synced_installation.update_account(ignore_folders=["Typo"])
    assert "no mailbox named 'Typo'" in synced_installation.run_command("run", "--once").stderr
    assert imap_user.find_mailboxes(spam) == ["Junk"]
