"""Queries for an account's tracked messages and their jobs. `account_store.py` changes them."""

from collections.abc import Iterable, Sequence
from typing import Any

from junkward.domain.choices import Verdict
from junkward.domain.labels import FEATURE_VERSION, Label, LabelSource
from junkward.domain.mailboxes import Location, Mailbox, Role
from junkward.domain.messages import (
    HELD_STATES,
    JUNK_STATES,
    OUTSIDE_JUNK_STATES,
    Job,
    JobKind,
    MessageIdentity,
    MessageKind,
    MessageState,
    TrackedMessage,
)
from junkward.storage.database import IN_ARRAY, Database, encode_array
from junkward.storage.mailboxes import MailboxRepository

_IDENTITY_COLUMNS = """fingerprint, received_header_hash, server_id, message_id_hash, subject_hash,
    sender_hash, list_or_sender_hash, received_at, size"""
_STATE_COLUMNS = """state, kind, label_is_spam, label_source, labeled_at, filter_acted, read_at,
    removed_at, last_junk_keyword, effective_verdict"""
# The condition of the partial index messages_by_waiting_state.
_IS_WAITING = "state IN ('pending_classification', 'pending_review', 'junk_held', 'restored_held')"
# Looking an enum up by calling it is several times slower.
_STATES = {state.value: state for state in MessageState}
_VERDICTS = {verdict.value: verdict for verdict in Verdict}
_KINDS = {kind.value: kind for kind in MessageKind}


class MessageRepository:
    def __init__(self, database: Database, account_id: int) -> None:
        self._database, self._account_id = database, account_id
        self._mailboxes = MailboxRepository(database, account_id)

    def add_message(self, identity: MessageIdentity, kind: MessageKind = MessageKind.NORMAL) -> int:
        """Store a message in the state NEW, and return its id."""
        query = f"""INSERT INTO messages (account_id, kind, {_IDENTITY_COLUMNS})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        return self._database.execute(query, [self._account_id, kind, *identity]).lastrowid or 0

    def save_states(self, messages: Iterable[TrackedMessage]) -> None:
        query = f"""UPDATE messages SET ({_STATE_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            WHERE id = ?"""
        rows = [
            (
                *(item.state, item.kind, *(item.label or (None, None)), item.labeled_at),
                *(item.filter_acted, item.read_at, item.removed_at, item.last_junk_keyword),
                *(item.verdict, item.id),
            )
            for item in messages
        ]
        self._database.execute_many(query, rows)

    def prune_messages(self, inactive_since: float) -> None:
        self._database.execute(
            """DELETE FROM messages
            WHERE account_id = ? AND max(removed_at, received_at, labeled_at) < ?
                AND NOT EXISTS (SELECT 1 FROM locations WHERE message_id = messages.id)""",
            [self._account_id, inactive_since],
        )

    def find_by_ids(self, ids: Iterable[int]) -> list[TrackedMessage]:
        # The + makes SQLite search by id, instead of scanning the account's messages.
        return self._find_messages(f"id {IN_ARRAY}", encode_array(ids), account_term="+account_id")

    def find_by_fingerprint(self, fingerprint: str) -> list[TrackedMessage]:
        return self._find_messages("fingerprint = ?", fingerprint)

    def find_by_identities(self, identities: Sequence[MessageIdentity]) -> list[TrackedMessage]:
        """Return the messages that share a fingerprint or a server id with any of `identities`."""
        query = f"""SELECT id FROM messages WHERE account_id = ? AND fingerprint {IN_ARRAY}
            UNION SELECT id FROM messages
            WHERE account_id = ? AND server_id != '' AND server_id {IN_ARRAY}"""
        fingerprints = encode_array({identity.fingerprint for identity in identities})
        server_ids = encode_array({identity.server_id for identity in identities})
        parameters = [self._account_id, fingerprints, self._account_id, server_ids]
        return self.find_by_ids(self._database.fetch_column(query, parameters))

    def find_by_state(
        self, state: MessageState, after_id: int = 0, limit: int = -1
    ) -> list[TrackedMessage]:
        """`state` must be PENDING_CLASSIFICATION or PENDING_REVIEW."""
        query = f"""SELECT id FROM messages INDEXED BY messages_by_waiting_state
            WHERE account_id = ? AND {_IS_WAITING} AND state = ? AND id > ? ORDER BY id LIMIT ?"""
        ids = self._database.fetch_column(query, [self._account_id, state, after_id, limit])
        return self.find_by_ids(ids) if ids else []

    def find_held_messages(self) -> list[TrackedMessage]:
        return self._find_messages(f"{_IS_WAITING} AND state {IN_ARRAY}", encode_array(HELD_STATES))

    def get_newest_received_at(self) -> float:
        query = "SELECT max(received_at) FROM messages WHERE account_id = ? AND kind = 'normal'"
        return self._database.fetch_column(query, [self._account_id])[0] or 0

    def find_in_mailboxes(self, mailboxes: Iterable[Mailbox]) -> list[TrackedMessage]:
        condition = f"id IN (SELECT message_id FROM locations WHERE mailbox_id {IN_ARRAY})"
        return self._find_messages(condition, encode_array(mailbox.id for mailbox in mailboxes))

    def find_inbox_messages(self) -> list[TrackedMessage]:
        mailboxes = self._mailboxes.get_mailboxes().values()
        return self.find_in_mailboxes(item for item in mailboxes if item.role is Role.INBOX)

    def find_forward_candidates(
        self, message_id_hashes: Iterable[str], subject_hash: str
    ) -> list[TrackedMessage]:
        condition = f"(message_id_hash {IN_ARRAY} OR subject_hash = ?)"
        return self._find_messages(condition, encode_array(message_id_hashes), subject_hash)

    def find_unrecorded_sent(self, sent_after: float, limit: int) -> list[TrackedMessage]:
        """Return the newest sent messages whose text is not in `sent_texts`."""
        query = """SELECT messages.id FROM mailboxes
            CROSS JOIN locations ON mailbox_id = mailboxes.id
            CROSS JOIN messages ON messages.id = message_id
            WHERE mailboxes.account_id = ? AND role = 'sent' AND kind = 'self_authored'
                AND received_at > ? AND messages.id NOT IN (SELECT message_id FROM sent_texts)
            ORDER BY received_at DESC LIMIT ?"""
        return self.find_by_ids(
            self._database.fetch_column(query, [self._account_id, sent_after, limit])
        )

    def find_spam_message_ids(self, message_id_hashes: Iterable[str]) -> set[str]:
        """Return the hashes of unrestored messages that are in Junk or scored as spam."""
        query = f"""SELECT message_id_hash FROM messages
            WHERE account_id = ? AND message_id_hash {IN_ARRAY} AND state != 'restored'
            AND (state {IN_ARRAY} OR EXISTS (SELECT 1 FROM history
                WHERE message_id = messages.id AND verdict = 'spam' AND reason = 'score'))"""
        parameters = [self._account_id, encode_array(message_id_hashes), encode_array(JUNK_STATES)]
        return set(self._database.fetch_column(query, parameters))

    def find_outdated_examples(self, model_name: str, limit: int) -> list[TrackedMessage]:
        """Return messages on the server whose examples have old features, corrections first."""
        query = """SELECT messages.id
            FROM training_examples AS example INDEXED BY examples_by_version
            CROSS JOIN messages ON account_id = ? AND messages.fingerprint = example.fingerprint
            WHERE model_name = ? AND removed_revision IS NULL AND feature_version < ?
                AND EXISTS (SELECT 1 FROM locations WHERE message_id = messages.id)
            ORDER BY example.label_source IN ('move', 'forward', 'command') DESC, received_at DESC
            LIMIT ?"""
        parameters = [self._account_id, model_name, FEATURE_VERSION, limit]
        return self.find_by_ids(self._database.fetch_column(query, parameters))

    def find_removed_ham(self) -> list[TrackedMessage]:
        return self._find_messages("removed_at > 0 AND label_is_spam = 0")

    def find_labeled_messages(self) -> list[TrackedMessage]:
        return self._find_messages("label_source IS NOT NULL")

    def find_unlabeled_messages(self, received_before: float) -> list[TrackedMessage]:
        condition = f"""label_source IS NULL AND state {IN_ARRAY} AND kind = 'normal'
            AND NOT (labeled_at AND effective_verdict IS NOT NULL)
            AND NOT removed_at AND received_at < ?"""
        return self._find_messages(condition, encode_array(OUTSIDE_JUNK_STATES), received_before)

    def find_rejected_ham(self, labeled_before: float) -> list[TrackedMessage]:
        condition = """label_source IS NULL AND state IN ('retained', 'restored') AND NOT removed_at
            AND effective_verdict IS NOT NULL AND labeled_at BETWEEN 1 AND ?
            AND (state = 'restored' OR NOT filter_acted)"""
        return self._find_messages(condition, labeled_before)

    def find_junk_in_user_mailboxes(self) -> list[TrackedMessage]:
        return self._find_messages("""state = 'junk' AND EXISTS (
            SELECT 1 FROM locations CROSS JOIN mailboxes ON mailboxes.id = mailbox_id
            WHERE message_id = messages.id AND role = 'user')""")

    def find_messages_with_pending_moves(self) -> list[TrackedMessage]:
        """Include the moves of clients that copy first and delete later."""
        query = """SELECT message_id FROM locations WHERE restore_candidate_at
            UNION SELECT message_id FROM move_operations"""
        return self.find_by_ids(self._database.fetch_column(query))

    def find_jobs(self, kind: JobKind) -> list[Job]:
        """Return the jobs in the order in which their messages were first observed."""
        query = "SELECT message_id, argument, created_at FROM jobs WHERE kind = ?"
        details = {row[0]: row[1:] for row in self._database.fetch_rows(query, [kind])}
        messages = self.find_by_ids(details) if details else []
        return [Job(message, *details[message.id]) for message in messages]

    def has_job(self, kind: JobKind, message_id: int) -> bool:
        query = "SELECT 1 FROM jobs WHERE message_id = ? AND kind = ?"
        return bool(self._database.fetch_rows(query, [message_id, kind]))

    def complete_jobs(self, kind: JobKind, messages: Iterable[TrackedMessage]) -> None:
        rows = [(message.id, kind) for message in messages]
        self._database.execute_many("DELETE FROM jobs WHERE message_id = ? AND kind = ?", rows)

    def has_ham_copy(self, fingerprint: str) -> bool:
        """Return True if any account still has a copy that is labeled ham."""
        query = """SELECT 1 FROM messages WHERE account_id IN (SELECT id FROM accounts)
            AND fingerprint = ? AND label_is_spam = 0 AND NOT removed_at"""
        return bool(self._database.fetch_rows(query, [fingerprint]))

    def find_junk_lists_and_senders(self) -> set[str]:
        query = f"""SELECT DISTINCT list_or_sender_hash FROM messages
            WHERE account_id = ? AND (state {IN_ARRAY} OR label_is_spam)"""
        parameters = [self._account_id, encode_array(JUNK_STATES)]
        return set(self._database.fetch_column(query, parameters))

    def count_unread_by_list_or_sender(self, received_before: float) -> dict[str, int]:
        query = f"""SELECT list_or_sender_hash, count(*) FROM messages
            WHERE account_id = ? AND state {IN_ARRAY} AND NOT read_at AND NOT removed_at
                AND received_at < ? AND list_or_sender_hash != ''
            GROUP BY list_or_sender_hash"""
        parameters = [self._account_id, encode_array(OUTSIDE_JUNK_STATES), received_before]
        return dict(self._database.fetch_rows(query, parameters))

    def _find_messages(
        self, condition: str, *parameters: object, account_term: str = "account_id"
    ) -> list[TrackedMessage]:
        query = f"""SELECT id, {_STATE_COLUMNS}, {_IDENTITY_COLUMNS} FROM messages
            WHERE {account_term} = ? AND {condition} ORDER BY +id"""
        with self._database.begin_read():
            if not (rows := self._database.fetch_rows(query, [self._account_id, *parameters])):
                return []
            locations = self._mailboxes.get_locations(row[0] for row in rows)
        return [_parse_message(row, locations[row[0]]) for row in rows]


def _parse_message(row: Sequence[Any], locations: list[Location]) -> TrackedMessage:
    id_, state, kind, is_spam, source, labeled_at, acted, read_at, removed_at, *rest = row
    keyword, verdict, *identity = rest
    return TrackedMessage(
        id_,
        MessageIdentity._make(identity),
        tuple(locations),
        _STATES[state],
        _KINDS[kind],
        Label(bool(is_spam), LabelSource(source)) if source else None,
        labeled_at,
        bool(acted),
        read_at,
        removed_at,
        keyword,
        _VERDICTS.get(verdict),
    )
