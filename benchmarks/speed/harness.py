import itertools
import statistics
import subprocess
import time
from functools import cached_property
from typing import NamedTuple

from benchmarks.corpus import create_copy, load_messages, normalize_for_imap, select_class
from tests.support.installation import Installation
from tests.support.messages import write_messages


class Measurement(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure_process(command, environment=None, run_count=1):
    """Return the median time and the peak memory of the largest process. It needs GNU time."""
    durations, peak_megabytes = [], 0
    for _ in range(run_count):
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-f", "\n%M", *map(str, command)],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        durations.append(time.perf_counter() - start)
        # bogofilter's exit status is its verdict.
        assert result.returncode == 0 or "bogofilter" in str(command), result.stderr
        peak_megabytes = max(peak_megabytes, int(result.stderr.split()[-1]) / 1024)
    return Measurement(statistics.median(durations), peak_megabytes)


def measure_command(installation, *arguments, run_count=1):
    return measure_process([*installation.command, *arguments], installation.environment, run_count)


def print_result(name, result):
    print(f"{name:58}{result}", flush=True)


class Workspace:
    def __init__(self, corpus_path, directory):
        self.corpus_path, self.directory = corpus_path, directory
        self.messages = load_messages(corpus_path)
        self._installation_ids = itertools.count()

    def create_installation(self, *, is_trained=False):
        copy_of = self.trained_installation.directory if is_trained else None
        return Installation(self.directory / f"home{next(self._installation_ids)}", copy_of=copy_of)

    def generate_messages(self, count, is_spam=None, first_copy=0):
        """Return `count` distinct messages, repeating the corpus as often as necessary."""
        raws = [raw for raw, label in self.messages if is_spam in (None, label)]
        return [
            normalize_for_imap(
                create_copy(raws[index % len(raws)], first_copy + index // len(raws))
            )
            for index in range(count)
        ]

    @cached_property
    def class_directories(self):
        """The directory of the corpus's spam, and that of its ham."""
        return [
            write_messages(self.directory / "mail" / name, select_class(self.messages, is_spam))
            for name, is_spam in (("spam", True), ("ham", False))
        ]

    @cached_property
    def trained_installation(self):
        installation, (spam, ham) = self.create_installation(), self.class_directories
        installation.run_command("train", "--spam", spam, "--ham", ham)
        return installation
