"""Which messages junkward moves, and that a move loses or changes nothing."""

import os
from datetime import timedelta

import pytest

from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import DELETED, SEEN, ImapUser
from tests.support.installation import Installation
from tests.support.messages import (
    add_attachment,
    create_ham,
    create_many,
    create_spam,
    create_unsure,
    get_header,
    replace_headers,
)


def test_filing_and_unfiling_across_restarts_changes_no_message(
    synced_installation, imap_user, proxy
):
    def list_inbox():
        return sorted((item.raw, item.received_at) for item in imap_user.list_messages("INBOX"))

    messages = imap_user.append_messages(create_many(create_ham, 9))
    synced_installation.sync_accounts()
    original = list_inbox()
    for mailbox in ("Archive", "INBOX"):
        for message in messages[:3]:
            imap_user.move_message(message, mailbox)
        synced_installation.sync_accounts()
    assert list_inbox() == original
    assert not proxy.find_commands(r"APPEND|\\Deleted")
    assert synced_installation.count_examples() == (0, 3)


@pytest.mark.parametrize(
    ("capabilities", "expected_inbox_count", "expected_expunges"),
    [(UIDPLUS_ONLY, 4, ["UID EXPUNGE 5"]), (WITHOUT_MOVE_OR_UIDPLUS, 5, [])],
)
def test_copy_fallback_expunges_no_other_deleted_message(
    dovecot_factory,
    proxy_factory,
    stub_installation,
    capabilities,
    expected_inbox_count,
    expected_expunges,
):
    user = ImapUser(dovecot_factory(capabilities))
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    user.append_messages(create_many(create_ham, 4), flags=[DELETED])
    spam = user.append_message(create_spam())
    stub_installation.sync_accounts().sync_accounts()
    assert user.find_mailboxes(spam) == ["Junk"]
    assert len(user.list_messages("INBOX", include_deleted=True)) == expected_inbox_count
    assert not proxy.find_commands("UID MOVE")
    assert proxy.find_commands("EXPUNGE") == expected_expunges


def test_connection_loss_after_copy_leaves_one_copy(
    dovecot_factory, proxy_factory, stub_installation
):
    user = ImapUser(dovecot_factory(UIDPLUS_ONLY))
    stub_installation.add_account(user, proxy := proxy_factory(user)).sync_accounts()
    spam = user.append_message(create_spam())
    proxy.rewrite_response = lambda line: (
        proxy.drop_connections() or b"" if b"COPYUID" in line else line
    )
    stub_installation.sync_accounts().sync_accounts()
    assert user.find_mailboxes(spam) == ["Junk"]
    assert len(proxy.find_commands("UID COPY")) == 1
    assert stub_installation.count_examples() == (0, 0)


def test_no_message_is_marked_as_read(stub_installation, imap_user_per_server):
    user = imap_user_per_server
    for _ in range(20):
        user.append_message(create_spam(), "Junk")
        user.append_message(create_ham(), "Archive")
    user.append_message(create_ham())
    stub_installation.add_account(user, mode="watch").sync_accounts()
    user.append_message(create_spam())
    stub_installation.sync_accounts().update_account(mode="move")
    spam = user.append_message(create_spam())
    entry = stub_installation.sync_accounts().run_json("log")[-1]
    stub_installation.run_command("explain", entry["id"])
    assert user.find_mailboxes(spam) == ["Junk"]
    assert not any(is_read for _, _, is_read in user.count_messages())


def test_moved_spam_keeps_its_read_state(stub_installation, imap_user_per_server):
    user = imap_user_per_server
    stub_installation.add_account(user).sync_accounts()
    unread, read = (
        user.append_message(create_spam()),
        user.append_message(create_spam(), flags=[SEEN]),
    )
    stub_installation.sync_accounts()
    assert user.count_messages() == {("Junk", unread, False): 1, ("Junk", read, True): 1}


@pytest.mark.parametrize("method", ["move", "copy", "upload"])
def test_restored_message_stays_in_inbox(stub_installation, imap_user_per_server, method):
    user = imap_user_per_server
    stub_installation.add_account(user).sync_accounts()
    message = user.append_message(create_spam())
    stub_installation.sync_accounts()
    assert user.find_mailboxes(message) == ["Junk"]
    message = user.move_message(message, "INBOX", method)
    assert stub_installation.sync_accounts().get_label(message) == "explicit ham"
    stub_installation.sync_accounts()
    assert user.find_mailboxes(message) == ["INBOX"]
    assert stub_installation.count_examples() == (0, 1)


def test_sync_between_upload_and_delete_does_not_move_it_again(synced_installation, imap_user):
    original = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    upload = imap_user.append_message(b"Received: from client by mx.example.org\r\n" + original)
    synced_installation.sync_accounts()
    imap_user.expunge_message(original)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(upload) == ["INBOX"]
    assert synced_installation.get_label(original) == "explicit ham"
    assert "$NotJunk" in imap_user.get_flags(upload)


def test_restored_message_stays_after_the_store_is_lost(synced_installation, imap_user):
    message = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    imap_user.move_message(message, "INBOX")
    synced_installation.sync_accounts()
    for path in synced_installation.directory.glob("junkward.db*"):
        path.unlink()
    unswept = imap_user.append_message(create_spam())
    synced_installation.run_command("sweep", "--yes")
    assert imap_user.find_mailboxes(message, unswept) == ["INBOX", "Junk"]


@pytest.mark.parametrize("name", ["Спам", "Offers & Ads"])
def test_junk_mailbox_name_in_modified_utf_7(stub_installation, imap_user, name):
    imap_user.imap.create_folder(name)
    mailboxes = imap_user.list_mailboxes()
    stub_installation.add_account(imap_user, junk_folder=name).sync_accounts()
    spam = imap_user.append_message(create_spam())
    stub_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == [name]
    imap_user.move_message(spam, "INBOX")
    assert stub_installation.sync_accounts().get_label(spam) == "explicit ham"
    assert imap_user.list_mailboxes() == mailboxes
    assert f"spam goes to {name}" in stub_installation.run_command("doctor").stdout


def test_uidvalidity_change_labels_nothing_and_new_spam_is_moved(synced_installation, imap_user):
    ham = imap_user.append_messages(create_many(create_ham, 19))
    restored, moved = imap_user.append_messages(create_many(create_spam, 2))
    synced_installation.sync_accounts()
    restored = imap_user.move_message(restored, "INBOX", "upload")
    example_counts = synced_installation.sync_accounts().count_examples()
    imap_user.reset_uidvalidity("INBOX", insert_third=(new_spam := create_spam()))
    imap_user.reset_uidvalidity("Junk")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(new_spam, moved, restored) == ["Junk", "Junk", "INBOX"]
    assert len(imap_user.list_messages("INBOX")) == len(ham) + 1
    assert synced_installation.count_examples() == example_counts


def test_huge_mailbox_with_uid_gaps_is_fetched_once_in_short_commands(
    stub_installation, imap_user, proxy
):
    """The server rejects lines over 8,000 bytes. FULL_SIZE=1 leaves 120,000 messages."""
    count = 240_000 if os.environ.get("FULL_SIZE") else 8000
    template = b"Message-ID: <%d@x>\r\nSubject: note\r\n\r\nhello\r\n"
    imap_user.append_messages(create_many(create_spam, 12), "Junk")
    imap_user.append_messages([template % index for index in range(count)], "Archive")
    imap_user.imap.select_folder("Archive")
    for start in range(1, count, 1000):
        imap_user.imap.add_flags(list(range(start, start + 1000, 2)), [DELETED], silent=True)
    imap_user.imap.expunge()
    stub_installation.add_account(imap_user, proxy).sync_accounts()
    assert stub_installation.count_examples() == (12, 3000)
    proxy.commands.clear()
    stub_installation.sync_accounts()
    assert not proxy.find_commands("FETCH")


def test_large_message_is_moved_whole_without_fetching_its_attachment(
    synced_installation, imap_user, proxy
):
    spam = imap_user.append_message(add_attachment(create_spam(), 22 << 20, is_first_part=True))
    ham = imap_user.append_message(create_ham())
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam, ham) == ["Junk", "INBOX"]
    assert proxy.byte_count < 100_000


@pytest.mark.parametrize("charset", [b'"utf-8 k3x9"', b'""'])
def test_message_with_invalid_charset_is_classified_and_labeled(
    synced_installation, imap_user, charset
):
    invalid = create_spam().replace(b'"utf-8"', charset).replace(b"prices", b"pr\xff\xfeices")
    messages = [imap_user.append_message(raw) for raw in (create_spam(), invalid, create_spam())]
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["Junk"] * 3
    imap_user.move_message(invalid, "INBOX")
    assert synced_installation.sync_accounts().get_label(invalid) == "explicit ham"


def test_mail_restored_while_junkward_is_stopped_stays(stub_installation, imap_user):
    archived = imap_user.append_message(create_spam(), "Archive", age=timedelta(days=90))
    stub_installation.add_account(imap_user).sync_accounts()
    restored = imap_user.append_message(create_spam(), "Junk", age=timedelta(seconds=5))
    imap_user.append_message(create_ham())
    imap_user.move_message(restored, "INBOX")
    imap_user.move_message(archived, "INBOX")
    old = imap_user.append_message(create_spam(), age=timedelta(days=2))
    new = imap_user.append_message(create_spam())
    stub_installation.sync_accounts()
    assert imap_user.find_mailboxes(restored, archived, old, new) == ["INBOX"] * 3 + ["Junk"]


def test_delivery_dated_slightly_out_of_order_is_classified(synced_installation, imap_user):
    imap_user.append_message(create_ham(), age=timedelta(minutes=-4))
    spam = imap_user.append_message(create_spam(), age=timedelta(minutes=3))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_two_machines_do_not_label_from_each_others_moves(synced_installation, imap_user, tmp_path):
    peer = Installation(tmp_path / "peer").add_account(imap_user, mode="watch").sync_accounts()
    observed = imap_user.append_message(create_spam())
    peer.sync_accounts()
    unobserved = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    peer.update_account(mode="move").sync_accounts()
    assert imap_user.find_mailboxes(observed, unobserved) == ["Junk", "Junk"]
    assert synced_installation.sync_accounts().count_examples() == peer.count_examples() == (0, 0)


@pytest.mark.parametrize("flag", ["\\Answered", "\\Flagged", "$NotJunk"])
def test_message_with_protective_flag_is_not_moved(synced_installation, imap_user, flag):
    spam = imap_user.append_message(create_spam(), flags=[flag])
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["INBOX"]


def test_spam_reusing_a_restored_message_id_is_moved(synced_installation, imap_user):
    restored = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    imap_user.move_message(restored, "INBOX")
    synced_installation.sync_accounts()
    spam = imap_user.append_message(create_spam(Message_ID=get_header(restored, "Message-ID")))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(restored, spam) == ["INBOX", "Junk"]


def test_second_delivery_of_moved_spam_is_no_restore(synced_installation, imap_user):
    first = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    second = imap_user.append_message(
        replace_headers(first, Received="from x by mx.example.org id 2")
    )
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(second) == ["Junk"]
    assert synced_installation.count_examples() == (0, 0)


def test_messages_without_identifying_headers_are_distinguished_by_body(
    synced_installation, imap_user
):
    headers = {
        "Message_ID": None,
        "Received": None,
        "Date": None,
        "From": "a@b.test",
        "Subject": "Hi",
    }
    messages = create_many(create_spam, 2, **headers)
    for message in messages:
        imap_user.append_message(message)
        synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["Junk", "Junk"]
    imap_user.move_message(messages[0], "INBOX")
    synced_installation.sync_accounts()
    assert list(map(synced_installation.get_label, messages)) == ["explicit ham", None]


def test_watch_mode_changes_nothing_but_trains(synced_installation, imap_user, proxy):
    spam, ham = imap_user.append_messages([create_spam(), create_ham()])
    proxy.commands.clear()
    synced_installation.update_account(mode="watch").sync_accounts()
    imap_user.move_message(ham, "Junk")
    synced_installation.sync_accounts().run_command("sweep", "--yes")
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    assert synced_installation.get_label(ham) == "explicit spam"
    assert not proxy.find_commands("^(SELECT|APPEND|CREATE)|STORE|MOVE|COPY")
    assert synced_installation.run_json("log", "--verdict", "spam")[0]["action"] == "would move"


def test_flag_mode_only_sets_junk_keyword_and_does_not_train_on_it(synced_installation, imap_user):
    spam = imap_user.append_message(create_spam())
    synced_installation.update_account(mode="flag").sync_accounts().sync_accounts()
    assert (imap_user.find_mailboxes(spam), imap_user.get_flags(spam)) == (["INBOX"], {"$Junk"})
    assert synced_installation.count_examples() == (0, 0)
    synced_installation.run_command("undo", "--yes")
    assert imap_user.get_flags(spam) == {"$NotJunk"}


def test_unsure_mail_stays_with_a_keyword(synced_installation, imap_user):
    imap_user.append_messages([create_unsure(), create_ham(), create_unsure()])
    synced_installation.sync_accounts()
    flags = [message.flags for message in imap_user.list_messages("INBOX")]
    assert flags == [{b"$JunkwardUnsure"}, set(), {b"$JunkwardUnsure"}]
    assert len(synced_installation.run_json("log", "--verdict", "unsure")) == 2


def test_watched_mailbox_is_filtered_and_undo_returns_there(synced_installation, imap_user):
    imap_user.imap.create_folder("Lists")
    old = imap_user.append_message(create_spam(), "Lists")
    synced_installation.update_account(watch_folders=["Lists"]).sync_accounts()
    new = imap_user.append_message(create_spam(), "Lists")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(old, new) == ["Lists", "Junk"]
    synced_installation.run_command("undo", "--yes")
    assert imap_user.find_mailboxes(new) == ["Lists"]
