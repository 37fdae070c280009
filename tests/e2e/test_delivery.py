"""`filter` and `serve`, with the real clients and the manual's recipes."""

import os
import shlex
import shutil
import smtplib
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from psutil import Process

from junkward.config.settings import ServerSettings
from junkward.delivery import connections
from junkward.delivery.listeners import is_listening
from junkward.delivery.server import SpamdServer
from tests.support.dovecot import Dovecot, find_free_port
from tests.support.imap_user import ImapUser
from tests.support.installation import Installation, wait_until
from tests.support.messages import create_ham, create_spam, get_header, write_messages
from tests.support.spamd import (
    open_connection,
    read_recipe,
    run_filter,
    run_server,
    send_bytes,
    send_request,
)


@pytest.fixture
def require_program(skip_or_fail):
    return lambda name: shutil.which(name) or skip_or_fail(f"{name} is not installed")


def test_filter_gives_the_decision_of_classify_with_or_without_a_server(
    trained_installation, samples, tmp_path
):
    allowed = samples.create_spam(1, From="a@allowed.example")
    messages = [samples.create_spam(), samples.create_ham(), allowed]
    trained_installation.update_settings(allow=["allowed.example"])
    results = trained_installation.run_json("classify", write_messages(tmp_path / "mail", messages))
    outputs = [run_filter(trained_installation, raw).stdout for raw in messages]
    assert [result["disposition"] for result in results] == ["junk", "keep", "keep"]
    assert [get_header(raw, "X-Spam-Flag") for raw in outputs] == ["YES", "NO", "NO"]
    assert all(map(bytes.endswith, outputs, messages))
    assert "ALLOW_LIST" in get_header(outputs[2], "X-Spam-Status")
    with run_server(trained_installation):
        trained_installation.environment["PYTHONPROFILEIMPORTTIME"] = "1"
        served = [run_filter(trained_installation, raw) for raw in messages]
    assert [result.stdout for result in served] == outputs
    assert b"numpy" not in served[0].stderr


@pytest.mark.parametrize(
    ("file_name", "content", "arguments", "expected_cause"),
    [
        ("model-shared.npz", None, [], b"No model"),
        ("junkward.db", b"damaged" * 1000, [], b"damaged"),
        ("config.toml", b"cauton = 1", [], b"cauton"),
        ("config.toml", b"", ["--account", "absent"], b"no account named"),
    ],
    ids=["model", "store", "config", "account"],
)
def test_filter_delivers_unmarked_after_an_error(
    trained_installation, samples, file_name, content, arguments, expected_cause
):
    path = trained_installation.directory / file_name
    path.unlink() if content is None else path.write_bytes(content)
    result = run_filter(trained_installation, raw := samples.create_spam(), *arguments)
    assert result.stdout == raw
    assert expected_cause in result.stderr


@pytest.mark.parametrize(("redirection", "expected"), [(">/dev/full", 75), ("2>/dev/full", 0)])
def test_filter_exits_0_exactly_if_it_copied_the_message(empty_installation, redirection, expected):
    command, raw = f"{shlex.join(empty_installation.command)} filter {redirection}", create_spam()
    result = subprocess.run(
        ["sh", "-c", command], env=empty_installation.environment, input=raw, capture_output=True
    )
    assert (result.returncode, result.stdout) == (expected, b"" if expected else raw)


def test_filter_streams_a_huge_message_in_bounded_memory(trained_installation, samples, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    source.write_bytes(samples.create_spam())
    os.truncate(source, 400 << 20)
    with source.open("rb") as stdin, target.open("wb") as stdout:
        command, environment = trained_installation.command, trained_installation.environment
        process = subprocess.Popen(
            [*command, "filter"], env=environment, stdin=stdin, stdout=stdout
        )
        with process:
            assert os.wait4(process.pid, 0)[2].ru_maxrss < 300 << 10
    with target.open("rb") as file:
        header_size = file.read(4096).index(source.open("rb").read(50))
    assert (header_size > 0, target.stat().st_size) == (True, header_size + (400 << 20))
    target.unlink()


def test_spamc_runs_each_command(trained_installation, samples, require_program):
    def run_spamc(raw, *arguments, status=0):
        command = [require_program("spamc"), "-x", "-U", socket_path, *arguments]
        result = subprocess.run(command, input=raw, capture_output=True)
        assert result.returncode == status
        return result.stdout

    socket_path = trained_installation.paths.socket_path
    spam, ham, missed = samples.create_spam(), samples.create_ham(), samples.create_false_negative()
    with run_server(trained_installation):
        assert socket_path.stat().st_mode & 0o777 == 0o600
        assert run_spamc(b"", "-K").startswith(b"SPAMD/1.5 0")
        assert float(run_spamc(spam, "-c", status=1).removesuffix(b"/5.0\n")) >= 5
        assert b"SIMILAR_TO_SPAM" in run_spamc(spam, "-y").split(b",")
        assert b"resembles a spam that you received" in run_spamc(spam, "-r")
        assert (b"not spam" in run_spamc(ham, "-R"), run_spamc(ham, "-r")) == (True, b"")
        assert run_spamc(spam) == run_filter(trained_installation, spam).stdout
        for raw in (spam, b"Subject: a\n\r\nfirst\n\nsecond\n"):
            assert run_spamc(raw, "--headers") == run_spamc(raw)
        assert run_spamc(ham).startswith(b"X-Spam-Status: No, score=")
        large = spam + b"padding line\r\n" * 700_000
        assert run_spamc(large, "-s", "20000000").endswith(large)
        assert send_bytes(socket_path, b"SKIP SPAMC/1.5\r\n\r\n") == b""
        exim_response = send_bytes(socket_path, b"REPORT SPAMC/1.2\r\n\r\n" + spam)
        assert exim_response.startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; ")
        run_spamc(missed, "-c")
        assert b"successfully" in run_spamc(missed, "-L", "spam")
        assert b"already" in run_spamc(missed, "-L", "spam")
        run_spamc(missed, "-c", status=1)
        assert b"successfully" in run_spamc(missed, "-L", "forget")
        assert trained_installation.get_label(missed) is None
    assert not socket_path.exists()


@pytest.mark.parametrize(("flags", "expected"), [([], b" 77 "), (["--allow-tell"], b"DidSet")])
def test_tcp_is_on_loopback_and_refuses_tell_by_default(stub_installation, flags, expected):
    with run_server(stub_installation, "--port", port := find_free_port(), *flags):
        tell = send_request(port, "TELL", raw := create_spam(), "Message-class: spam", "Set: local")
        assert expected in tell
        assert b"Spam: True" in send_request(port, "CHECK", raw)
        assert f"127.0.0.1:{port}" in (stub_installation.directory / "serve.log").read_text()
    assert bool(stub_installation.get_label(raw)) == bool(flags)


def test_user_selects_the_account(trained_installation, imap_user, samples):
    trained_installation.add_account(imap_user, own_model=True)
    with run_server(trained_installation):
        for user, is_spam in (
            ("home", False),
            ("me", False),
            ("me@example.org", False),
            ("x", True),
        ):
            arguments = ("CHECK", samples.create_spam(), f"User: {user}")
            response = send_request(trained_installation.paths.socket_path, *arguments)
            assert f"Spam: {is_spam}".encode() in response


def test_slow_clients_block_no_other_and_limits_give_errors(stub_installation, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 4)
    monkeypatch.setattr(connections, "IDLE_TIMEOUT_SECONDS", 3)
    path = stub_installation.paths.socket_path
    with stub_installation.open_application() as application, ExitStack() as stack:
        stack.enter_context(closing(SpamdServer(application, ServerSettings(), list)))
        slow = [stack.enter_context(open_connection(path)) for _ in range(3)]
        slow[0].sendall(b"CHECK SPAMC/1.5\r\nContent-length: 10\r\n\r\nabc")
        assert b"Spam: True" in send_request(path, "CHECK", create_spam())
        *_, excess = [stack.enter_context(open_connection(path)) for _ in range(2)]
        assert b" 75 " in excess.recv(200)
        assert all(b" 79 " in connection.recv(200) for connection in slow)


def test_second_process_starts_under_load_and_follows_the_config(trained_installation, samples):
    def is_spam(_):
        return b"Spam: True" in send_request(path, "CHECK", spam)

    def check_concurrently():
        return set(pool.map(is_spam, range(100)))

    path, spam = trained_installation.paths.socket_path, samples.create_spam(From="a@b.example")
    with run_server(trained_installation) as server, ThreadPoolExecutor(4) as pool:
        (worker,) = wait_until(
            lambda: check_concurrently() == {True} and Process(server.pid).children()
        )
        wait_until(lambda: check_concurrently() == {True} and worker.num_threads() > 2)
        trained_installation.update_settings(allow=["b.example"])
        wait_until(lambda: check_concurrently() == {False})
        workers = Process(server.pid).children()
    assert not any(item.is_running() for item in (worker, *workers))


def test_daemon_serves_once_its_port_is_free(synced_installation):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        port = other_program.getsockname()[1]
        with synced_installation.update_settings(serve=True, serve_port=port).run_daemon():
            wait_until(lambda: "Cannot listen" in synced_installation.read_log())
            assert "Cannot listen" in synced_installation.run_command("status", status=1).stdout
            other_program.close()
            wait_until(lambda: is_listening(synced_installation.paths.socket_path))
            assert b"Spam: True" in send_request(port, "CHECK", create_spam())
            synced_installation.run_command("status")


def test_forged_authentication_on_top_gains_nothing(trained_installation, samples):
    trained_installation.run_command("forget", "--all", "--yes")
    directory = write_messages(
        trained_installation.directory / "ham",
        [samples.create_ham(index, Authentication_Results=None) for index in range(20)],
    )
    trained_installation.run_command("train", "--ham", directory)
    raw = samples.create_spam(From="a@bank.example", Authentication_Results=None)
    forged = (
        b"Authentication-Results: mx.example.org; dmarc=pass header.from=bank.example\r\n" + raw
    )
    genuine_status, forged_status = (
        get_header(run_filter(trained_installation, item).stdout, "X-Spam-Status")
        for item in (raw, forged)
    )
    assert forged_status == genuine_status != "None"


def test_own_verdict_is_logged_but_no_example_on_any_machine(
    synced_installation, imap_user, tmp_path
):
    peer = Installation(tmp_path / "peer").add_account(imap_user).sync_accounts()
    marked = run_filter(synced_installation, create_spam()).stdout
    header_lines = marked[: marked.index(b"Authentication-Results")]
    forged = create_spam().replace(b"From:", header_lines + b"From:")
    imap_user.append_messages([marked, forged], "Junk")
    for installation in (synced_installation, peer):
        installation.sync_accounts()
        assert list(map(installation.get_label, (marked, forged))) == [None, "implicit spam"]
    (entry,) = synced_installation.run_json("log")
    assert (entry["action"], entry["reason"]) == ("moved", "delivery_filter")
    assert [item["id"] for item in synced_installation.run_json("digest")] == [entry["id"]]
    imap_user.move_message(marked, "INBOX")
    assert synced_installation.sync_accounts().get_label(marked) == "explicit ham"


def test_own_verdict_that_is_restored_before_a_sync_is_ham(synced_installation, imap_user):
    marked = run_filter(synced_installation, create_spam()).stdout
    imap_user.move_message(imap_user.append_message(marked, "Junk", ["$JunkwardMoved"]), "INBOX")
    assert synced_installation.sync_accounts().get_label(marked) == "explicit ham"


def test_renaming_junk_does_not_restore_an_own_verdict(synced_installation, imap_user):
    marked = run_filter(synced_installation, create_spam()).stdout
    imap_user.append_message(marked, "Junk", ["$JunkwardMoved"])
    imap_user.imap.rename_folder("Junk", "Old things")
    assert synced_installation.sync_accounts().get_label(marked) is None


def test_verdict_without_a_header_is_recognized_on_this_machine(synced_installation, imap_user):
    run_filter(synced_installation, spam := create_spam())
    imap_user.append_message(spam, "Junk")
    assert synced_installation.sync_accounts().get_label(spam) is None


def test_procmail_recipe(synced_installation, tmp_path, require_program):
    variables = {
        name: synced_installation.environment[name] for name in ("JUNKWARD_HOME", "PYTHONPATH")
    }
    variables |= {"MAILDIR": tmp_path, "DEFAULT": tmp_path / "Inbox", "SHELL": "/bin/sh"}
    recipe = read_recipe("procmail").replace("junkward", shlex.join(synced_installation.command))
    (tmp_path / "rc").write_text("".join(f"{k}={v}\n" for k, v in variables.items()) + recipe)
    messages = [create_spam(), create_ham(X_Spam_Flag="YES")]
    for raw in messages:
        raw = b"From a@b.example Mon Jan  4 10:00:00 2027\n" + raw.replace(b"\r\n", b"\n")
        subprocess.run([require_program("procmail"), "-m", tmp_path / "rc"], input=raw, check=True)
    raw = create_ham() + b"X-Spam-Flag: YES\r\n"  # procmail finds no end of a CRLF header
    subprocess.run(["procmail", "-m", tmp_path / "rc"], input=raw, check=True)
    (junk_path,) = (tmp_path / ".Junk/new").iterdir()
    assert get_header(junk_path.read_bytes(), "Subject") == get_header(messages[0], "Subject")
    assert (tmp_path / "Inbox").read_text().splitlines()[1] == "X-Spam-Flag: NO"


def test_sieve_recipe(stub_installation, require_program, skip_or_fail):
    if not all(Path("/usr/lib/dovecot", name).exists() for name in ("lmtp", "modules/sieve")):
        skip_or_fail("dovecot-lmtpd or dovecot-sieve is not installed")
    port, lmtp_port = find_free_port(), find_free_port()
    listener = f"inet_listener lmtp {{\nport = {lmtp_port}\n}}"
    server = Dovecot(extra=f"protocols = imap lmtp\nservice lmtp {{\n{listener}\n}}")
    with (server.root / "dovecot.conf").open("a") as config:
        config.write(read_recipe("dovecot").replace("/etc/dovecot", str(server.root)))
    (server.root / "junkward.sieve").write_text(read_recipe("sieve").replace("7830", str(port)))
    (server.root / "filters").mkdir()
    (server.root / "filters/spamc").symlink_to(require_program("spamc"))
    with server:
        stub_installation.add_account(user := ImapUser(server)).sync_accounts()
        with stub_installation.update_settings(serve=True, serve_port=port).run_daemon():
            wait_until(lambda: is_listening(stub_installation.paths.socket_path))
            with smtplib.LMTP("127.0.0.1", lmtp_port, local_hostname="localhost") as lmtp:
                for raw in (spam := create_spam(), create_ham()):
                    lmtp.sendmail("a@b.example", user.name, raw)
            wait_until(lambda: "filtered at delivery" in stub_installation.read_log())
        (junk,), (ham,) = map(user.list_messages, ("Junk", "INBOX"))
    assert junk.raw.endswith(spam)
    assert get_header(ham.raw, "X-Spam-Status").startswith("No")
    assert stub_installation.count_examples() == (0, 0)
