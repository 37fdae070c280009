"""Extract features in a second process, while this one downloads and stores other mail."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, NamedTuple, cast

from junkward.classifier.features.batch import FeatureBatch
from junkward.filtering.extraction import build_feature_batch, extract_message_features
from junkward.filtering.file_batches import count_workers, initialize_worker
from junkward.mail.mime import Message

# Starting the process takes as long as extracting about half of this.
MIN_BACKGROUND_BYTES = 8 << 20
MAX_HEADING_CHARACTERS = 300


class Heading(NamedTuple):
    sender: str
    subject: str


class ExtractedBatch(NamedTuple):
    features: FeatureBatch
    headings: list[Heading]
    errors: dict[int, str]  # the type of error, by the index of each message that is omitted


class ExtractionTask(NamedTuple):
    raws: Sequence[bytes]
    authserv_id: str | None
    for_training: bool


# It waits for the result, which is None if the process has failed.
PendingBatch = Callable[[], ExtractedBatch | None]


class BackgroundExtractor:
    """Its process exits when its input closes.

    A process pool would leave a resource tracker running beside the daemon for good.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._writer = ThreadPoolExecutor(1)
        self._pending: deque[Future[ExtractedBatch | None]] = deque()

    def submit_task(self, task: ExtractionTask, job_bytes: int) -> PendingBatch:
        """`task` is part of a job of `job_bytes`."""
        if self._process is None and job_bytes >= MIN_BACKGROUND_BYTES and count_workers() > 1:
            self._start_process()
        future: Future[ExtractedBatch | None] = Future()
        if self._process:
            self._pending.append(future)
            self._writer.submit(_write_object, cast("IO[bytes]", self._process.stdin), task)
        else:
            future.set_result(extract_batch(task))

        def wait_for_result() -> ExtractedBatch | None:
            while not future.done():
                self._receive_result()
            return future.result()

        return wait_for_result

    def close(self) -> None:
        """Discard the unfinished tasks. A later task may start a new process."""
        if self._process:
            self._process.kill()
            self._writer.shutdown(cancel_futures=True)
            with suppress(OSError), self._process:  # it closes the pipes, and waits
                self._process, self._writer = None, ThreadPoolExecutor(1)
        self._pending.clear()

    def _start_process(self) -> None:
        with suppress(OSError):
            self._process = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-c", f"import {__name__} as m; m.serve_tasks()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )

    def _receive_result(self) -> None:
        future = self._pending.popleft()
        if self._process and self._process.stdout:
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                future.set_result(pickle.load(self._process.stdout))  # noqa: S301
                return
            self._process.kill()
        future.set_result(None)


def serve_tasks() -> None:
    """Reading, extracting and writing overlap, so that a full pipe stalls none of them."""
    initialize_worker()
    extractor, writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def write_result(result: Future[ExtractedBatch]) -> None:
        try:
            _write_object(sys.stdout.buffer, result.result())
        except Exception:  # a missing result would block the parent
            os._exit(1)

    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            task = pickle.load(sys.stdin.buffer)  # noqa: S301
            writer.submit(write_result, extractor.submit(extract_batch, task))
    os._exit(0)


def extract_batch(task: ExtractionTask) -> ExtractedBatch:
    raws, authserv_id, for_training = task
    features, headings, errors = [], [], {}
    for index, raw in enumerate(raws):
        try:
            features.append(extract_message_features(message := Message(raw), authserv_id))
        except Exception as error:  # one message must never block the others
            errors[index] = type(error).__name__
        else:
            headings.append(get_heading(message))
    return ExtractedBatch(
        build_feature_batch(features, for_training=for_training), headings, errors
    )


def get_heading(message: Message) -> Heading:
    sender, subject = message.get_header("from"), message.get_header("subject")
    return Heading(sender[:MAX_HEADING_CHARACTERS], subject[:MAX_HEADING_CHARACTERS])


def _write_object(pipe: IO[bytes], value: object) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()
