"""Compare `junkward serve` with Debian's spamd and rspamd, each with two workers and local rules.

Run it as root, in a network namespace with only loopback, so that no peer can contact a host:
unshare --net sh -c 'ip link set lo up && .venv/bin/python -m benchmarks.spamd CORPUS'
"""

import os
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.corpus import create_argument_parser, load_messages, select_class
from tests.support.installation import Installation, wait_until
from tests.support.messages import write_messages
from tests.support.spamd import send_request

PORT, CLIENT_COUNT, ROUND_COUNT = 11333, 2, 3
MAX_SECONDS_PER_ROUND, LATENCY_SAMPLE_SIZE = 20, 200
_RSPAMD_CONFIG = {
    "worker-normal.inc": f'count = 2; bind_socket = "127.0.0.1:{PORT}";',
    "worker-proxy.inc": "enabled = false;",
    "worker-controller.inc": "enabled = false;",
    "logging.inc": 'level = "error";',
    # These modules query the network.
    **dict.fromkeys(
        (
            f"{name}.conf"
            for name in (
                "rbl",
                "spf",
                "dkim",
                "dmarc",
                "arc",
                "asn",
                "fuzzy_check",
                "hfilter",
                "phishing",
            )
        ),
        "enabled = false;",
    ),
}


def build_commands(installation, directory):
    (directory / "local.d").mkdir()
    for name, content in _RSPAMD_CONFIG.items():
        (directory / "local.d" / name).write_text(content)
    variables = [
        f"--var={name}={directory}" for name in ("LOCAL_CONFDIR", "DBDIR", "LOGDIR", "RUNDIR")
    ]
    workers = [
        "--min-children=2",
        "--max-children=2",
        "--max-spare=2",
        "--max-conn-per-child=100000",
    ]
    return {
        "junkward": [*installation.command, "serve", "--port", str(PORT)],
        "spamd": [
            "spamd",
            "--local",
            "-x",
            "-u",
            "nobody",
            "-s",
            "null",
            *workers,
            f"--listen=127.0.0.1:{PORT}",
        ],
        "rspamd": ["rspamd", "--no-fork", "--insecure", *variables],
    }


def check_message(raw):
    with suppress(OSError):
        return b"Spam: " in send_request(PORT, "CHECK", raw)


@contextmanager
def run_process(command, environment, probe):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
    try:
        wait_until(lambda: check_message(probe), 300)
        yield psutil.Process(process.pid)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        wait_until(lambda: not check_message(probe))


def measure_client_rate(messages):
    started_at, count = time.perf_counter(), 0
    while count < len(messages) and time.perf_counter() - started_at < MAX_SECONDS_PER_ROUND:
        assert check_message(messages[count])
        count += 1
    return count / (time.perf_counter() - started_at)


def measure_spamc_seconds(raw):
    started_at = time.perf_counter()
    command = ["spamc", "-c", "-x", "-s", "50000000", "-d", "127.0.0.1", "-p", str(PORT)]
    assert subprocess.run(command, input=raw, capture_output=True).returncode in (0, 1)
    return time.perf_counter() - started_at


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--only", choices=["junkward", "spamd", "rspamd"], action="append")
    options = parser.parse_args()
    messages = load_messages(options.corpus)
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] != ["lo"]:
        raise SystemExit(__doc__)
    training, test = messages[::2], [raw for raw, _ in messages[1::2]]
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(CLIENT_COUNT) as clients:
        directory = Path(name)
        installation = Installation(directory / "home")
        spam, ham = (
            write_messages(directory / str(is_spam), select_class(training, is_spam))
            for is_spam in (True, False)
        )
        installation.run_command("train", "--spam", spam, "--ham", ham)
        shares = [test[index::CLIENT_COUNT] for index in range(CLIENT_COUNT)]
        for server_name, command in build_commands(installation, directory).items():
            if options.only and server_name not in options.only:
                continue
            with run_process(command, installation.environment, test[0]) as process:
                # The best round, because rspamd compiles its rules while it serves the first ones.
                rate = max(
                    sum(clients.map(measure_client_rate, shares)) for _ in range(ROUND_COUNT)
                )
                seconds = statistics.median(map(measure_spamc_seconds, test[:LATENCY_SAMPLE_SIZE]))
                processes = [process, *process.children(recursive=True)]
                megabytes = sum(item.memory_full_info().pss for item in processes) / 2**20
            print(
                f"{server_name:10}{rate:7.0f} messages/s; "
                f"spamc -c {seconds * 1000:.1f} ms; {megabytes:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
