"""`allow`, `block`, `pause`, `resume`, `account` and `status`."""

import pytest

from junkward.util.durations import DAY, HOUR
from junkward.util.errors import UsageError
from tests.support.imap_user import SEEN, ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_borderline_spam, create_ham, create_spam


def test_id_stands_for_its_sender_and_blocked_mail_is_not_doubtful(synced_installation, imap_user):
    run_command, run_json = synced_installation.run_command, synced_installation.run_json
    imap_user.append_message(create_ham(From="Shop <News@Shop.test>"))
    run_command("block", synced_installation.sync_accounts().run_json("log")[0]["id"])
    assert run_command("block").stdout == "news@shop.test\n"
    blocked = imap_user.append_message(create_ham(From="news@shop.test"))
    imap_user.append_messages([create_spam(), create_borderline_spam()])
    digest = synced_installation.sync_accounts().run_json("digest")
    assert [round(entry["score"], 3) for entry in digest] == [0.95, 0.999, 0.001]
    for command in (["log"], ["digest"], ["explain", digest[-1]["id"]]):
        output = run_command(*command).stdout
        assert "Moved to Junk. The sender is on your block list." in output
        assert "ham" not in output.split()
    run_command("allow", "news@shop.test", "--account", "home")
    assert run_json("allow") == [{"list": "allow", "entry": "news@shop.test", "account": "home"}]
    allowed = imap_user.append_message(create_spam(From="news@shop.test"))
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(blocked, allowed) == ["Junk", "INBOX"]


def test_pause_defers_filtering_but_not_training(synced_installation, imap_user):
    missed = imap_user.append_message(create_ham())
    synced_installation.sync_accounts().run_command("pause")
    waiting = imap_user.append_message(create_spam(), flags=[SEEN])
    imap_user.move_message(missed, "Junk")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(waiting) == ["INBOX"]
    assert synced_installation.get_label(missed) == "explicit spam"
    assert synced_installation.run_json("status", status=1)[0]["paused"]
    marked = synced_installation.run_command("filter", input=create_spam().decode()).stdout
    assert marked.startswith("X-Spam-Flag: NO")
    with synced_installation.run_daemon():
        wait_until(lambda: "is paused" in synced_installation.read_log())
        assert imap_user.find_mailboxes(waiting) == ["INBOX"]
        synced_installation.run_command("resume")
        wait_until(lambda: imap_user.find_mailboxes(waiting) == ["Junk"])


def test_timed_pause_ends_and_a_forgotten_one_is_reported(
    synced_installation, imap_user, shift_clock
):
    synced_installation.run_command("pause", "--for", "1h30m")
    spam = imap_user.append_message(create_spam())
    for expected in ("INBOX", "Junk"):
        shift_clock(HOUR)
        synced_installation.sync_accounts()
        assert imap_user.find_mailboxes(spam) == [expected]
    synced_installation.run_command("pause")
    synced_installation.sync_accounts()
    shift_clock(1.1 * DAY)
    synced_installation.sync_accounts()
    assert b"Filtering is paused" in imap_user.list_messages("INBOX")[0].raw


def test_account_removal_leaves_its_mail_and_the_other_account(synced_installation, imap_user):
    other_user, directory = ImapUser(imap_user.server), synced_installation.directory
    (directory / "own-secret").write_text(imap_user.server.password)
    synced_installation.add_account(other_user, password_file="own-secret", own_model=True)
    synced_installation.sync_accounts()
    imap_user.append_message(create_spam())
    other_user.append_message(create_spam(Subject="Unmistakable"))
    other_user.append_message(create_spam(), "Junk")
    synced_installation.sync_accounts().run_command("account", "remove", "home1", status=2)
    mail = other_user.count_messages()
    with (
        synced_installation.open_application() as application,
        application.open_session(application.settings.accounts[1]) as session,
    ):
        synced_installation.run_command("account", "remove", "home1", "--yes")
        with pytest.raises(UsageError, match="no longer has"):
            session.run_sync_cycle()
    assert [item["name"] for item in synced_installation.run_json("account", "list")] == ["home"]
    assert [entry["account"] for entry in synced_installation.run_json("log")] == ["home"]
    assert other_user.count_messages() == mail
    assert not (directory / "own-secret").exists()
    content = b"".join(path.read_bytes() for path in directory.iterdir())
    assert b"Unmistakable" not in content
    assert b"home1" not in content


def test_daemon_stops_filtering_its_last_account_when_it_is_removed(synced_installation, imap_user):
    with synced_installation.run_daemon():
        synced_installation.run_command("account", "remove", "home", "--yes")
        spam = imap_user.append_message(create_spam())
        wait_until(lambda: "Reloaded" in synced_installation.read_log())
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    assert synced_installation.run_json("log") == []


def test_status_shows_the_settings_and_survives_an_invalid_config(synced_installation):
    synced_installation.update_settings(caution="bold", block=["a.test"])
    output = synced_installation.run_command("status").stdout
    assert "caution bold; digest weekly; history_days 90; 0 allowed, 1 blocked" in output
    with synced_installation.run_daemon():
        synced_installation.update_settings(caution="blod")
        (status,) = synced_installation.run_json("status", status=2)
    assert (status["running"], status["accounts"][0]["name"]) == (True, "home")
    assert "Did you mean bold?" in status["problems"][1]
