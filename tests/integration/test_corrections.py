"""`sweep` and `undo`."""

import time

import pytest

from junkward.domain.mailboxes import Role
from junkward.sync.scanner import INITIAL_SCAN_LIMITS
from tests.support.messages import create_ham, create_spam


def test_sweep_shows_its_plan_and_prompts(stub_installation, imap_user, monkeypatch):
    spam = imap_user.append_message(create_spam(Subject="Old offer"))
    flagged = imap_user.append_message(create_spam(), flags=["\\Flagged"])
    ham = imap_user.append_message(create_ham())
    monkeypatch.setitem(INITIAL_SCAN_LIMITS, Role.INBOX, 1)  # the spam is below the tracked UIDs
    stub_installation.add_account(imap_user).sync_accounts()
    assert "--yes" in stub_installation.run_command("sweep", status=2).stderr
    assert "Old offer" in stub_installation.run_command("sweep", input="no\n").stdout
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    stub_installation.run_command("sweep", input="y\n")
    assert imap_user.find_mailboxes(spam, flagged, ham) == ["Junk", "INBOX", "INBOX"]
    assert stub_installation.sync_accounts().count_examples() == (0, 0)


def test_sweep_removes_the_implicit_ham_label_of_read_spam(stub_installation, imap_user):
    spam = imap_user.append_message(create_spam(), flags=["\\Seen"])
    assert (
        stub_installation.add_account(imap_user).sync_accounts().get_label(spam) == "implicit ham"
    )
    stub_installation.run_command("sweep", "--yes")
    assert (imap_user.find_mailboxes(spam), stub_installation.get_label(spam)) == (["Junk"], None)


def test_undo_command_printed_by_sweep_reverses_only_the_sweep(stub_installation, imap_user):
    old = imap_user.append_message(create_spam())
    stub_installation.add_account(imap_user).sync_accounts()
    new = imap_user.append_message(create_spam())
    stub_installation.sync_accounts()
    time.sleep(1)  # the printed time has a resolution of one second
    undo_command = stub_installation.run_command("sweep", "--yes").stdout.rpartition("junkward ")[2]
    stub_installation.run_command(*undo_command.split(), "--yes")
    assert imap_user.find_mailboxes(old, new) == ["INBOX", "Junk"]


@pytest.mark.parametrize(("flags", "expected_label"), [([], None), (["--teach"], "explicit ham")])
def test_undo_is_permanent_and_labels_only_on_request(
    stub_installation, imap_user_per_server, flags, expected_label
):
    user, run_command = imap_user_per_server, stub_installation.run_command
    stub_installation.add_account(user).sync_accounts()
    messages = [user.append_message(create_spam()) for _ in range(3)]
    first_id = stub_installation.sync_accounts().run_json("log")[0]["id"]
    run_command("undo", first_id, *flags)
    assert user.find_mailboxes(*messages) == ["INBOX", "Junk", "Junk"]
    run_command("undo", "--since", "1h", status=2)
    run_command("undo", "--since", "1h", "--yes")
    stub_installation.sync_accounts().run_command("sweep", "--yes")
    assert user.count_messages() == {("INBOX", message, False): 1 for message in messages}
    assert list(map(stub_installation.get_label, messages)) == [expected_label, None, None]
    assert "no move" in run_command("undo", first_id, status=2).stderr
