"""The daemon as a process, and under failures of the machine."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.support.dovecot import PASSWORD, UIDPLUS_ONLY, Dovecot
from tests.support.imap_user import ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_ham, create_many, create_spam
from tests.support.samples import INITIAL_EXAMPLE_COUNTS, TRAINING_HAM, TRAINING_SPAM


def wait_until_in_junk(user, raw, timeout_seconds=30):
    wait_until(lambda: user.find_mailboxes(raw) == ["Junk"], timeout_seconds)


def list_raw_messages(user, mailbox):
    return sorted(message.raw for message in user.list_messages(mailbox))


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_idle_triggers_a_sync_and_log_has_no_subject_or_secret(
    stub_installation, imap_user_per_server, stop_signal
):
    user = imap_user_per_server
    with stub_installation.add_account(user).sync_accounts().run_daemon(stop_signal):
        for _ in range(2):
            wait_until_in_junk(user, user.append_message(create_spam(Subject="Unmistakable")))
    log = stub_installation.read_log()
    assert log.count(" moved (spam, ") == 2
    assert "Unmistakable" not in log
    assert user.server.password not in log


def test_daemon_trains_fits_and_filters_unattended(empty_installation, imap_user, samples):
    imap_user.append_messages(TRAINING_SPAM, "Junk")
    imap_user.append_messages(TRAINING_HAM, "Archive")
    with empty_installation.add_account(imap_user).run_daemon():
        wait_until(lambda: "initial sync" in empty_installation.read_log())
        wait_until_in_junk(imap_user, imap_user.append_message(samples.create_spam()))
        imap_user.append_messages([samples.create_ham(i) for i in range(8)], flags=["\\Flagged"])
        wait_until(lambda: empty_installation.read_log().count("Refitted") == 2)
    assert {path.stat().st_mode & 0o077 for path in empty_installation.directory.glob("[jm]*")} == {
        0
    }


def test_daemon_imports_neither_scikit_learn_nor_the_dashboard(
    trained_installation, imap_user, samples
):
    trained_installation.add_account(imap_user).sync_accounts()
    imap_user.append_message(samples.create_spam())
    trained_installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = trained_installation.run_command("run", "--once").stderr
    assert " numpy" in imports
    assert not [
        name for name in ("sklearn", "scipy", "flask", "matplotlib") if f" {name}" in imports
    ]


@pytest.mark.parametrize("command", ["status", "log", "digest"])
def test_reports_start_without_numpy(trained_installation, command):
    trained_installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = trained_installation.run_command(command).stderr
    assert " sqlite3" in imports
    assert " numpy" not in imports


def test_second_daemon_exits_and_commands_work_meanwhile(synced_installation, imap_user):
    with synced_installation.run_daemon():
        assert "already running" in synced_installation.run_command("run", status=1).stderr
        assert synced_installation.run_json("status")[0]["running"]
        wait_until_in_junk(imap_user, restored := imap_user.append_message(create_spam()))
        synced_installation.run_command("undo", "--yes")
        wait_until_in_junk(imap_user, imap_user.append_message(create_spam()))
        assert imap_user.find_mailboxes(restored) == ["INBOX"]
    assert not synced_installation.run_json("status")[0]["running"]


@pytest.mark.usefixtures("dovecot_factory")
def test_daemon_reconnects_after_a_server_restart(stub_installation):
    with Dovecot() as server:
        user = ImapUser(server)
        with stub_installation.add_account(user).sync_accounts().run_daemon():
            server.stop()
            wait_until(lambda: "Cannot connect" in stub_installation.read_log())
            server.start()
            user.connect()
            wait_until_in_junk(user, user.append_message(create_spam()))


def test_unresponsive_server_is_detected_while_other_accounts_continue(
    stub_installation, imap_user, proxy
):
    other_user = ImapUser(imap_user.server)
    stub_installation.add_account(imap_user, proxy, poll_seconds=1).add_account(other_user)
    with stub_installation.sync_accounts().run_daemon():
        wait_until(lambda: proxy.find_commands("^IDLE"))
        time.sleep(0.1)
        proxy.discard_traffic()
        delayed = imap_user.append_message(create_spam())
        wait_until_in_junk(other_user, other_user.append_message(create_spam()))
        assert imap_user.find_mailboxes(delayed) == ["INBOX"]
        wait_until_in_junk(imap_user, delayed, 90)


def test_failing_account_blocks_no_other(stub_installation, imap_user, closed_port):
    stub_installation.add_account(ImapUser(imap_user.server), port=closed_port).add_account(
        imap_user
    )
    stub_installation.run_command("run", "--once", status=1)
    spam = imap_user.append_message(create_spam())
    assert "home: Cannot connect" in stub_installation.run_command("run", "--once", status=1).stderr
    assert imap_user.find_mailboxes(spam) == ["Junk"]
    assert (
        "Cannot connect"
        in stub_installation.run_json("status", status=1)[0]["accounts"][0]["fault"]
    )


def test_wrong_password_is_tried_once_and_a_new_one_is_used(synced_installation, imap_user, proxy):
    password_file = synced_installation.directory / "secret"
    password_file.write_text("not-the-password")
    proxy.commands.clear()
    with synced_installation.update_account(poll_seconds=0.2).run_daemon():
        wait_until(lambda: "rejected the login" in synced_installation.read_log())
        time.sleep(2.5)
        assert len(proxy.find_commands("^AUTHENTICATE")) == 1
        password_file.write_text(PASSWORD, "utf-8")
        wait_until_in_junk(imap_user, imap_user.append_message(create_spam()))
    assert "not-the-password" not in synced_installation.read_log()


def test_invalid_config_stops_start_up(synced_installation, imap_user, proxy):
    spam, command_count = imap_user.append_message(create_spam()), len(proxy.commands)
    synced_installation.update_account(junk_foldr="Junk", poll_seconds="often")
    error = synced_installation.run_command("run", "--once", status=2).stderr
    assert f"{synced_installation.paths.config_file}: account 'home', junk_foldr" in error
    assert "Did you mean junk_folder?" in error
    assert "poll_seconds: it must be a number" in error
    assert (imap_user.find_mailboxes(spam), len(proxy.commands)) == (["INBOX"], command_count)


def test_valid_config_change_is_reloaded_and_invalid_one_is_ignored(synced_installation, imap_user):
    with synced_installation.run_daemon():
        synced_installation.update_settings(block=["sender.example"])
        wait_until(lambda: "Reloaded the config" in synced_installation.read_log())
        synced_installation.update_settings(block=[], cuation="bold")
        wait_until(lambda: "previous one stays in use" in synced_installation.read_log())
        wait_until_in_junk(imap_user, imap_user.append_message(create_ham()))


def test_full_disk_loses_nothing_and_the_next_run_recovers(synced_installation, imap_user):
    messages = imap_user.append_messages(create_many(create_spam, 100))
    result = subprocess.run(
        [*synced_installation.command, "run", "--once"],
        env=synced_installation.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)),
    )
    assert result.returncode == 1
    assert "space" in result.stderr
    assert "Traceback" not in result.stderr
    synced_installation.sync_accounts()
    assert list_raw_messages(imap_user, "Junk") == sorted(messages)


def test_sigkill_at_random_times_and_during_a_fit_loses_nothing(
    empty_installation, dovecot_factory, samples
):
    user, generator = ImapUser(dovecot_factory(UIDPLUS_ONLY)), random.Random(0)
    user.append_messages(TRAINING_SPAM, "Junk")
    user.append_messages(TRAINING_HAM, "Archive")
    installation = empty_installation.add_account(user)

    def kill_daemon(daemon):
        os.killpg(daemon.pid, signal.SIGKILL)  # its own process group, which includes the fit
        daemon.wait()

    daemon = installation.start_daemon()
    wait_until(lambda: list(installation.directory.glob("model-*.lock")))
    kill_daemon(daemon)
    spam, ham = [], []
    for _ in range(8):
        spam += user.append_messages([samples.create_spam(index) for index in range(40)])
        ham += user.append_messages([samples.create_ham(index) for index in range(10)])
        start_count = installation.read_log().count("watching")
        daemon = installation.start_daemon()
        wait_until(lambda count=start_count: installation.read_log().count("watching") > count)
        time.sleep(generator.uniform(0, 0.15) * generator.choice([1, 1, 10]))
        kill_daemon(daemon)
    installation.run_command("run", "--once")
    assert list_raw_messages(user, "INBOX") == sorted(ham)
    assert list_raw_messages(user, "Junk") == sorted(spam + TRAINING_SPAM)
    assert installation.count_examples() == INITIAL_EXAMPLE_COUNTS
