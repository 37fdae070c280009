"""The commands and pages that read the history, at its usual size and at ten times that."""

import os
import random
import statistics
import subprocess
import time
from dataclasses import replace

import requests

from benchmarks.speed.harness import measure_command, print_result
from junkward.domain.history import Action
from junkward.storage.account_store import AccountStore
from junkward.storage.history import HistoryQuery
from junkward.util.durations import DAY
from tests.support.dovecot import Dovecot
from tests.support.imap_user import ImapUser

ROW_COUNTS, TRACKED_COUNT, CORRECTED_FRACTION = (10_000, 100_000), 10_000, 0.02


def measure_history(workspace):
    with Dovecot() as server:
        installation = workspace.create_installation(is_trained=True)
        installation.add_account(user := ImapUser(server)).sync_accounts()
        user.append_messages(workspace.generate_messages(TRACKED_COUNT, first_copy=1))
        installation.sync_accounts()
        results = {}
        for row_count in ROW_COUNTS:
            entry = _extend_history(installation, row_count)
            timings = _measure_pages(installation, entry)
            timings |= _measure_commands(installation, entry, workspace.directory / "backup.zip")
            for name, seconds in timings.items():
                results.setdefault(name, []).append(f"{seconds * 1000:7,.0f} ms")
    print_result("history rows", "".join(f"{count:10,}" for count in ROW_COUNTS))
    for name, cells in results.items():
        print_result(name, "".join(cells))


def _extend_history(installation, row_count):
    """Repeat the real entries as older mail of the last 89 days. Return one real entry."""
    generator, now = random.Random(0), time.time()
    with installation.open_application() as application:
        store = AccountStore(application.database, application.settings.accounts[0])
        query, added = HistoryQuery(), []
        count = store.history.count_entries(query)
        real = store.history.find_entries(replace(query, offset=count - TRACKED_COUNT))
        while count + len(added) < row_count:
            entry = generator.choice(real)._replace(
                message_id=10**6 + count + len(added),
                fingerprint=generator.randbytes(16).hex(),
                created_at=now - generator.uniform(0, 89 * DAY),
            )
            added.append(entry)
            if generator.random() < CORRECTED_FRACTION:
                action = generator.choice([Action.LABELED_SPAM, Action.LABELED_HAM])
                added.append(entry._replace(action=action))
        store.history.add_entries(store.account_id, added)
    return next(entry for entry in real if entry.sender_address)


def _measure_pages(installation, entry):
    paths = {
        "overview": "",
        "history": "history",
        "history, last page": "history?page=99999",
        "search, two common words": "history?q=com+the",
        "search, one match or none": f"history?q={entry.sender_address}+zzqq",
        "search, by label and location": "history?label=spam&location=junk",
        "search, corrected and gone": "history?label=corrected&location=gone",
        "message": f"message/{entry.message_id}/{entry.fingerprint}",
        "sender": f"sender?address={entry.sender_address}",
        "settings": "settings",
    }
    command = [*installation.command, "dashboard", "--no-browser"]
    os.environ["no_proxy"] = "127.0.0.1"
    with subprocess.Popen(command, env=installation.environment, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().split()[-1].decode()
            return {f"page: {name}": _time_request(url + path) for name, path in paths.items()}
        finally:
            server.terminate()


def _time_request(url):
    durations = []
    for _ in range(7):
        start = time.perf_counter()
        requests.get(url).raise_for_status()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def _measure_commands(installation, entry, backup_path):
    commands = [
        *("status", "log", "log com the", "log --json", "digest", "account list", "run --once"),
        *(f"explain {entry.short_id}", f"allow {entry.short_id}", "block a.example"),
        *("pause", "resume", f"backup {backup_path}", f"restore {backup_path} --yes"),
    ]
    installation.run_command("run", "--once")
    return {
        text.replace(entry.short_id, "ID").replace(str(backup_path), "FILE"): measure_command(
            installation, *text.split()
        ).seconds
        for text in commands
    }
