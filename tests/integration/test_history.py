"""`log`, the counts of `status`, and the digest."""

import re
from email import message_from_bytes, policy

import pytest

from junkward.imap.client import ImapClient
from junkward.util.durations import DAY
from tests.support.messages import create_borderline_spam, create_ham, create_many, create_spam


def list_digests(user):
    messages = user.list_messages("INBOX")
    return [message_from_bytes(message.raw, policy=policy.default) for message in messages]


def test_log_filters_and_status_counts(synced_installation, imap_user):
    run_json = synced_installation.run_json
    messages = [create_spam(Subject="=?utf-8?q?Khuy=E1=BA=BFn_m=C3=A3i?="), create_spam()]
    _, false_positive, false_negative, _ = imap_user.append_messages(
        messages + create_many(create_ham, 2)
    )
    synced_installation.sync_accounts()
    assert len(run_json("log", "--verdict", "spam", "--since", "1h", "--account", "home")) == 2
    assert [entry["subject"] for entry in run_json("log", "khuyen")] == ["Khuyến mãi"]
    assert run_json("log", "--until", "2020-01-01") == run_json("log", "%") == []
    imap_user.move_message(false_positive, "INBOX")
    imap_user.move_message(false_negative, "Junk")
    synced_installation.sync_accounts()
    assert run_json("status")[0]["lately"] == {"days": 7, "caught": 2, "missed": 1, "rescued": 1}
    imap_user.move_message(false_positive, "Junk")
    imap_user.move_message(false_negative, "INBOX")
    synced_installation.sync_accounts()
    assert run_json("status")[0]["lately"] == {"days": 7, "caught": 2, "missed": 0, "rescued": 0}


def test_forget_all_leaves_no_trace(synced_installation, imap_user):
    def find_files_with_text():
        pattern, paths = rb"Unmistakable|sender\.example", synced_installation.directory.iterdir()
        return [path for path in paths if re.search(pattern, path.read_bytes())]

    imap_user.append_messages(create_many(create_spam, 3), "Junk")
    imap_user.append_message(create_spam(Subject="Unmistakable"))
    synced_installation.sync_accounts().run_command("forget", "--all", status=2)
    assert synced_installation.run_json("tokens")
    assert find_files_with_text()
    synced_installation.run_command("forget", "--all", "--yes")
    assert synced_installation.count_examples() == (0, 0)
    assert synced_installation.run_json("log") == synced_installation.run_json("tokens") == []
    assert not find_files_with_text()


def test_history_expires(synced_installation, imap_user, shift_clock):
    imap_user.append_message(create_spam())
    assert synced_installation.update_settings(history_days=2).sync_accounts().run_json("log")
    shift_clock(3 * DAY)
    assert not synced_installation.sync_accounts().run_json("log")


def test_control_characters_in_headers_are_sanitized(synced_installation, imap_user):
    subject = "=?utf-8?q?=1B[2J=0Ahome:_forged=E2=80=AE=C2=9B?="
    imap_user.append_message(create_spam(Subject=subject, From="\x1b]0;x\x07 <a@b.test>"))
    assert "forged" not in synced_installation.run_command("run", "--once").stderr
    short_id = synced_installation.run_json("log")[0]["id"]
    for command in (["log"], ["digest"], ["explain", short_id]):
        output = synced_installation.run_command(*command).stdout
        assert "forged" in output
        assert output.replace("\n", "").isprintable()
        assert not re.search("(?m)^home: forged", output)


def test_digest_follows_the_first_move_by_a_week_and_is_never_labeled(
    synced_installation, imap_user, shift_clock
):
    imap_user.append_message(create_spam(Subject="Go to http://bad.test/x or www.bad.test"))
    imap_user.append_message(create_borderline_spam())
    synced_installation.sync_accounts()
    for days, expected_count in ((6, 0), (1.1, 1), (1, 1), (14, 1)):
        shift_clock(days * DAY)
        synced_installation.sync_accounts()
        assert len(list_digests(imap_user)) == expected_count
    text = list_digests(imap_user)[0].get_content()
    assert not re.search(r"://|www\.|\w@\w|bad\.test", text)
    spam_id, borderline_id = (entry["id"] for entry in synced_installation.run_json("log"))
    assert re.findall(r"(?m)^\w{8}(?=  )", text) == [borderline_id, spam_id]
    digest = imap_user.list_messages("INBOX")[0].raw
    for mailbox in ("Archive", "Junk"):
        imap_user.move_message(digest, mailbox)
        synced_installation.sync_accounts()
    assert synced_installation.count_examples() == (0, 0)
    assert len(synced_installation.run_json("log")) == 2


@pytest.mark.parametrize(
    ("frequency", "mode", "expected_count"),
    [("daily", "move", 1), ("off", "move", 0), ("daily", "watch", 0)],
)
def test_digest_obeys_its_setting(
    synced_installation, imap_user, shift_clock, frequency, mode, expected_count
):
    imap_user.append_message(create_spam())
    synced_installation.sync_accounts().update_account(mode=mode).update_settings(digest=frequency)
    shift_clock(1.1 * DAY if frequency == "daily" else 9 * DAY)
    synced_installation.sync_accounts()
    assert len(list_digests(imap_user)) == expected_count


def test_crash_after_upload_gives_no_second_digest(
    synced_installation, imap_user, shift_clock, monkeypatch
):
    imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    shift_clock(8 * DAY)
    upload_digest = ImapClient.upload_digest
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ImapClient, "upload_digest", lambda *args: upload_digest(*args) or 1 / 0)
        synced_installation.sync_accounts()
    synced_installation.sync_accounts().sync_accounts()
    assert len(list_digests(imap_user)) == 1
