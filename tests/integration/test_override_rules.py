"""The allow and block lists and the correspondent rules, through every interface."""

import pytest

from tests.support.messages import (
    create_delivered_message,
    create_ham,
    create_many,
    create_sent_message,
    create_spam,
    create_unsure,
    get_header,
    replace_headers,
    write_messages,
)
from tests.support.stub_scorer import SPAM_WORD

CORRESPONDENT = "friend@friends.example"
DMARC_FAILURE = "mx.example.org; dmarc=fail header.from=friends.example"


def assert_all_interfaces_agree(installation, user, directory, expected_by_message):
    """`expected_by_message` maps each message to its disposition and reason."""
    messages, expected = list(expected_by_message), list(expected_by_message.values())
    user.append_messages(messages)
    installation.sync_accounts()
    mailboxes = ["Junk" if disposition == "junk" else "INBOX" for disposition, _ in expected]
    assert user.find_mailboxes(*messages) == mailboxes
    write_messages(directory, messages)
    for command in (["log"], ["classify", directory], ["explain", directory]):
        results = installation.run_json(*command)
        assert [(item["disposition"], item["reason"]) for item in results] == expected, command


def test_correspondents_and_replies_are_kept_unless_forged(
    synced_installation, imap_user, tmp_path
):
    sent_id = get_header(
        imap_user.append_message(create_sent_message(CORRESPONDENT), "Sent"), "Message-ID"
    )
    expected = {
        create_spam(From=CORRESPONDENT): ("keep", "correspondent"),
        create_spam(From="new@friends.example", In_Reply_To=sent_id): ("keep", "reply"),
        create_spam(From=CORRESPONDENT, Authentication_Results=DMARC_FAILURE): ("junk", "score"),
        create_spam(From=f'"{CORRESPONDENT}" <thief@bad.test>'): ("junk", "score"),
        create_spam(From="me@example.org", In_Reply_To=sent_id): ("junk", "score"),
    }
    assert_all_interfaces_agree(synced_installation, imap_user, tmp_path / "mail", expected)
    first_id = synced_installation.run_json("log")[0]["id"]
    output = synced_installation.run_command("explain", first_id).stdout
    assert "You have written to this sender" in output
    assert "Kept in the Inbox, although it looks like spam." in output


def test_allow_and_block_lists_override_the_verdict(synced_installation, imap_user, tmp_path):
    synced_installation.update_settings(
        allow=["shop.example", "boss@ads.example"], block=["@ads.example"]
    )
    synced_installation.update_account(block=["list:chat.lists.example"])
    expected = {
        create_spam(From="x@mail.shop.example"): ("keep", "allow_list"),
        create_spam(From="x@notshop.example"): ("junk", "score"),
        create_spam(From="x@shop.example", Authentication_Results=DMARC_FAILURE): ("junk", "score"),
        create_ham(From="x@ads.example"): ("junk", "block_list"),
        create_ham(From="Boss@ads.example"): ("keep", "allow_list"),
        create_ham(List_Id="Chat <chat.lists.example>"): ("junk", "block_list"),
    }
    assert_all_interfaces_agree(synced_installation, imap_user, tmp_path / "mail", expected)
    assert (
        "Kept in the Inbox. The sender is on your allow list."
        in synced_installation.run_command("log").stdout
    )
    result = synced_installation.run_command("classify", tmp_path / "mail/00003.eml")
    assert result.stdout.startswith("ham")
    assert result.stdout.endswith("00003.eml\n")
    assert "junk (on the block list)" in result.stderr


def test_own_address_is_no_correspondent(synced_installation, imap_user):
    imap_user.append_message(create_sent_message("me@example.org"), "Sent")
    forged = [create_spam(From=sender) for sender in ("me@example.org", "ME@Example.org")]
    imap_user.append_messages(forged)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*forged) == ["Junk", "Junk"]


def test_explicit_spam_label_ends_the_correspondent_rule(synced_installation, imap_user):
    imap_user.append_message(create_sent_message(CORRESPONDENT), "Sent")
    first = imap_user.append_message(create_spam(From=CORRESPONDENT))
    synced_installation.sync_accounts()
    imap_user.move_message(first, "Junk")
    second = imap_user.append_message(create_spam(From=CORRESPONDENT))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(second) == ["Junk"]


@pytest.mark.parametrize(
    ("create_first", "reply_text", "expected_mailbox"),
    [
        (create_spam, "Who are you?", "Junk"),
        (create_unsure, "Unsubscribe", "Junk"),
        (create_unsure, "Please remove me from your list.", "Junk"),
        (create_unsure, "Hi,\n\nplease unsubscribe me.", "Junk"),
        (create_unsure, "Stop by on Friday.", "INBOX"),
    ],
)
def test_reply_to_spam_and_opt_out_confer_no_trust(
    synced_installation, imap_user, create_first, reply_text, expected_mailbox
):
    first = imap_user.append_message(create_first(From="sales@agency.example"))
    synced_installation.sync_accounts()
    reply = create_sent_message(
        "sales@agency.example", "Re: Hi", reply_text, In_Reply_To=get_header(first, "Message-ID")
    )
    imap_user.append_messages([reply, replace_headers(reply, Message_ID="<2@example.org>")], "Sent")
    follow_up = create_spam(
        From="sales@agency.example", In_Reply_To=get_header(reply, "Message-ID")
    )
    imap_user.append_message(follow_up)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(follow_up) == [expected_mailbox]


def test_opt_out_keeps_the_trust_of_earlier_correspondence(synced_installation, imap_user):
    for text in ("See you on Friday.", "Unsubscribe"):
        imap_user.append_message(create_sent_message("pat@friend.example", body=text), "Sent")
    message = imap_user.append_message(create_spam(From="pat@friend.example"))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(message) == ["INBOX"]


def test_several_from_addresses_get_no_exemption(synced_installation, imap_user):
    synced_installation.update_settings(allow=["pat@friend.example"], block=["blocked.example"])
    messages = [
        create_spam(From="offers@bulk.example, pat@friend.example"),
        create_spam(From="pat@friend.example, offers@bulk.example"),
        create_ham(From="a@blocked.example, b@other.example"),
    ]
    imap_user.append_messages(messages)
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["Junk"] * 3


def test_own_post_is_kept_but_spam_that_reuses_its_message_id_is_not(
    synced_installation, imap_user
):
    text = f"Has anyone else received this? > {SPAM_WORD} claim the prize today"
    sent = imap_user.append_message(create_sent_message("talk@lists.example", body=text), "Sent")
    headers = {
        "From": "me@example.org",
        "Message_ID": get_header(sent, "Message-ID"),
        "Authentication_Results": "mx.example.org; dmarc=fail header.from=example.org",
    }
    returned = create_delivered_message(
        f"{text}\r\n-- \r\nTalk list", Subject="[talk] Hello", **headers
    )
    reused = create_spam(**headers)
    imap_user.append_messages([returned, reused])
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(returned, reused) == ["INBOX", "Junk"]
    assert synced_installation.run_json("log")[0]["reason"] == "own_message"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, ["Junk", "INBOX"]), ({"authserv_id": "mx.b.example"}, ["INBOX", "Junk"])],
)
def test_authserv_id_is_learnt_unless_it_is_configured(
    stub_installation, imap_user, settings, expected
):
    def add_results(raw, authserv_id, result):
        header = f"\r\nAuthentication-Results: {authserv_id}; dmarc={result}\r\nFrom:"
        return raw.replace(b"\r\nFrom:", header.encode())

    ham = create_many(create_ham, 12, Authentication_Results=None)
    imap_user.append_messages([add_results(raw, "in.a.example", "pass") for raw in ham], "Archive")
    stub_installation.update_settings(allow=["sender.example"])
    stub_installation.add_account(imap_user, **settings).sync_accounts()
    messages = [
        add_results(create_spam(Authentication_Results=None), authserv_id, "fail")
        for authserv_id in ("in.a.example", "mx.b.example")
    ]
    imap_user.append_messages(messages)
    stub_installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == expected
