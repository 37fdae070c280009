"""Extract features from mail files in bounded batches, in worker processes if there are many."""

import gc
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from more_itertools import constrained_batches

from junkward.classifier.features.batch import FeatureBatch
from junkward.filtering.extraction import extract_features
from junkward.mail.authentication import get_top_authserv_id
from junkward.mail.domains import load_suffix_list
from junkward.mail.mime import Message
from junkward.mail.sources import MailSource, RawMessage, SkippedFile, read_source

# A small batch stays in the CPU cache, but each training batch also costs a commit.
CLASSIFICATION_BATCH_SIZE, TRAINING_BATCH_SIZE = 80, 300
MAX_BATCH_BYTES = 8 << 20
MAX_WORKERS = 8
AUTHSERV_SAMPLE_SIZE = 100
_MIN_BATCHES_FOR_WORKERS = 5
_QUEUED_BATCHES_PER_WORKER = 4


class FileBatch(NamedTuple):
    features: FeatureBatch
    source_names: list[str]  # one per message
    skipped_files: list[SkippedFile]
    source_count: int


def extract_file_batches(
    *groups: Sequence[MailSource], authserv_id: str | None = None, for_training: bool = False
) -> Iterator[FileBatch]:
    """Yield batches in order. None of them spans two of `groups`."""
    max_count = TRAINING_BATCH_SIZE if for_training else CLASSIFICATION_BATCH_SIZE
    chunks = [
        chunk
        for sources in groups
        for chunk in constrained_batches(
            sources, MAX_BATCH_BYTES, max_count, attrgetter("size"), strict=False
        )
    ]
    if len(chunks) < _MIN_BATCHES_FOR_WORKERS or (worker_count := count_workers()) == 1:
        yield from (_extract_batch(chunk, authserv_id, for_training) for chunk in chunks)
        return
    from concurrent.futures import Future, ProcessPoolExecutor

    load_suffix_list()  # once, before the workers are forked
    pending: deque[Future[FileBatch]] = deque()
    with ProcessPoolExecutor(worker_count, initializer=initialize_worker) as pool:
        for chunk in chunks:
            pending.append(pool.submit(_extract_batch, chunk, authserv_id, for_training))
            if len(pending) > _QUEUED_BATCHES_PER_WORKER * worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def sample_authserv_ids(sources: Sequence[MailSource]) -> list[str]:
    """Return the authserv-id of the first header of some messages, spread over `sources`."""
    sample = sources[:: max(1, len(sources) // AUTHSERV_SAMPLE_SIZE)]
    items = islice(
        (item for source in sample for item in read_source(source)), 2 * AUTHSERV_SAMPLE_SIZE
    )
    return [
        get_top_authserv_id(Message(item.raw)) for item in items if isinstance(item, RawMessage)
    ]


def count_workers() -> int:
    from loky import cpu_count  # it respects CPU affinity and cgroup quotas

    return min(int(cpu_count()), MAX_WORKERS)


def initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    gc.disable()  # extraction creates no reference cycles
    # After freeing a block this large, glibc reuses a batch's memory instead of remapping it.
    bytes(2 * MAX_BATCH_BYTES)


def _extract_batch(
    sources: Sequence[MailSource], authserv_id: str | None, for_training: bool
) -> FileBatch:
    source_names, skipped_files = [], []

    def read_messages() -> Iterator[bytes]:
        for source in sources:
            for item in read_source(source):
                if isinstance(item, SkippedFile):
                    skipped_files.append(item)
                else:
                    source_names.append(item.source_name)
                    yield item.raw

    features = extract_features(read_messages(), authserv_id, for_training=for_training)
    return FileBatch(features, source_names, skipped_files, len(sources))
