"""The labels that the user's and the provider's actions produce."""

from datetime import timedelta

import pytest

from junkward.util.durations import DAY
from tests.support.dovecot import WITHOUT_CONDSTORE
from tests.support.imap_user import SEEN, ImapUser
from tests.support.messages import create_ham, create_many, create_spam


def test_initial_sync_trains_on_the_mailboxes_and_moves_nothing(stub_installation, imap_user):
    imap_user.append_messages(create_many(create_spam, 12), "Junk")
    imap_user.append_messages(create_many(create_ham, 15), "Archive")
    excluded_mailboxes = ("Drafts", "Old spam", "Deleted Items", "Junk/2026")
    for mailbox in excluded_mailboxes:
        imap_user.imap.create_folder(mailbox)
    for mailbox in (*excluded_mailboxes, "Trash", "Sent"):
        imap_user.append_message(create_ham(), mailbox, [SEEN])
    read = imap_user.append_message(create_ham(), flags=[SEEN])
    unread, spam = imap_user.append_messages([create_ham(), create_spam()])
    original = imap_user.count_messages()
    log = stub_installation.add_account(imap_user).run_command("run", "--once").stderr
    assert imap_user.count_messages() == original
    assert stub_installation.count_examples() == (12, 16)
    assert list(map(stub_installation.get_label, (read, unread, spam))) == [
        "implicit ham",
        None,
        None,
    ]
    assert "1 of 3 messages checked in the Inbox look like spam" in log
    assert "junkward sweep" in log


def test_only_a_move_from_junk_to_a_ham_mailbox_labels_ham(synced_installation, imap_user):
    messages = imap_user.append_messages(create_many(create_spam, 5), "Junk")
    deleted, filed, restored, expired, untouched = messages
    synced_installation.sync_accounts()
    for message, mailbox in ((deleted, "Trash"), (filed, "Archive"), (restored, "INBOX")):
        imap_user.move_message(message, mailbox)
    imap_user.expunge_message(expired)
    synced_installation.sync_accounts()
    expected = ["implicit spam", "explicit ham", "explicit ham", "implicit spam", "implicit spam"]
    assert list(map(synced_installation.get_label, messages)) == expected
    assert imap_user.find_mailboxes(untouched) == ["Junk"]


def test_each_move_replaces_the_previous_label(synced_installation, imap_user):
    message = imap_user.append_message(create_spam())
    assert synced_installation.sync_accounts().get_label(message) is None
    for mailbox, expected in (("INBOX", "ham"), ("Junk", "spam"), ("Archive", "ham")):
        imap_user.move_message(message, mailbox)
        assert synced_installation.sync_accounts().get_label(message) == f"explicit {expected}"
    assert synced_installation.count_examples() == (0, 1)


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("\\Answered", "implicit ham"),
        ("\\Flagged", "implicit ham"),
        ("$NotJunk", "implicit ham"),
        ("$Junk", "implicit spam"),
        ("\\Seen", None),
    ],
)
@pytest.mark.parametrize("capabilities", ["", WITHOUT_CONDSTORE], ids=["condstore", "polling"])
def test_flag_gives_an_implicit_label(
    dovecot_factory, stub_installation, capabilities, flag, expected
):
    user = ImapUser(dovecot_factory(capabilities))
    message = user.append_message(create_ham())
    stub_installation.add_account(user).sync_accounts()
    user.add_flags(message, flag)
    assert stub_installation.sync_accounts().get_label(message) == expected


def test_implicit_label_does_not_replace_an_explicit_one(synced_installation, imap_user):
    message = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    imap_user.move_message(message, "INBOX")
    synced_installation.sync_accounts()
    imap_user.imap.select_folder("INBOX")
    imap_user.imap.set_flags(imap_user.imap.search("ALL"), ["$Junk"])
    assert synced_installation.sync_accounts().get_label(message) == "explicit ham"


def test_read_mail_becomes_ham_after_days_until_it_is_deleted(
    synced_installation, imap_user, shift_clock
):
    message = imap_user.append_message(create_ham(), flags=[SEEN])
    assert synced_installation.sync_accounts().get_label(message) is None
    shift_clock(4 * DAY)
    assert synced_installation.sync_accounts().get_label(message) == "implicit ham"
    imap_user.move_message(message, "Trash")
    assert synced_installation.sync_accounts().get_label(message) is None


def test_unread_newsletters_become_ham_unless_one_is_in_junk(stub_installation, imap_user):
    senders = ["regular@a.example"] * 3 + ["junked@b.example"] * 3 + ["single@c.example"]
    messages = [
        imap_user.append_message(create_ham(From=s), age=timedelta(days=20)) for s in senders
    ]
    imap_user.append_message(create_ham(From="junked@b.example"), "Junk")
    stub_installation.add_account(imap_user).sync_accounts()
    assert list(map(stub_installation.get_label, messages)) == ["implicit ham"] * 3 + [None] * 4


def test_renaming_junk_is_no_bulk_restore(stub_installation, dovecot_factory):
    user = ImapUser(dovecot_factory(mailboxes={}))
    user.imap.create_folder("Junk")
    spam = user.append_message(create_spam(), "Junk")
    stub_installation.add_account(user).sync_accounts()
    user.imap.rename_folder("Junk", "Rubbish")
    assert stub_installation.sync_accounts().get_label(spam) == "implicit spam"


def test_account_with_own_model_shares_no_examples(synced_installation, imap_user):
    other_user = ImapUser(imap_user.server)
    other_user.append_messages(create_many(create_spam, 3), "Junk")
    synced_installation.add_account(other_user, own_model=True).sync_accounts()
    assert synced_installation.count_examples() == (0, 0)
    models = synced_installation.run_json("status")[0]["models"]
    assert models["account-home1"]["lessons"] == {"spam": 3, "ham": 0}


@pytest.mark.parametrize(
    ("is_enabled", "expected_mailbox", "expected_action"),
    [(False, "Junk", "reported"), (True, "INBOX", "rescued")],
)
def test_ham_that_the_provider_put_in_junk_is_not_labeled_spam(
    synced_installation, imap_user, is_enabled, expected_mailbox, expected_action
):
    ham, spam = imap_user.append_messages([create_ham(), create_spam()], "Junk")
    synced_installation.update_account(rescue_from_junk=is_enabled).sync_accounts().sync_accounts()
    assert imap_user.find_mailboxes(ham, spam) == [expected_mailbox, "Junk"]
    assert list(map(synced_installation.get_label, (ham, spam))) == [None, "implicit spam"]
    assert [entry["action"] for entry in synced_installation.run_json("log")] == [expected_action]


def test_unobserved_move_to_junk_is_labeled_and_not_reversed(synced_installation, imap_user):
    synced_installation.update_account(rescue_from_junk=True)
    old = imap_user.append_message(create_ham(), "Junk", age=timedelta(days=400))
    synced_installation.sync_accounts()
    new = imap_user.move_message(imap_user.append_message(create_ham()), "Junk")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(old, new) == ["Junk", "Junk"]
    assert list(map(synced_installation.get_label, (old, new))) == ["implicit spam"] * 2


def test_unobserved_filing_does_not_prevent_a_restore_from_junk(synced_installation, imap_user):
    imap_user.move_message(imap_user.append_message(create_ham()), "Archive")
    ham = imap_user.append_message(create_ham(), "Junk")
    synced_installation.update_account(rescue_from_junk=True).sync_accounts()
    assert imap_user.find_mailboxes(ham) == ["INBOX"]


def test_configuring_a_mailbox_as_junk_relabels_its_content(stub_installation, imap_user):
    imap_user.imap.create_folder("Offers")
    spam = imap_user.append_message(create_ham(), "Offers")
    assert (
        stub_installation.add_account(imap_user).sync_accounts().get_label(spam) == "implicit ham"
    )
    stub_installation.update_account(junk_folder="Offers").sync_accounts()
    assert stub_installation.get_label(spam) == "implicit spam"


def test_quick_cycle_follows_a_restore_into_a_user_mailbox(synced_installation, imap_user):
    message = imap_user.append_message(create_spam())
    with (
        synced_installation.open_application() as application,
        application.open_session(application.settings.accounts[0]) as session,
    ):
        session.run_sync_cycle()
        imap_user.move_message(message, "Archive")
        session.run_sync_cycle(is_quick=True)
    assert synced_installation.get_label(message) == "explicit ham"


def test_mailbox_without_attributes_gets_its_role_from_its_name(stub_installation, dovecot_factory):
    user = ImapUser(dovecot_factory(mailboxes={}))
    expected = {
        "Wiadomości-śmieci": "implicit spam",
        "Old/Sent": None,
        "Work/Tasks": "implicit ham",
    }
    messages = {}
    for mailbox in expected:
        user.imap.create_folder(mailbox)
        messages[mailbox] = user.append_message(create_ham(), mailbox)
    stub_installation.add_account(user).sync_accounts()
    assert {name: stub_installation.get_label(raw) for name, raw in messages.items()} == expected


def test_label_stays_until_the_last_accounts_copy_is_deleted(synced_installation, imap_user):
    other_user = ImapUser(imap_user.server)
    message = other_user.append_message(
        imap_user.append_message(create_ham(), "Archive"), "Archive"
    )
    synced_installation.add_account(other_user).sync_accounts()
    for user, expected in ((imap_user, "implicit ham"), (other_user, None)):
        user.move_message(message, "Trash")
        assert synced_installation.sync_accounts().get_label(message) == expected
