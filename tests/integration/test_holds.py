"""A bulk move that contradicts the labels or the model is held until the user confirms it."""

from datetime import timedelta

import pytest

from junkward.domain.mailboxes import Role
from junkward.sync import observe
from tests.support.imap_user import SEEN
from tests.support.messages import create_ham, create_many, create_spam, write_messages
from tests.support.stub_scorer import SPAM_WORD


def count_held_messages(installation, *, status):
    return installation.run_json("status", status=status)[0]["accounts"][0]["held"]


@pytest.mark.parametrize(
    ("resolution", "expected"),
    [("--learn", "explicit spam"), ("--discard", "implicit ham"), (None, "implicit ham")],
)
def test_bulk_move_is_held_until_resolved_or_reversed(
    synced_installation, imap_user, resolution, expected
):
    messages = imap_user.append_messages(create_many(create_ham, 200), "Archive")
    synced_installation.sync_accounts()
    imap_user.move_all_messages("Archive", "Junk")
    assert synced_installation.sync_accounts().count_examples() == (0, 200)
    output = synced_installation.run_command("status", status=1).stdout
    assert "200 ham messages went to Junk at once" in output
    if resolution:
        synced_installation.run_command("held", resolution)
    else:
        imap_user.move_all_messages("Junk", "Archive")
        synced_installation.sync_accounts()
    assert synced_installation.get_label(messages[0]) == expected
    assert count_held_messages(synced_installation, status=0) == 0


def test_bulk_move_in_several_commands_is_held_whole(synced_installation, imap_user):
    messages = imap_user.append_messages(create_many(create_ham, 120), "Archive")
    synced_installation.sync_accounts()
    for uid_set in ("1:40", "41:80", "81:120"):
        imap_user.move_uids("Archive", uid_set, "Junk")
        synced_installation.sync_accounts()
    assert synced_installation.count_examples() == (0, 120)
    assert synced_installation.get_label(messages[0]) == "implicit ham"
    assert count_held_messages(synced_installation, status=1) == 120


@pytest.mark.parametrize(("create_message", "expected"), [(create_spam, 120), (create_ham, 0)])
def test_bulk_move_of_unlabeled_mail_is_held_only_if_it_scores_as_ham(
    stub_installation, imap_user, create_message, expected
):
    imap_user.append_messages(create_many(create_message, 120))
    stub_installation.add_account(imap_user).sync_accounts()
    imap_user.move_all_messages("INBOX", "Junk")
    assert stub_installation.sync_accounts().count_examples() == (expected, 0)


@pytest.mark.parametrize("age", [timedelta(), timedelta(days=30)], ids=["new", "old"])
@pytest.mark.parametrize("tracked_count", [60, 1])
def test_untracked_messages_of_a_bulk_move_are_held(
    stub_installation, imap_user, monkeypatch, age, tracked_count
):
    monkeypatch.setitem(observe.INITIAL_SCAN_LIMITS, Role.INBOX, tracked_count)
    imap_user.append_messages(create_many(create_ham, 100), flags=[SEEN], age=age)
    stub_installation.add_account(imap_user).sync_accounts()
    imap_user.move_all_messages("INBOX", "Junk")
    assert stub_installation.sync_accounts().count_examples() == (0, tracked_count)
    assert count_held_messages(stub_installation, status=1) == 100
    imap_user.move_all_messages("Junk", "INBOX")
    assert stub_installation.sync_accounts().count_examples() == (0, tracked_count)
    assert count_held_messages(stub_installation, status=0) == 0


@pytest.mark.parametrize("count", [20, 120])
@pytest.mark.parametrize("target", ["Archive", "INBOX"])
@pytest.mark.parametrize("resolution", ["--learn", "--discard", None])
def test_emptying_junk_into_a_ham_mailbox_is_held(
    synced_installation, imap_user, count, target, resolution
):
    labeled = imap_user.append_messages(create_many(create_spam, count // 2), "Junk")
    imap_user.append_messages(create_many(create_spam, count // 2))
    synced_installation.sync_accounts()
    imap_user.move_all_messages("Junk", target)
    assert synced_installation.sync_accounts().sync_accounts().count_examples() == (count // 2, 0)
    assert (
        f"{count} spam messages left Junk"
        in synced_installation.run_command("status", status=1).stdout
    )
    assert not imap_user.list_messages("Junk")
    if resolution:
        synced_installation.run_command("held", resolution)
    else:
        imap_user.imap.select_folder(target)
        imap_user.move_uids(target, f"1:{max(imap_user.imap.search(['TEXT', SPAM_WORD]))}", "Junk")
    is_applied = resolution == "--learn"
    synced_installation.sync_accounts()
    assert synced_installation.count_examples() == ((0, count) if is_applied else (count // 2, 0))
    assert synced_installation.get_label(labeled[0]) == (
        "explicit ham" if is_applied else "implicit spam"
    )
    assert count_held_messages(synced_installation, status=0) == 0


def test_reversing_a_small_mistake_is_not_held(synced_installation, imap_user):
    imap_user.append_messages(create_many(create_ham, 30), "Archive")
    synced_installation.sync_accounts()
    for source, target, expected in (("Archive", "Junk", (30, 0)), ("Junk", "Archive", (0, 30))):
        imap_user.move_all_messages(source, target)
        assert synced_installation.sync_accounts().count_examples() == expected


def test_busy_junk_is_no_bulk_move(synced_installation, imap_user):
    imap_user.append_messages(create_many(create_spam, 80), "Junk", age=timedelta(hours=5))
    imap_user.append_messages(create_many(create_spam, 80), "Junk")
    assert synced_installation.sync_accounts().count_examples() == (160, 0)


def test_hold_ends_when_its_messages_are_deleted(synced_installation, imap_user):
    imap_user.append_messages(create_many(create_ham, 60), "Archive")
    synced_installation.sync_accounts()
    imap_user.move_all_messages("Archive", "Junk")
    synced_installation.sync_accounts()
    imap_user.empty_mailbox("Junk")
    assert count_held_messages(synced_installation.sync_accounts(), status=0) == 0


@pytest.mark.parametrize(("resolution", "expected"), [("--learn", (56, 0)), ("--discard", (1, 55))])
def test_resolved_hold_is_not_held_again_by_the_next_move(
    synced_installation, imap_user, resolution, expected
):
    imap_user.append_messages(create_many(create_ham, 56), "Archive")
    synced_installation.sync_accounts()
    imap_user.move_uids("Archive", "1:55", "Junk")
    synced_installation.sync_accounts().run_command("held", resolution)
    imap_user.move_all_messages("Archive", "Junk")
    assert synced_installation.sync_accounts().count_examples() == expected
    assert count_held_messages(synced_installation, status=0) == 0


@pytest.mark.parametrize("uid_sets", [["1:55"], ["1:30", "31:55"]], ids=["once", "twice"])
@pytest.mark.parametrize("label_source", ["restore", "train"])
def test_hold_keeps_an_explicit_ham_label(
    synced_installation, imap_user, tmp_path, label_source, uid_sets
):
    message = imap_user.append_message(
        create_spam(), "Junk" if label_source == "restore" else "Archive"
    )
    synced_installation.sync_accounts()
    if label_source == "restore":
        imap_user.move_message(message, "Archive")
    else:
        synced_installation.run_command(
            "train", "--ham", write_messages(tmp_path / "ham", [message])
        )
    imap_user.append_messages(create_many(create_ham, 54), "Archive")
    assert synced_installation.sync_accounts().get_label(message) == "explicit ham"
    for uid_set in uid_sets:
        imap_user.move_uids("Archive", uid_set, "Junk")
        synced_installation.sync_accounts()
    assert synced_installation.get_label(message) == "explicit ham"
    synced_installation.run_command("held", "--discard")
    assert synced_installation.get_label(message) == "explicit ham"
    assert synced_installation.count_examples() == (0, 55)


def test_hold_does_not_revive_a_label_that_train_replaced(synced_installation, imap_user, tmp_path):
    messages = imap_user.append_messages(create_many(create_spam, 55), "Junk")
    synced_installation.sync_accounts()
    imap_user.move_all_messages("Junk", "Archive")
    synced_installation.run_command("held", "--learn")
    assert synced_installation.count_examples() == (0, 55)
    synced_installation.run_command("train", "--spam", write_messages(tmp_path / "spam", messages))
    for uid_set in ("1:30", "31:55"):
        imap_user.move_uids("Archive", uid_set, "Junk")
        synced_installation.sync_accounts()
    assert synced_installation.count_examples() == (55, 0)
