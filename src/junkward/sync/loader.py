"""Fetch tracked messages, extract their features, and describe them for the history."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from more_itertools import chunked, constrained_batches

from junkward.classifier.features.batch import FeatureBatch
from junkward.config.settings import Account
from junkward.domain import events
from junkward.domain.choices import Verdict
from junkward.domain.decisions import Reason
from junkward.domain.history import Action, HistoryEntry
from junkward.domain.mailboxes import Mailbox
from junkward.domain.messages import TrackedMessage
from junkward.filtering.authserv import get_trusted_authserv_id
from junkward.filtering.background_extraction import (
    BackgroundExtractor,
    ExtractionTask,
    Heading,
    PendingBatch,
    extract_batch,
)
from junkward.filtering.message_filter import ClassificationBatch
from junkward.imap.fetch import (
    MAX_BATCH_BYTES,
    MAX_WHOLE_MESSAGE_BYTES,
    FetchedBody,
    MessageFetcher,
)
from junkward.storage.account_store import MessageEvents
from junkward.storage.database import Database
from junkward.util.text import sanitize_text

log = logging.getLogger(__name__)

MAX_BATCH_SIZE, MAX_PENDING_BATCHES = 500, 2


class _CachedMessage(NamedTuple):
    get_batch: PendingBatch
    row: int


class LoadedMessage(NamedTuple):
    message: TrackedMessage
    mailbox_name: str
    heading: Heading


class LoadedBatch(NamedTuple):
    account_name: str
    items: list[LoadedMessage]
    features: FeatureBatch
    raws: Sequence[bytes] = ()  # only from `fetch_messages`

    def create_verdict_events(self, verdicts: Sequence[Verdict]) -> list[MessageEvents]:
        pairs = zip(self.items, verdicts, strict=True)
        return [(item.message, [events.Scored(verdict)]) for item, verdict in pairs]

    def build_history_entry(
        self, index: int, results: ClassificationBatch, action: Action, reason: Reason, now: float
    ) -> HistoryEntry:
        message, mailbox_name, heading = self.items[index]
        return HistoryEntry(
            self.account_name,
            message.id,
            message.identity.fingerprint,
            now,
            heading.sender,
            self.features.headers[index].address,
            heading.subject,
            mailbox_name,
            results.scoring.scores[index],
            results.decisions[index].verdict,
            action,
            reason,
            results.scoring.get_contributions(index).to_bytes(),
        )


class MessageLoader:
    def __init__(self, fetcher: MessageFetcher, database: Database, account: Account) -> None:
        self.fetcher, self._database, self._account = fetcher, database, account
        self._cache: dict[tuple[str, int, int], _CachedMessage] = {}
        self._extractor = BackgroundExtractor()
        self._cached_authserv_id: str | None = None

    def get_authserv_id(self) -> str | None:
        return get_trusted_authserv_id(self._database, self._account)

    def cache_messages(
        self, mailbox: Mailbox, raw_by_uid: Mapping[int, bytes], job_bytes: int
    ) -> None:
        """Keep the features of messages that a scan has fetched, until `close`."""
        raws, authserv_id = [*raw_by_uid.values()], self._get_cache_authserv_id()
        get_batch = self._extractor.submit_task(ExtractionTask(raws, authserv_id, False), job_bytes)
        for row, uid in enumerate(raw_by_uid):
            self._cache[_get_key(mailbox, uid)] = _CachedMessage(get_batch, row)

    def close(self) -> None:
        """Release its memory and its process. It can still be used."""
        self._cache = {}
        self._extractor.close()

    def load_messages(
        self, messages: Iterable[TrackedMessage], *, for_training: bool = False
    ) -> Iterator[LoadedBatch]:
        """Yield batches. A message that cannot be fetched or parsed is omitted."""
        self._get_cache_authserv_id()
        if for_training or not self._cache:
            yield from self.fetch_messages(messages, for_training=for_training)
            return
        for chunk in chunked(messages, MAX_BATCH_SIZE):
            found = {item.id: row for item in chunk if (row := self._find_cached_row(item))}
            for batch in self.fetch_messages(item for item in chunk if item.id not in found):
                for index, item in enumerate(batch.items):
                    found[item.message.id] = item, batch.features, index
            if rows := [found[item.id] for item in chunk if item.id in found]:
                features = FeatureBatch.from_rows([row[1:] for row in rows])
                yield LoadedBatch(self._account.name, [row[0] for row in rows], features)

    def fetch_messages(
        self, messages: Iterable[TrackedMessage], *, for_training: bool = False
    ) -> Iterator[LoadedBatch]:
        """As `load_messages`, but always from the server, and with the messages' bytes."""
        by_location: dict[tuple[str, int], TrackedMessage] = {}
        sizes: defaultdict[Mailbox, dict[int, int]] = defaultdict(dict)
        job_bytes = 0
        for message in messages:
            if location := message.get_fetch_location():
                by_location[location.mailbox.name, location.uid] = message
                sizes[location.mailbox][location.uid] = location.size
                job_bytes += min(location.size, MAX_WHOLE_MESSAGE_BYTES)
        pending: deque[tuple[Sequence[FetchedBody], ExtractionTask, PendingBatch]] = deque()
        bodies, authserv_id = self.fetcher.fetch_bodies(sizes), self.get_authserv_id()
        for fetched in constrained_batches(
            bodies, MAX_BATCH_BYTES, MAX_BATCH_SIZE, lambda item: len(item.raw), strict=False
        ):
            chunk = sorted(fetched, key=lambda item: by_location[item.mailbox_name, item.uid].id)
            task = ExtractionTask([item.raw for item in chunk], authserv_id, for_training)
            pending.append((chunk, task, self._extractor.submit_task(task, job_bytes)))
            if len(pending) > MAX_PENDING_BATCHES:
                yield from self._complete_batch(*pending.popleft(), by_location)
        for item in pending:
            yield from self._complete_batch(*item, by_location)

    def _find_cached_row(
        self, message: TrackedMessage
    ) -> tuple[LoadedMessage, FeatureBatch, int] | None:
        location = message.get_fetch_location()
        cached = location and self._cache.get(_get_key(location.mailbox, location.uid))
        if not (location and cached and (batch := cached.get_batch())) or batch.errors:
            return None
        item = LoadedMessage(message, location.mailbox.name, batch.headings[cached.row])
        return item, batch.features, cached.row

    def _complete_batch(
        self,
        bodies: Sequence[FetchedBody],
        task: ExtractionTask,
        get_batch: PendingBatch,
        by_location: Mapping[tuple[str, int], TrackedMessage],
    ) -> Iterator[LoadedBatch]:
        features, headings, errors = get_batch() or extract_batch(task)
        for index, cause in errors.items():
            mailbox_name, uid, _ = bodies[index]
            self.fetcher.failures.record_failure(mailbox_name, [uid])
            log.warning("%s: UID %d cannot be parsed (%s).", self._account.name, uid, cause)
        bodies = [body for index, body in enumerate(bodies) if index not in errors]
        items = [
            LoadedMessage(by_location[name, uid], name, heading)
            for (name, uid, _), heading in zip(bodies, headings, strict=True)
        ]
        if items:
            features = replace(
                features, fingerprints=[i.message.identity.fingerprint for i in items]
            )
            yield LoadedBatch(self._account.name, items, features, [body.raw for body in bodies])

    def _get_cache_authserv_id(self) -> str | None:
        """Cached features are invalid once a scan has changed the trusted id."""
        if (authserv_id := self.get_authserv_id()) != self._cached_authserv_id:
            self._cache, self._cached_authserv_id = {}, authserv_id
        return authserv_id


def _get_key(mailbox: Mailbox, uid: int) -> tuple[str, int, int]:
    return mailbox.name, mailbox.status.uidvalidity, uid


def log_entries(entries: Sequence[HistoryEntry]) -> None:
    """Log each entry's id, but never its sender or subject."""
    for entry in entries:
        log.info(
            "%s: %s %s (%s, %.3f) in %s%s",
            entry.account_name,
            entry.short_id,
            entry.action,
            entry.verdict,
            entry.score,
            sanitize_text(entry.mailbox_name),
            entry.rule_text and f": {entry.rule_text}",
        )
