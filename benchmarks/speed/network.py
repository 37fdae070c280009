"""Round trips, on an account with many mailboxes behind a slow link."""

import statistics

from benchmarks.speed.harness import measure_command, print_result
from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_CONDSTORE, Dovecot
from tests.support.imap_user import SEEN, ImapUser
from tests.support.proxy import Proxy
from tests.support.round_trips import measure_notification

MAILBOX_COUNT, MESSAGES_PER_MAILBOX, ROUND_TRIP_SECONDS = 200, 10, 0.08
_SERVERS = {"Dovecot": "", "no CONDSTORE": WITHOUT_CONDSTORE, "nor MOVE": UIDPLUS_ONLY}


def measure_round_trips(workspace):
    for name, capabilities in _SERVERS.items():
        with Dovecot(capabilities) as server:
            user, proxy = ImapUser(server), Proxy(server, round_trip_seconds=ROUND_TRIP_SECONDS)
            _populate_account(workspace, user)
            installation = workspace.create_installation().add_account(user, proxy)
            for title in (f"initial sync, {MAILBOX_COUNT} mailboxes", "run --once, no changes"):
                start = proxy.round_trip_count
                measurement = measure_command(installation, "run", "--once")
                count = proxy.round_trip_count - start
                print_result(f"{title}, {name}", f"{count} round trips; {measurement}")
            with installation.update_settings(block=["blocked.example"]).run_daemon():
                samples = [
                    measure_notification(user, proxy, b"From: a@blocked.example\r\n" + raw)
                    for raw in workspace.generate_messages(7, is_spam=True, first_copy=9)
                ]
            count, seconds = map(statistics.median, zip(*samples, strict=True))
            print_result(f"notification to Junk, {name}", f"{count} round trips; {seconds:.2f} s")


def _populate_account(workspace, user):
    ham = workspace.generate_messages((MAILBOX_COUNT + 20) * MESSAGES_PER_MAILBOX, is_spam=False)
    for index in range(MAILBOX_COUNT - len(user.list_mailboxes())):
        user.imap.create_folder(name := f"Filed{index}")
        user.append_messages([ham.pop() for _ in range(MESSAGES_PER_MAILBOX)], name, [SEEN])
    user.append_messages(ham, "INBOX", [SEEN])
    user.append_messages(workspace.generate_messages(300, is_spam=True), "Junk")
