"""Training forwards to me+spam@ and me+ham@."""

import pytest

from tests.support.messages import create_ham, create_sent_message, create_spam, get_header

DMARC_FAILURE = "mx.example.org; dmarc=fail header.from=example.org"


def create_inline_forward(original, to, **headers):
    sender = get_header(original, "From")
    body = f"---------- Forwarded message ---------\nFrom: {sender}\n\nThe text."
    return create_sent_message(to, f"Fwd: {get_header(original, 'Subject')}", body, **headers)


def add_received_header(raw):
    return b"Received: from me by mx.example.org id 77\r\n" + raw


def test_attached_original_is_labeled_and_moved_but_the_forward_is_not(
    synced_installation, imap_user
):
    original = imap_user.append_message(create_ham())
    synced_installation.sync_accounts()
    forward = create_sent_message("me+spam@example.org", attached=original)
    imap_user.append_message(forward, "Sent")
    delivered_copy = imap_user.append_message(add_received_header(forward))
    synced_installation.sync_accounts()
    imap_user.move_message(delivered_copy, "Archive")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(original) == ["Junk"]
    assert synced_installation.get_label(original) == "explicit spam"
    assert synced_installation.count_examples() == (1, 0)


def test_attached_original_need_not_be_on_the_server(synced_installation, imap_user):
    original = create_spam()
    synced_installation.update_account(spam_address="Report@example.org")
    imap_user.append_message(create_sent_message("report@example.org", attached=original), "Sent")
    assert synced_installation.sync_accounts().get_label(original) == "explicit spam"


@pytest.mark.parametrize("header_name", ["References", "X_Forwarded_Message_Id", None])
def test_inline_forward_identifies_the_tracked_original(
    synced_installation, imap_user, header_name
):
    original, other = imap_user.append_messages([create_spam(), create_spam()])
    synced_installation.sync_accounts()
    headers = {header_name: get_header(original, "Message-ID")} if header_name else {}
    imap_user.append_message(
        create_inline_forward(original, "me+ham@example.org", **headers), "Sent"
    )
    synced_installation.sync_accounts().sync_accounts()
    assert imap_user.find_mailboxes(original, other) == ["INBOX", "Junk"]
    assert synced_installation.get_label(original) == "explicit ham"
    assert synced_installation.count_examples() == (0, 1)


def test_inline_forward_without_its_original_logs_a_warning(synced_installation, imap_user):
    imap_user.append_message(create_inline_forward(create_spam(), "me+spam@example.org"), "Sent")
    assert "labeled nothing" in synced_installation.run_command("run", "--once").stderr
    assert synced_installation.count_examples() == (0, 0)


def test_forged_forward_labels_nothing_and_is_classified(synced_installation, imap_user):
    ham = imap_user.append_message(create_ham())
    imap_user.append_message(
        add_received_header(create_sent_message("me+spam@example.org", attached=ham))
    )
    unauthenticated = create_sent_message(
        "me+spam@example.org", attached=ham, Authentication_Results=DMARC_FAILURE
    )
    imap_user.append_message(unauthenticated, "Sent")
    spam = imap_user.append_message(create_spam(From="me@example.org", To="me+ham@example.org"))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(ham, spam) == ["INBOX", "Junk"]
    assert synced_installation.count_examples() == (0, 0)


def test_old_forward_does_not_overrule_a_later_restore(synced_installation, imap_user):
    message = imap_user.append_message(create_ham())
    imap_user.append_message(create_sent_message("me+spam@example.org", attached=message), "Sent")
    synced_installation.sync_accounts()
    imap_user.move_message(message, "INBOX")
    synced_installation.sync_accounts().update_account(name="renamed").sync_accounts()
    assert imap_user.find_mailboxes(message) == ["INBOX"]
    assert synced_installation.get_label(message) == "explicit ham"


def test_forward_moved_to_junk_before_it_reached_sent_is_restored(synced_installation, imap_user):
    forward = create_spam(From="me@example.org", To="me+ham@example.org")
    delivered_copy = imap_user.append_message(add_received_header(forward))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(delivered_copy) == ["Junk"]
    imap_user.append_message(forward, "Sent")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(delivered_copy) == ["INBOX"]
    assert synced_installation.run_json("status")[0]["lately"]["caught"] == 0
