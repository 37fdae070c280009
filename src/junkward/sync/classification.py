"""Classify new deliveries, review what the provider put in Junk, and commit the decisions."""

import logging
from collections.abc import Iterable, Iterator

from more_itertools import partition

from junkward.domain import events
from junkward.domain.choices import Mode, Verdict
from junkward.domain.decisions import Disposition, Reason
from junkward.domain.flags import has_protective_flag
from junkward.domain.history import Action, HistoryEntry, select_action
from junkward.domain.mailboxes import Role
from junkward.domain.messages import MessageState, TrackedMessage, merge_flags
from junkward.filtering.message_filter import ClassificationBatch, MessageFilter
from junkward.filtering.trainer import Trainer
from junkward.storage.account_store import AccountStore, MessageEvents
from junkward.sync.loader import LoadedBatch, MessageLoader, log_entries
from junkward.sync.training import train_on_batch

log = logging.getLogger(__name__)

INBOX_REPORT_SAMPLE_SIZE = 300
MAX_CLASSIFIED_PER_CYCLE = 4000

ClassifiedMessage = tuple[TrackedMessage, HistoryEntry]


def classify_tracked_messages(
    loader: MessageLoader,
    message_filter: MessageFilter,
    messages: Iterable[TrackedMessage],
    mode: Mode,
    now: float,
) -> Iterator[list[ClassifiedMessage]]:
    """Yield batches of the history entries that filtering would write. Nothing is committed."""
    for batch in loader.load_messages(messages):
        entries = _build_entries(batch, message_filter.classify_messages(batch.features), mode, now)
        yield [(item.message, entry) for item, entry in zip(batch.items, entries, strict=True)]


def classify_new_messages(
    store: AccountStore,
    loader: MessageLoader,
    message_filter: MessageFilter,
    mode: Mode,
    now: float,
) -> tuple[TrackedMessage | None, bool]:
    """Return any message that could not be fetched or parsed, and whether more are pending."""
    failed, after_id = None, 0
    while pending := store.messages.find_by_state(
        MessageState.PENDING_CLASSIFICATION, after_id, MAX_CLASSIFIED_PER_CYCLE
    ):
        unclassified = _classify_pending(store, loader, message_filter, pending, mode, now)
        failed, after_id = failed or next(iter(unclassified), None), pending[-1].id
        if len(unclassified) < len(pending):  # otherwise they would block all later mail
            return failed, len(pending) == MAX_CLASSIFIED_PER_CYCLE
    return failed, False


def _classify_pending(
    store: AccountStore,
    loader: MessageLoader,
    message_filter: MessageFilter,
    pending: list[TrackedMessage],
    mode: Mode,
    now: float,
) -> list[TrackedMessage]:
    """Return the messages that could not be fetched or parsed."""
    skipped, eligible = partition(TrackedMessage.may_be_filtered, pending)
    store.commit_events(((message, _create_skip_events(message)) for message in skipped), now)
    unclassified = {message.id: message for message in eligible}
    for batch in loader.load_messages([*unclassified.values()]):
        results = message_filter.classify_messages(batch.features)
        entries = _build_entries(batch, results, mode, now)
        message_events = [
            (unclassified.pop(entry.message_id), [events.Scored(verdict), _create_event(entry)])
            for entry, verdict in zip(entries, results.get_effective_verdicts(), strict=True)
        ]
        commit_decisions(store, message_events, entries, now)
    return [*unclassified.values()]


def commit_decisions(
    store: AccountStore,
    message_events: Iterable[MessageEvents],
    entries: list[HistoryEntry],
    now: float,
) -> None:
    """Commit the history entries together with the moves and keywords that they call for."""
    with store.begin_write():
        store.commit_events(message_events, now)
        store.history.add_entries(store.account_id, entries)
    log_entries(entries)


def review_junk_messages(
    store: AccountStore,
    loader: MessageLoader,
    message_filter: MessageFilter,
    trainer: Trainer,
    now: float,
    *,
    may_restore: bool,
) -> bool:
    """Label what the provider put in Junk as spam, unless it is clearly ham.

    Return True if any message was pending review.
    """
    pending = store.messages.find_by_state(MessageState.PENDING_REVIEW)
    skipped, in_junk = partition(lambda message: message.get_locations(Role.JUNK), pending)
    store.commit_event(skipped, events.ClassificationSkipped(), now)
    for batch in loader.load_messages(in_junk, for_training=True):
        results = message_filter.classify_messages(batch.features, is_in_junk=True)
        message_events: list[MessageEvents] = []
        entries, spam_indices = [], []
        for index, decision in enumerate(results.decisions):
            message = batch.items[index].message
            if decision.disposition is Disposition.JUNK:
                message_events.append((message, [events.ReviewedAsSpam()]))
                spam_indices.append(index)
                continue
            # A message that already has a label may have been put in Junk by the user.
            should_restore = may_restore and message.label is None
            message_events.append((message, [events.ReviewedAsHam(should_restore)]))
            action = Action.RESTORED if should_restore else Action.REPORTED
            entries.append(batch.build_history_entry(index, results, action, decision.reason, now))
        with store.begin_write():
            updated = store.commit_events(message_events, now)
            labels = {index: updated[index].label for index in spam_indices}
            train_on_batch(store, trainer, results, batch, labels, now)
            store.history.add_entries(store.account_id, entries)
        log_entries(entries)
    return bool(pending)


def log_inbox_report(
    store: AccountStore, loader: MessageLoader, message_filter: MessageFilter, now: float
) -> None:
    """Log, once, how much of the mail that preceded the initial sync is spam."""
    if store.account.get_state().has_inbox_report:
        return
    inbox = [
        message for message in store.messages.find_inbox_messages() if not message.filter_acted
    ]
    # Unread first, because the read messages have just been labeled as ham.
    inbox.sort(key=lambda message: (bool(message.read_at), -message.identity.received_at))
    sample = filter(TrackedMessage.may_be_filtered, inbox[:INBOX_REPORT_SAMPLE_SIZE])
    batches = classify_tracked_messages(loader, message_filter, sample, Mode.WATCH, now)
    dispositions = [entry.disposition for batch in batches for _, entry in batch]
    log.info(
        "%s: %d of %d messages checked in the Inbox look like spam. Mail that was already "
        "there is not moved; `junkward sweep` moves it.",
        store.account_name,
        dispositions.count(Disposition.JUNK),
        len(dispositions),
    )
    store.account.record_inbox_report()


def _build_entries(
    batch: LoadedBatch, results: ClassificationBatch, mode: Mode, now: float
) -> list[HistoryEntry]:
    return [
        batch.build_history_entry(index, results, select_action(disposition, mode), reason, now)
        for index, (_, disposition, reason) in enumerate(results.decisions)
    ]


def _create_skip_events(message: TrackedMessage) -> list[events.Event]:
    is_protected = has_protective_flag(merge_flags(message.locations))
    reason = Reason.PROTECTIVE_FLAG if is_protected else Reason.SEEN_ELSEWHERE
    return [events.ClassificationSkipped(), events.KeptWithoutFiltering(reason)]


def _create_event(entry: HistoryEntry) -> events.Classified:
    is_unsure = entry.verdict is Verdict.UNSURE and entry.reason is Reason.SCORE
    return events.Classified(entry.action, is_unsure)
