"""Whatever stops the filtering, `status` exits 1, and a digest tells a user who never runs it."""

import os
import resource
import signal
import subprocess
import time
from datetime import timedelta

import pytest
import time_machine

from junkward.cli.main import main
from junkward.daemon.single_run import sync_all_accounts
from junkward.util.durations import DAY, HOUR
from junkward.util.locks import acquire_daemon_lock
from tests.support.messages import create_ham, create_many, create_spam, get_header


def sync_and_collect_errors(installation):
    with installation.open_application() as application:
        return sync_all_accounts(application, lambda _: None)


def list_alerts(user):
    messages = (item.raw for item in user.list_messages("INBOX"))
    return [raw for raw in messages if get_header(raw, "Subject").startswith("junkward:")]


def test_running_daemon_without_a_recent_sync_is_an_error(stub_installation, imap_user):
    with time_machine.travel(time.time() - 3 * DAY):
        stub_installation.add_account(imap_user).sync_accounts()
    with acquire_daemon_lock(stub_installation.directory):
        assert (
            "no mail is filtered (last sync 3 days ago)"
            in stub_installation.run_command("status", status=1).stdout
        )


def test_account_that_has_never_synced_becomes_an_error(stub_installation, imap_user):
    stub_installation.add_account(imap_user).run_command("status")
    os.utime(stub_installation.paths.config_file, (0, time.time() - DAY))
    assert "not running" in stub_installation.run_command("status", status=1).stdout


def test_error_is_reported_although_the_store_cannot_record_it(synced_installation, imap_user):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    imap_user.append_message(create_spam())
    command, environment = synced_installation.command, synced_installation.environment
    result = subprocess.run(
        [*command, "run", "--once"],
        env=environment,
        preexec_fn=limit_file_size,
        capture_output=True,
    )
    assert result.returncode == 1
    assert "space" in synced_installation.run_command("status", status=1).stdout
    synced_installation.sync_accounts().run_command("status")


def test_mail_that_is_always_days_old_is_an_error(synced_installation, imap_user):
    for _ in range(5):
        imap_user.append_messages([create_ham(), create_spam()], age=timedelta(days=5))
        synced_installation.sync_accounts()
    assert "Check the clocks" in synced_installation.run_command("status", status=1).stdout


@pytest.mark.parametrize("pattern", [b"UID (MOVE|COPY)", b'(STATUS|EXAMINE) "Junk"', b"UID FETCH"])
def test_digest_reports_a_day_of_failure_once(
    synced_installation, imap_user, proxy, shift_clock, pattern
):
    spam = imap_user.append_message(create_spam())
    proxy.reject_commands(pattern, b"TAG NO Backend error 57")
    for seconds, expected_count in ((0, 0), (20 * HOUR, 0), (5 * HOUR, 1), (5 * HOUR, 1)):
        shift_clock(seconds)
        sync_and_collect_errors(synced_installation)
        assert len(list_alerts(imap_user)) == expected_count
    assert get_header(list_alerts(imap_user)[0], "Subject") == "junkward: spam filtering is failing"
    proxy.accept_commands()
    assert not sync_and_collect_errors(synced_installation)
    assert imap_user.find_mailboxes(spam) == ["Junk"]
    assert len(synced_installation.run_json("log")) == 1


@pytest.mark.parametrize("settings", [{"mode": "watch"}, {}], ids=["watch", "digest_off"])
def test_no_alert_is_uploaded_where_uploads_are_disabled(
    synced_installation, imap_user, proxy, shift_clock, settings
):
    synced_installation.update_account(**settings).update_settings(
        digest="weekly" if settings else "off"
    )
    proxy.reject_commands(b'(STATUS|EXAMINE) "Junk"', b"TAG NO Backend error")
    for _ in range(2):
        assert sync_and_collect_errors(synced_installation)
        shift_clock(2 * DAY)
    assert not list_alerts(imap_user)


def test_digest_reports_a_store_that_cannot_be_opened(synced_installation, imap_user):
    (synced_installation.directory / "junkward.db").write_bytes(b"damaged" * 1000)
    arguments = ["--home", str(synced_installation.directory), "run", "--once"]
    with pytest.MonkeyPatch.context() as patcher:
        patcher.setenv("JUNKWARD_HOME", "")
        patcher.setattr("junkward.cli.output.configure_logging", lambda *_: None)
        for seconds in (0, 25 * HOUR):
            with time_machine.travel(time.time() + seconds):
                assert main(arguments) == 1
    (alert,) = list_alerts(imap_user)
    assert b"damaged" in alert


def test_digest_reports_a_lack_of_ham(empty_installation, imap_user, shift_clock):
    empty_installation.add_account(imap_user).sync_accounts()
    shift_clock(25 * HOUR)
    empty_installation.sync_accounts()
    (alert,) = list_alerts(imap_user)
    assert b"Ham examples are lacking" in alert


def test_digest_reports_a_hold_at_once(synced_installation, imap_user):
    imap_user.append_messages(create_many(create_ham, 60), "Archive")
    synced_installation.sync_accounts()
    imap_user.move_all_messages("Archive", "Junk")
    synced_installation.sync_accounts()
    (alert,) = list_alerts(imap_user)
    assert b"60 ham messages went to Junk" in alert
    assert synced_installation.sync_accounts().count_examples() == (0, 60)
    assert list_alerts(imap_user) == [alert]
