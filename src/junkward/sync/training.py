"""Process training jobs, and apply the labels that retention and deletion imply."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from more_itertools import partition

from junkward.domain import events, retention
from junkward.domain.decisions import Reason
from junkward.domain.history import Action
from junkward.domain.labels import Label, LabelSource, is_implicit_ham
from junkward.domain.messages import Job, JobKind, TrackedMessage
from junkward.filtering.message_filter import ClassificationBatch, MessageFilter
from junkward.filtering.trainer import Trainer
from junkward.imap.fetch import MAX_WHOLE_MESSAGE_BYTES
from junkward.storage.account_store import AccountStore
from junkward.sync import screening
from junkward.sync.loader import LoadedBatch, MessageLoader, log_entries
from junkward.util.durations import DAY
from junkward.util.text import format_count

log = logging.getLogger(__name__)

# The limits on implicit labels of each class in one cycle, so that filtering starts early.
MAX_IMPLICIT_EXAMPLES_PER_CYCLE, MAX_IMPLICIT_BYTES_PER_CYCLE = 1000, 10 << 20
MAX_IMPLICIT_BYTES = 100 << 20  # for each class; Gmail permits 2,500 MB a day
MAX_UPDATES_PER_CYCLE = 500
JOB_TIMEOUT_SECONDS = 2 * DAY

ProgressCallback = Callable[[int, int], None]  # takes the counts just completed and remaining

_REASON_BY_SOURCE = {LabelSource.MOVE: Reason.USER_MOVE, LabelSource.FORWARD: Reason.USER_FORWARD}


class JobPartition(NamedTuple):
    ready: list[TrackedMessage]
    deferred: list[TrackedMessage]
    expired: list[TrackedMessage]


def process_training_jobs(
    store: AccountStore,
    loader: MessageLoader,
    trainer: Trainer,
    message_filter: MessageFilter,
    now: float,
    report_progress: ProgressCallback | None = None,
) -> bool:
    """Return True if jobs were deferred to the next cycle."""
    ready, deferred, expired = partition_training_jobs(store.messages.find_jobs(JobKind.TRAIN), now)
    # Mail in user mailboxes is last, so that a model fitted on the other mail can screen it.
    independent, dependent = map(list, partition(screening.depends_on_mailbox_content, ready))

    def load_batches() -> Iterator[LoadedBatch]:
        yield from loader.load_messages(independent, for_training=True)
        batches = loader.load_messages(dependent, for_training=True)
        while not message_filter.is_fit_imminent and (batch := next(batches, None)):
            yield batch

    total_count, completed_count, implicit_count = len(ready) + len(deferred), 0, 0
    for batch in load_batches():
        labels = _screen_and_train(store, trainer, message_filter, batch, now)
        completed_count += len(batch.items)
        implicit_count += sum(not label.source.is_explicit for label in labels)
        if report_progress:
            report_progress(len(batch.items), total_count - completed_count)
    store.messages.complete_jobs(JobKind.TRAIN, expired)
    if implicit_count and not report_progress:
        count = format_count(implicit_count, "message")
        log.info("%s: trained on %s in its mailboxes.", store.account_name, count)
    return bool(deferred and completed_count)


def _screen_and_train(
    store: AccountStore,
    trainer: Trainer,
    message_filter: MessageFilter,
    batch: LoadedBatch,
    now: float,
) -> list[Label]:
    """Return the labels that were trained."""
    results = message_filter.classify_messages(batch.features)
    # A message that the user corrects keeps the verdict that it had on arrival.
    verdict_events = [
        (message, sequence if is_implicit_ham(message.label) or not message.verdict else [])
        for message, sequence in batch.create_verdict_events(results.get_effective_verdicts())
    ]
    with store.begin_write():
        messages = store.commit_events(verdict_events, now)
        rejected_ids = screening.reject_contradicted_labels(store, messages, now)
        labels = {i: item.label for i, item in enumerate(messages) if item.id not in rejected_ids}
        train_on_batch(store, trainer, results, batch, labels, now)
    return list(filter(None, labels.values()))


def train_on_batch(
    store: AccountStore,
    trainer: Trainer,
    results: ClassificationBatch,
    batch: LoadedBatch,
    label_by_index: Mapping[int, Label | None],
    now: float,
) -> None:
    """Store the examples, complete their jobs, and record each explicit label in the history."""
    labels = {index: label for index, label in label_by_index.items() if label}
    entries = []
    for index, label in labels.items():
        if label.source.is_explicit:
            action = Action.LABELED_SPAM if label.is_spam else Action.LABELED_HAM
            reason = _REASON_BY_SOURCE.get(label.source, Reason.USER_COMMAND)
            entries.append(batch.build_history_entry(index, results, action, reason, now))
    examples = [batch.features.create_example(index, label) for index, label in labels.items()]
    with store.begin_write():
        trainer.add_examples(examples, batch.features.token_text_index)
        store.messages.complete_jobs(JobKind.TRAIN, (batch.items[i].message for i in labels))
        store.history.add_entries(store.account_id, entries)
    log_entries(entries)


def partition_training_jobs(jobs: Sequence[Job], now: float) -> JobPartition:
    """Every explicit label is ready. Implicit labels are limited per class, newest first."""
    result = JobPartition([], [], [])
    counts: Counter[bool] = Counter()
    sizes: Counter[bool] = Counter()
    for message, _, created_at in sorted(jobs, key=_get_arrival_order, reverse=True):
        label, location = message.label, message.get_fetch_location()
        if label and label.source.is_explicit:
            has_timed_out = location is None and now - created_at > JOB_TIMEOUT_SECONDS
            (result.expired if has_timed_out else result.ready).append(message)
            continue
        if label is None or location is None:
            result.expired.append(message)
            continue
        counts[label.is_spam] += 1
        sizes[label.is_spam] += min(location.size, MAX_WHOLE_MESSAGE_BYTES)
        count, size = counts[label.is_spam], sizes[label.is_spam]
        if size > MAX_IMPLICIT_BYTES:
            result.expired.append(message)
        elif count > MAX_IMPLICIT_EXAMPLES_PER_CYCLE or size > MAX_IMPLICIT_BYTES_PER_CYCLE:
            result.deferred.append(message)
        else:
            result.ready.append(message)
    return result


def apply_retention_labels(store: AccountStore, now: float) -> None:
    repository = store.messages
    unread_counts = repository.count_unread_by_list_or_sender(
        now - retention.UNREAD_RETENTION_SECONDS
    )
    junk_sources = repository.find_junk_lists_and_senders()
    due = [
        message
        for message in repository.find_unlabeled_messages(now - retention.READ_RETENTION_SECONDS)
        if retention.is_retention_label_due(message, unread_counts, junk_sources, now)
    ]
    store.commit_event(due, events.HamEvidenceFound(LabelSource.RETENTION), now)


def remove_deleted_ham_labels(store: AccountStore, now: float, *, has_all_mail: bool) -> None:
    """Call it only after a scan of all mailboxes, or a moved message would count as deleted."""
    repository = store.messages
    message_events = [
        (message, [events.DeletionConfirmed(repository.has_ham_copy(message.identity.fingerprint))])
        for message in repository.find_removed_ham()
        if retention.should_remove_label(message, has_all_mail=has_all_mail)
    ]
    store.commit_events(message_events, now)


def _get_arrival_order(job: Job) -> tuple[float, int]:
    return job.message.identity.received_at, job.message.id


def update_outdated_examples(store: AccountStore, loader: MessageLoader, trainer: Trainer) -> None:
    """Extract again some examples of an earlier feature version that are still on the server."""
    outdated = store.messages.find_outdated_examples(
        store.examples.model_name, MAX_UPDATES_PER_CYCLE
    )
    for batch in loader.load_messages(outdated, for_training=True):
        trainer.update_features(batch.features)
