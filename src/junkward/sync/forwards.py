"""Label the original of each training forward in the user's own Sent mailbox."""

import logging

from junkward.classifier.features.content import extract_text
from junkward.config.settings import Account
from junkward.domain import events
from junkward.domain.choices import Mode
from junkward.domain.decisions import Reason
from junkward.domain.history import SHORT_ID_LENGTH
from junkward.domain.labels import Label, LabelSource
from junkward.domain.mailboxes import HAM_ROLES, Location, Role
from junkward.domain.messages import Job, JobKind, TrackedMessage
from junkward.filtering.authserv import get_trusted_authserv_id
from junkward.filtering.background_extraction import get_heading
from junkward.filtering.extraction import extract_features
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.trainer import Trainer
from junkward.imap.fetch import MessageFetcher
from junkward.mail.addresses import get_recipients, parse_addresses, parse_message_ids
from junkward.mail.fingerprint import hash_subject, hash_text
from junkward.mail.mime import Message
from junkward.mail.parts import extract_attached_messages
from junkward.storage.account_store import AccountStore
from junkward.sync.loader import LoadedBatch, LoadedMessage
from junkward.sync.training import train_on_batch

log = logging.getLogger(__name__)

MAX_FORWARD_BYTES = 32 << 20
_MIN_MATCH_SCORE = 2


class ForwardProcessor:
    def __init__(
        self,
        store: AccountStore,
        trainer: Trainer,
        message_filter: MessageFilter,
        account: Account,
        now: float,
    ) -> None:
        self._store, self._trainer, self._message_filter = store, trainer, message_filter
        self._account, self._now = account, now

    def process_jobs(self, fetcher: MessageFetcher) -> None:
        # Oldest first, so that a later forward of the same message replaces an earlier one.
        for job in self._store.messages.find_jobs(JobKind.PROCESS_FORWARD):
            location = next(iter(job.message.get_locations(Role.SENT)), None)
            if location is None:
                self._store.messages.complete_jobs(JobKind.PROCESS_FORWARD, [job.message])
                continue
            if raw := fetcher.fetch_prefix(location.mailbox, location.uid, MAX_FORWARD_BYTES):
                with self._store.begin_write():
                    self._store.messages.complete_jobs(JobKind.PROCESS_FORWARD, [job.message])
                    self._restore_junked_forward(job.message)
                    self._label_originals(job, location, raw)

    def _restore_junked_forward(self, forward: TrackedMessage) -> None:
        if forward.filter_acted and forward.get_locations(Role.JUNK):
            self._store.commit_event([forward], events.JunkedForwardRecognized(), self._now)
            self._store.history.retract_move(forward.id, Reason.OWN_FORWARD)

    def _label_originals(self, job: Job, location: Location, raw: bytes) -> None:
        content, is_spam_by_address = Message(raw), self._account.get_training_addresses()
        addresses = is_spam_by_address.keys() & get_recipients(content)
        if len(classes := {is_spam_by_address[address] for address in addresses}) != 1:
            self._log_failure(job, "it is addressed as both spam and ham. Send it to one of them.")
            return
        # A forward from before the initial sync moves nothing: it may have been overruled since.
        is_current = job.created_at > self._store.account.get_state().initial_sync_at
        label = Label(classes.pop(), LabelSource.FORWARD)
        event = events.Labeled(label, self._account.mode if is_current else Mode.WATCH)
        if attachments := list(extract_attached_messages(raw)):
            for attachment in attachments:
                self._label_attachment(job.message, location, attachment, event, is_current)
        elif originals := self._find_inline_originals(content):
            if is_current or not self._is_overruled(originals[0].identity.fingerprint):
                self._store.commit_event(originals, event, self._now)
        else:
            cause = "its original is not on the server, or several messages match."
            self._log_failure(job, f"{cause} Forward it as an attachment.")

    def _label_attachment(
        self,
        forward: TrackedMessage,
        location: Location,
        raw: bytes,
        event: events.Labeled,
        is_current: bool,
    ) -> None:
        features = extract_features(
            [raw],
            get_trusted_authserv_id(self._store.database, self._account),
            for_training=True,
        )
        (fingerprint,) = features.fingerprints
        if not is_current and self._is_overruled(fingerprint):
            return
        copies = self._store.messages.find_by_fingerprint(fingerprint)
        originals = [message for message in copies if not message.is_exempt]
        self._store.commit_event(originals, event, self._now)
        self._store.messages.complete_jobs(JobKind.TRAIN, originals)
        # If the original is not tracked, its history entry refers to the forward's row.
        untracked = forward._replace(identity=forward.identity._replace(fingerprint=fingerprint))
        original = next(iter(originals), untracked)
        item = LoadedMessage(original, location.mailbox.name, get_heading(Message(raw)))
        batch = LoadedBatch(self._account.name, [item], features)
        labels = {0: event.label}
        results = self._message_filter.classify_messages(features)
        train_on_batch(self._store, self._trainer, results, batch, labels, self._now)

    def _is_overruled(self, fingerprint: str) -> bool:
        label = self._store.examples.get_label(fingerprint)
        copies = self._store.messages.find_by_fingerprint(fingerprint)
        return bool(label and label.source.is_explicit) or any(item.is_restored for item in copies)

    def _find_inline_originals(self, forward: Message) -> list[TrackedMessage]:
        """An inline forward lacks the original's headers, so it only identifies a tracked one."""
        referenced_hashes = [
            hash_text(message_id)
            for name in ("x-forwarded-message-id", "in-reply-to", "references")
            for message_id in parse_message_ids(forward.get_header(name))[-1:]
        ]
        subject_hash = hash_subject(forward)
        text = extract_text(forward).replace('"', " ").replace("(", " ")
        quoted_sender_hashes = set(map(hash_text, parse_addresses(text)))

        def compute_match_score(message: TrackedMessage) -> int:
            identity = message.identity
            is_referenced = identity.message_id_hash in referenced_hashes
            matches = [
                identity.subject_hash == subject_hash,
                identity.sender_hash in quoted_sender_hashes,
            ]
            return matches.count(True) + (_MIN_MATCH_SCORE if is_referenced else 0)

        candidates = [
            message
            for message in self._store.messages.find_forward_candidates(
                referenced_hashes, subject_hash
            )
            if not message.is_exempt and message.get_locations(*HAM_ROLES, Role.JUNK, Role.TRASH)
        ]
        best_score = max([_MIN_MATCH_SCORE, *map(compute_match_score, candidates)])
        best = [message for message in candidates if compute_match_score(message) == best_score]
        return best if len({message.identity.fingerprint for message in best}) == 1 else []

    def _log_failure(self, job: Job, cause: str) -> None:
        short_id = job.message.identity.fingerprint[:SHORT_ID_LENGTH]
        log.warning("%s: the forward %s labeled nothing: %s", self._account.name, short_id, cause)
