"""Run the daemon, `serve` and the dashboard through dropped connections and server restarts."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import requests

from benchmarks.corpus import create_argument_parser, load_imap_messages, select_class
from junkward.dashboard.tokens import TokenStore, format_url
from tests.support.dovecot import Dovecot, find_free_port
from tests.support.imap_user import SEEN, ImapUser
from tests.support.installation import Installation
from tests.support.proxy import Proxy

ACCOUNT_COUNT, INITIAL_MESSAGE_COUNT = 3, 3000
DISCONNECT_INTERVAL_SECONDS, RESTART_INTERVAL_SECONDS = 20, 120


def print_resource_usage(minute, daemon, installation):
    process = psutil.Process(daemon.pid)
    store_bytes = (installation.directory / "junkward.db").stat().st_size
    print(
        f"{minute:6.0f}{process.memory_info().rss / 2**20:11.1f}{process.num_threads():9}"
        f"{process.num_fds():13}{store_bytes / 2**20:10.1f}{sum(installation.count_examples()):10}",
        flush=True,
    )


def correct_one_message(user, is_spam_by_raw, generator):
    mailbox, target = generator.choice([("INBOX", "Junk"), ("Junk", "INBOX")])
    user.imap.select_folder(mailbox)
    for uid, data in user.imap.fetch(user.imap.search("ALL")[-5:], ["BODY.PEEK[]"]).items():
        if is_spam_by_raw[data[b"BODY[]"]] == (target == "Junk"):
            user.imap.move([uid], target)
            return


def use_servers(installation, url, raw, generator):
    command = ["spamc", "-c", "-x", "-U", installation.paths.socket_path]
    assert b"/5.0" in subprocess.run(command, input=raw[:400_000], capture_output=True).stdout
    requests.get(url + generator.choice(["", "history?q=the", "settings"])).raise_for_status()


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    options, generator = parser.parse_args(), random.Random(0)
    messages = load_imap_messages(options.corpus)
    is_spam_by_raw, arrivals = dict(messages), iter(messages[INITIAL_MESSAGE_COUNT:])
    expected = Counter()
    with Dovecot() as server, tempfile.TemporaryDirectory() as directory:
        installation, proxy = Installation(Path(directory)), Proxy(server)
        users = [ImapUser(server) for _ in range(ACCOUNT_COUNT)]
        for index, user in enumerate(users):
            installation.add_account(user, proxy, poll_seconds=10)
            for mailbox, is_spam in (("Junk", True), ("Archive", False)):
                raws = select_class(messages[index:INITIAL_MESSAGE_COUNT:ACCOUNT_COUNT], is_spam)
                expected.update((raw, True) for raw in user.append_messages(raws, mailbox, [SEEN]))
        installation.update_settings(serve=True, dashboard=True, dashboard_port=find_free_port())
        url = format_url(
            installation.config["dashboard_port"], TokenStore(Path(directory)).get_token()
        )
        os.environ["no_proxy"] = "127.0.0.1"
        print("minute  memory MB  threads  descriptors  store MB  examples")
        with installation.sync_accounts().run_daemon() as daemon:
            start = time.monotonic()
            for second in range(1, int(options.minutes * 60) + 1):
                time.sleep(max(0, start + second - time.monotonic()))
                if second % 180 == 0 or second == 60:
                    print_resource_usage(second / 60, daemon, installation)
                user = generator.choice(users)
                expected[raw := user.append_message(next(arrivals)[0]), False] += 1
                if second > 5:
                    use_servers(installation, url, raw, generator)
                if second % 7 == 0:
                    correct_one_message(user, is_spam_by_raw, generator)
                if second % RESTART_INTERVAL_SECONDS == 10:
                    server.stop()
                    server.start()
                    for user in users:
                        user.connect()
                elif second % DISCONNECT_INTERVAL_SECONDS == 10:
                    proxy.drop_connections()
        actual = Counter(
            (raw, is_read) for user in users for _, raw, is_read in user.count_messages().elements()
        )
        log = installation.read_log()
    move_count, refit_count = log.count(" moved ("), log.count("Refitted")
    print(f"{move_count} moves, {refit_count} refits, {proxy.connection_count} connections")
    for kind, difference in (("missing", expected - actual), ("extra", actual - expected)):
        for raw, is_read in difference:
            print(f"{kind}: {'read' if is_read else 'unread'}, {len(raw)} bytes, {raw[:60]!r}")
    print(f"every message is present once, with its read state: {actual == expected}")
    return 0 if actual == expected else 1


if __name__ == "__main__":
    sys.exit(main())
