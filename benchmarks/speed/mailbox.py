import json
import sys
import time
from pathlib import Path

import psutil
from more_itertools import interleave

from benchmarks.corpus import create_copy, normalize_for_imap
from benchmarks.speed.harness import measure_command, measure_process, print_result
from junkward.storage.history import HistoryQuery, HistoryRepository
from tests.support.dovecot import WITHOUT_CONDSTORE, Dovecot, find_free_port
from tests.support.imap_user import DELETED, SEEN, ImapUser
from tests.support.installation import wait_until
from tests.support.messages import add_attachment
from tests.support.proxy import Proxy


def _create_synced_installation(workspace, user, proxy=None):
    return workspace.create_installation(is_trained=True).add_account(user, proxy).sync_accounts()


def measure_backlog(workspace):
    with Dovecot() as server:
        for count in (600, 6000):
            messages = workspace.messages[-count:]
            raws = [normalize_for_imap(create_copy(raw, 1)) for raw, _ in messages]
            spam_uids = [uid for uid, (_, is_spam) in enumerate(messages, 1) if is_spam]
            floor = _measure_floor(workspace, server, raws, spam_uids)
            installation = _create_synced_installation(workspace, user := ImapUser(server))
            user.append_messages(raws)
            own = measure_command(installation, "run", "--once")
            print_result(
                f"run --once, {len(raws):,} waiting, TLS",
                f"{own}; floor {floor}; {own.seconds / floor.seconds:.2f}× its time",
            )
        for command in ("log --json", "status", "digest", "undo --since 1h --yes"):
            arguments = command.split()
            print_result(f"{arguments[0]} after that", measure_command(installation, *arguments))
        _measure_over_network(workspace, server, raws)
        (user := ImapUser(server)).append_messages(raws)
        print_result(
            f"sweep --yes, {len(raws):,} in the Inbox",
            measure_command(_create_synced_installation(workspace, user), "sweep", "--yes"),
        )


def measure_large_backlog(workspace):
    with Dovecot() as server:
        installation = _create_synced_installation(workspace, user := ImapUser(server))
        user.append_messages(workspace.generate_messages(100_000, first_copy=1))
        print_result("run --once, 100,000 waiting", measure_command(installation, "run", "--once"))
        with installation.open_application() as application:
            assert HistoryRepository(application.database).count_entries(HistoryQuery()) == 100_000


def _measure_floor(workspace, server, raws, spam_uids):
    (user := ImapUser(server)).append_messages(raws)
    job = {"port": server.port, "ca_file": str(server.ca_file), "spam": spam_uids}
    job |= {"user": user.name, "password": server.password}
    (job_path := workspace.directory / "job.json").write_text(json.dumps(job))
    return measure_process([sys.executable, Path(__file__).with_name("floor.py"), job_path])


def _measure_over_network(workspace, server, raws):
    proxy, user = Proxy(server, round_trip_seconds=0.05), ImapUser(server)
    installation = _create_synced_installation(workspace, user, proxy)
    user.append_messages(raws)
    proxy.commands.clear()
    measurement = measure_command(installation, "run", "--once")
    command_count = len(proxy.commands)
    print_result(
        "the same with 50 ms per round trip",
        f"{measurement}; {command_count} commands, one per {len(raws) // command_count} messages",
    )
    template = b"Subject: %d\r\nMessage-ID: <%d@x>\r\n\r\nhi"
    user.append_messages([add_attachment(template % (i, i), 5 << 20) for i in range(10)])
    proxy.byte_count = 0
    installation.run_command("run", "--once")
    print_result(
        "ten messages with 5 MB attachments", f"{proxy.byte_count / 1000:.0f} kB transferred"
    )


def measure_idle_daemon(workspace):
    with Dovecot() as server:
        megabytes = {}
        for account_count in (1, 20):
            installation = workspace.create_installation(is_trained=True)
            installation.update_settings(dashboard=True, dashboard_port=find_free_port())
            users = [ImapUser(server) for _ in range(account_count)]
            for user in users:
                installation.add_account(user)
            with installation.sync_accounts().run_daemon() as daemon:
                for user in users:
                    user.append_messages(workspace.generate_messages(5, first_copy=1))
                time.sleep(3)
                process, duration = psutil.Process(daemon.pid), 40 if account_count == 1 else 1
                cpu_start = _read_cpu_seconds(process)
                time.sleep(duration)
                cpu_fraction = (_read_cpu_seconds(process) - cpu_start) / duration
                megabytes[account_count] = process.memory_info().rss / 2**20
                connection_count = len(process.net_connections("tcp"))
            if account_count == 1:
                name = f"at rest, dashboard on, {sum(installation.count_examples()):,} examples"
                print_result(name, f"{megabytes[1]:.0f} MB, {cpu_fraction:.3%} CPU")
        increment = (megabytes[20] - megabytes[1]) / 19
        print_result(
            "20 accounts", f"{increment:.2f} MB more for each; {connection_count} connections"
        )


def _read_cpu_seconds(process):
    """Sum the threads' scheduler statistics: the process's own counter has 10 ms resolution."""
    paths = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in paths) / 1e9


def measure_large_account(workspace):
    """Measure 100,000 messages in 50 mailboxes, 40,000 of them in the Inbox, with UID gaps."""
    for capabilities, name in (("", "with CONDSTORE"), (WITHOUT_CONDSTORE, "no CONDSTORE")):
        with Dovecot(capabilities) as server:
            _measure_initial_sync_and_poll(workspace, server, name)


def _measure_initial_sync_and_poll(workspace, server, name):
    user, proxy = ImapUser(server), Proxy(server, tls=True)
    _populate_account(workspace, user)
    installation = workspace.create_installation().add_account(
        user, proxy, security="tls", ca_file=str(server.ca_file), poll_seconds=5
    )
    start = time.perf_counter()
    with installation.run_daemon() as daemon:
        wait_until(lambda: "initial sync" in installation.read_log(), 120)
        for raw in workspace.generate_messages(5, is_spam=True, first_copy=99):
            user.append_message(raw)
        wait_until(lambda: " moved (spam" in installation.read_log(), 120)
        duration = time.perf_counter() - start
        wait_until(lambda: "junkward sweep" in installation.read_log(), 120)
        print_result(
            f"initial sync, 100,000 messages, {name}",
            f"filtering after {duration:.1f} s; {proxy.byte_count / 1e6:.0f} MB downloaded",
        )
        time.sleep(6)
        poll_count = len(proxy.find_commands("^LIST"))
        wait_until(lambda: len(proxy.find_commands("^LIST")) > poll_count)
        time.sleep(2.5)
        proxy.byte_count, proxy.commands = 0, []
        time.sleep(5)
        assert len(proxy.find_commands("^LIST")) == 1
        megabytes = psutil.Process(daemon.pid).memory_info().rss / 2**20
        print_result(
            f"a poll with nothing new, {name}",
            f"{proxy.byte_count / 1000:.1f} kB; {len(proxy.find_commands('BODY'))} fetched; "
            f"{megabytes:.0f} MB",
        )


def _populate_account(workspace, user):
    def create_placeholders(prefix, count):
        template = b"Message-ID: <%s.%d@x>\r\nSubject: old\r\n\r\nold\r\n"
        return [template % (prefix.encode(), index) for index in range(count)]

    # Only the newest mail of each mailbox is fetched, so only that needs to be real.
    ham = iter(workspace.generate_messages(20_000, is_spam=False, first_copy=1))
    sizes = {"INBOX": (40_000, 4000)} | {f"Filed{index}": (1300, 200) for index in range(45)}
    for mailbox, (total_count, real_count) in sizes.items():
        if mailbox != "INBOX":
            user.imap.create_folder(mailbox)
        raws = create_placeholders(mailbox, total_count - real_count)
        user.append_messages(raws + [next(ham) for _ in range(real_count)], mailbox, [SEEN])
    spam = workspace.generate_messages(1500, is_spam=True)
    user.append_messages(list(interleave(spam, create_placeholders("gap", 1500))), "Junk")
    user.imap.select_folder("Junk")
    user.imap.add_flags(list(range(2, 3001, 2)), [DELETED], silent=True)
    user.imap.expunge()
