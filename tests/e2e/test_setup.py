"""`setup`, `doctor` and `service`. The host is always given, so nothing is looked up outside."""

import plistlib
import shutil
import subprocess
from xml.etree import ElementTree

import pexpect
import pytest

from junkward.cli.parser import build_parser
from junkward.cli.wizard.account_builder import AccountBuilder
from junkward.cli.wizard.credentials import configure_login
from junkward.config.settings import Settings
from junkward.services.autostart import Launchd, TaskScheduler
from junkward.util.errors import UsageError
from tests.support.dovecot import PASSWORD
from tests.support.installation import wait_until
from tests.support.samples import TRAINING_HAM, TRAINING_SPAM


@pytest.fixture
def new_installation(empty_installation, imap_user, tmp_path):
    """An empty installation with a keyring, and a systemctl that only records its calls."""
    imap_user.name += "@example.org"
    imap_user.connect()
    for spam, ham in zip(TRAINING_SPAM, TRAINING_HAM, strict=False):
        imap_user.append_message(spam, "Junk")
        imap_user.append_message(ham, "Archive")
    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
    (tmp_path / "systemctl").chmod(0o755)
    empty_installation.environment |= {
        "PYTHON_KEYRING_BACKEND": "tests.support.file_keyring.FileKeyring",
        "TEST_KEYRING": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path),
        "PATH": f"{tmp_path}:{empty_installation.environment['PATH']}",
    }
    return empty_installation


def run_interactively(installation, arguments, *exchanges):
    terminal = pexpect.spawn(
        installation.command[0],
        [*installation.command[1:], *map(str, arguments)],
        env=installation.environment,
        encoding="utf-8",
        dimensions=(40, 120),
    )
    for expected, answer in exchanges:
        terminal.expect_exact(expected)
        if answer is not None:
            terminal.sendline(answer)
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def get_server_flags(imap_user):
    return [
        "--host",
        "127.0.0.1",
        "--port",
        imap_user.server.port,
        "--ca-file",
        imap_user.server.ca_file,
    ]


def test_invalid_answer_is_explained_and_prompted_again(
    new_installation, imap_user, samples, tmp_path, closed_port
):
    run_interactively(
        new_installation,
        ["setup", "--host", "127.0.0.1", "--port", closed_port],
        ("Your mail address", "me"),
        ("Type it in full", None),
        ("Your mail address", imap_user.name),
        ("Cannot connect", None),
        ("IMAP server", "not a host!"),
        ("as in imap.example.org", None),
        ("IMAP server", f"localhost:{imap_user.server.starttls_port}"),
        ("is not trusted", None),
        ("certificate file", "/nowhere.pem"),
        ("does not exist", None),
        ("certificate file", __file__),
        ("contains no certificate", None),
        ("certificate file", str(imap_user.server.ca_file)),
        (f"Password for {imap_user.name} at localhost", "wrong"),
        ("Check the user name and password", None),
        ("Password for", PASSWORD),
        ("Training on your mail", None),
        ("it would have caught", None),
        ("only watch", "perhaps"),
        ("Type move or watch", None),
        ("only watch", ""),
        ("dashboard for your browser", "y"),
        ("at every login", "y"),
        ("All set", None),
    )
    assert new_installation.run_json("status")[0]["settings"]["dashboard"]
    spam_message = imap_user.append_message(samples.create_spam())
    new_installation.run_command("run", "--once")
    assert imap_user.find_mailboxes(spam_message) == ["Junk"]
    assert "--user enable junkward.service" in (tmp_path / "calls").read_text()
    assert not [
        path
        for path in new_installation.directory.iterdir()
        if PASSWORD.encode() in path.read_bytes()
    ]


def test_without_a_keyring_the_password_goes_to_a_private_file(new_installation, imap_user):
    new_installation.environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    flags = [
        "setup",
        "--address",
        imap_user.name,
        *get_server_flags(imap_user),
        "--mode",
        "watch",
        "--no-service",
    ]
    assert (
        "--password-file"
        in new_installation.run_command(*flags, "--password-stdin", input=PASSWORD, status=2).stderr
    )
    run_interactively(
        new_installation,
        flags,
        ("no keyring", None),
        ("A command", "hunter2"),
        ("not a command", None),
        ("A command", ""),
        ("Password for", PASSWORD),
    )
    assert next(new_installation.directory.glob("password-*")).stat().st_mode & 0o077 == 0
    new_installation.run_command("doctor")


def test_setup_works_from_flags_and_preserves_config_edits(new_installation, imap_user, samples):
    flags = ["setup", "--address", imap_user.name, *get_server_flags(imap_user), "--password-stdin"]
    assert (
        "rejected the login"
        in new_installation.run_command(*flags, input="wrong\n", status=1).stderr
    )
    assert not new_installation.paths.config_file.exists()
    new_installation.run_command(*flags, input=f"{PASSWORD}\n")
    edited_config = new_installation.paths.config_file.read_text().replace(
        'mode = "move"', 'poll_seconds = 77 # mine\nmode = "flag"'
    )
    new_installation.paths.config_file.write_text(edited_config)
    new_installation.run_command("setup", "--address", imap_user.name)
    assert new_installation.paths.config_file.read_text() == edited_config
    with new_installation.run_daemon():
        spam_message = imap_user.append_message(samples.create_spam())
        wait_until(lambda: "$Junk" in imap_user.get_flags(spam_message))


def test_setup_on_a_tls_port_removes_starttls(new_installation, imap_user):
    flags = ["setup", "--address", imap_user.name, *get_server_flags(imap_user), "--password-stdin"]
    new_installation.run_command(*flags, "--port", imap_user.server.starttls_port, input=PASSWORD)
    assert "starttls" in new_installation.paths.config_file.read_text()
    new_installation.run_command(*flags, input=PASSWORD)
    new_installation.run_command("doctor")


def test_service_that_failed_to_start_is_not_reported_as_running(
    new_installation, imap_user, tmp_path
):
    (tmp_path / "systemctl").write_text("#!/bin/sh\nexit 1\n")
    with new_installation.add_account(imap_user).run_daemon():
        new_installation.run_command("service", "install", status=1)
        assert "not running" in new_installation.run_command("service", "status", status=1).stdout


def test_first_run_without_a_terminal_prints_a_sample_config(empty_installation):
    error = empty_installation.run_command(status=2).stderr
    assert str(empty_installation.paths.config_file) in error
    assert "[[account]]" in error


@pytest.mark.parametrize(
    ("settings", "check", "remediation"),
    [
        ({"security": "tls"}, "home: TLS", "match the server"),
        ({"password_file": "missing"}, "home: secret", "junkward setup"),
        ({"password_file": "config.toml"}, "home: sign-in", "Check the user name and password"),
        ({"junk_folder": "Spma"}, "home: folders", "one of: Archive, INBOX, Junk"),
    ],
)
def test_doctor_names_the_remediation(synced_installation, settings, check, remediation):
    findings = synced_installation.update_account(**settings).run_json("doctor", status=1)
    (finding,) = [item for item in findings if item["state"] == "fault"]
    assert finding["check"] == check
    assert remediation in finding["detail"]


def test_systemd_unit_is_valid_and_uninstalls(new_installation, imap_user, tmp_path, skip_or_fail):
    if not shutil.which("systemd-analyze"):
        skip_or_fail("systemd is not installed")
    special_directory = tmp_path / 'a "100%" $home'
    new_installation.add_account(imap_user).directory.rename(special_directory)
    new_installation.run_command("--home", special_directory, "service", "install")
    unit = tmp_path / "systemd/user/junkward.service"
    verification = subprocess.run(
        ["systemd-analyze", "verify", unit], capture_output=True, text=True
    )
    assert (verification.returncode, "junkward" in verification.stderr) == (0, False)
    assert r'a \"100%%\" $$home" "run"' in unit.read_text()
    assert "not running" in new_installation.run_command("service", "status", status=1).stdout
    new_installation.run_command("service", "uninstall")
    assert not unit.exists()


def test_launchd_and_windows_definitions_start_the_daemon(empty_installation):
    agent = plistlib.loads(Launchd(empty_installation.paths).build_definition())
    assert agent["RunAtLoad"]
    assert agent["ProgramArguments"][-3:] == [
        "run",
        "--log-file",
        str(empty_installation.directory / "junkward.log"),
    ]
    task = ElementTree.fromstring(TaskScheduler(empty_installation.paths).build_definition())
    assert task.find(".//{*}LogonTrigger") is not None
    assert task.findtext(".//{*}Repetition/{*}Interval") == "PT5M"
    assert "-m junkward" in task.findtext(".//{*}Arguments")


def test_launchd_bootstrap_is_retried_while_the_old_service_stops(
    empty_installation, tmp_path, monkeypatch
):
    script = tmp_path / "launchctl"
    script.write_text(
        f'#!/bin/sh\necho "$1" >> {tmp_path}/calls\n[ $(wc -l < {tmp_path}/calls) = 3 ]'
    )
    script.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(Launchd, "executable", str(script))
    Launchd(empty_installation.paths).install()
    assert (tmp_path / "calls").read_text().split() == ["bootout", "bootstrap", "bootstrap"]


def test_start_up_error_reaches_the_log_file(empty_installation, tmp_path):
    empty_installation.paths.config_file.write_text("cauton = 1")
    empty_installation.run_command("run", "--log-file", tmp_path / "log", status=2)
    assert "cauton" in (tmp_path / "log").read_text()


def test_icloud_with_a_custom_domain_needs_the_icloud_name(empty_installation):
    options = build_parser().parse_args(["setup", "--address", "me@own.example", "--yes"])
    builder = AccountBuilder(options, empty_installation.paths, Settings())
    builder.values["host"] = "imap.mail.me.com"
    with pytest.raises(UsageError, match="--user with the name before @icloud"):
        configure_login(builder)
