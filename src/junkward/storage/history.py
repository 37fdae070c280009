"""The history of decisions and labels of all accounts."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from junkward.domain.choices import Verdict
from junkward.domain.decisions import Reason
from junkward.domain.history import (
    CORRECTION_ACTIONS,
    IMPORT_REASONS,
    Action,
    CurrentLabel,
    CurrentLocation,
    HistoryEntry,
    is_short_id,
)
from junkward.domain.mailboxes import Role
from junkward.mail.folding import fold_search_text
from junkward.storage.database import IN_ARRAY, Database, encode_array
from junkward.util.durations import DAY
from junkward.util.errors import UsageError

MAX_SEARCH_WORDS = 20

_IS_IMPORTED = f"""account_id = ? AND mailbox_name = ? AND created_at > ?
    AND reason IN {tuple(map(str, IMPORT_REASONS))}"""
# The CurrentLabel of a message, from its latest entry.
_CURRENT_LABEL = """CASE
    WHEN reason = 'score' THEN verdict
    WHEN action = 'learnt spam' THEN 'marked_spam'
    WHEN action IN ('learnt ham', 'undone') THEN 'marked_ham'
    WHEN reason = 'block_list' THEN 'blocked'
    WHEN reason = 'allow_list' THEN 'allowed'
    WHEN action IN ('moved', 'flagged', 'would move') THEN 'spam'
    WHEN reason IN ('correspondent', 'reply', 'own_message', 'ham_in_junk', 'own_forward')
        THEN 'ham'
    ELSE verdict END"""
_LIVE_LOCATIONS = """mailboxes JOIN locations ON mailbox_id = mailboxes.id
    AND role != 'all' AND NOT instr(flags, '\\deleted')"""
# A message with several copies is reported in the first of these.
_ROLE_ORDER = (Role.INBOX, Role.ARCHIVE, Role.USER, Role.JUNK, Role.TRASH, Role.SENT, Role.IGNORED)
_VERDICTS, _ACTIONS, _REASONS = (
    {item.value: item for item in choices} for choices in (Verdict, Action, Reason)
)


@dataclass(frozen=True, kw_only=True)
class HistoryQuery:
    """An empty field matches every entry."""

    account_name: str | None = None
    verdict: str | None = None
    actions: Sequence[Action] = ()
    since: float | None = None
    until: float | None = None
    text: str | None = None  # each of its words must be in the sender or the subject
    fingerprint_prefix: str = ""
    sender_address: str = ""
    latest_only: bool = False  # only each message's last entry
    labels: Sequence[CurrentLabel] = ()  # it requires latest_only
    roles: Sequence[Role] = ()  # of the mailbox that the message is in now
    is_untracked: bool = False  # the message is in no mailbox
    limit: int | None = None
    offset: int = 0


class HistoryRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_entries(self, account_id: int, entries: Sequence[HistoryEntry]) -> None:
        self._database.execute_many(
            """INSERT INTO history (account_id, message_id, fingerprint, created_at, sender,
                sender_address, subject, mailbox_name, score, verdict, action, reason,
                contributions, search_text)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [(account_id, *entry[1:-1], _build_search_text(entry)) for entry in entries],
        )

    def count_imported(self, account_id: int, mailbox_name: str, since: float) -> int:
        query = f"SELECT total(message_count) FROM history WHERE {_IS_IMPORTED}"
        return int(self._database.fetch_column(query, [account_id, mailbox_name, since])[0])

    def replace_imported(
        self, account_id: int, mailbox_name: str, since: float, entry: HistoryEntry, count: int
    ) -> None:
        """Replace the entries that `count_imported` counts with one for `count` messages."""
        with self._database.begin_write() as connection:
            query = f"DELETE FROM history WHERE {_IS_IMPORTED}"
            connection.execute(query, [account_id, mailbox_name, since])
            self.add_entries(account_id, [entry])
            query = "UPDATE history SET message_count = ? WHERE id = last_insert_rowid()"
            connection.execute(query, [count])

    def find_logged_ids(self, message_ids: Iterable[int]) -> set[int]:
        query = f"SELECT message_id FROM history WHERE message_id {IN_ARRAY}"
        return set(self._database.fetch_column(query, [encode_array(message_ids)]))

    def get_first_move_time(self, account_id: int) -> float:
        """Return 0 if there is none."""
        query = """SELECT min(created_at) FROM history
            WHERE action != 'kept' AND action = 'moved' AND account_id = ?"""
        return self._database.fetch_column(query, [account_id])[0] or 0

    def retract_move(self, message_id: int, reason: Reason) -> None:
        """Change the message's last entry from moved to kept."""
        self._database.execute(
            """UPDATE history SET action = 'kept', reason = ?
            WHERE action = 'moved' AND id = (SELECT max(id) FROM history WHERE message_id = ?)""",
            [reason, message_id],
        )

    def remove_later_entries(self, entry: HistoryEntry) -> None:
        """Make `entry` its message's latest again."""
        with self._database.begin_write() as connection:
            query = "DELETE FROM history WHERE message_id = ? AND fingerprint = ? AND id > ?"
            connection.execute(query, [entry.message_id, entry.fingerprint, entry.id])
            connection.execute("UPDATE history SET is_latest = 1 WHERE id = ?", [entry.id])

    def expire_entries(self, max_age_days: int) -> None:
        cutoff = time.time() - max_age_days * DAY
        self._database.execute("DELETE FROM history WHERE created_at < ?", [cutoff])

    def find_entries(self, query: HistoryQuery) -> list[HistoryEntry]:
        """Return the newest first."""
        source, parameters = _build_source(query)
        return self._select_entries(
            f"history.id IN (SELECT id FROM {source} ORDER BY id DESC LIMIT ? OFFSET ?)",
            [*parameters, query.limit or -1, query.offset],
        )

    def count_entries(self, query: HistoryQuery) -> int:
        source, parameters = _build_source(query)
        return int(self._database.fetch_column(f"SELECT count(*) FROM {source}", parameters)[0])

    def find_by_ids(self, entry_ids: Sequence[int]) -> list[HistoryEntry]:
        """Return them in the order of `entry_ids`."""
        entries = self._select_entries(f"history.id {IN_ARRAY}", [encode_array(entry_ids)])
        entry_by_id = {entry.id: entry for entry in entries}
        return [entry_by_id[entry_id] for entry_id in entry_ids if entry_id in entry_by_id]

    def find_by_short_id(self, short_id: str) -> list[HistoryEntry]:
        """Return the entries of the one message that `short_id` identifies, newest first."""
        query = HistoryQuery(fingerprint_prefix=short_id.lower())
        if not is_short_id(short_id) or not (entries := self.find_entries(query)):
            raise UsageError(f"No decision has the id {short_id!r}. `junkward log` lists the ids.")
        if len(fingerprints := {entry.fingerprint for entry in entries}) > 1:
            longer_ids = ", ".join(sorted(fingerprint[:12] for fingerprint in fingerprints))
            raise UsageError(f"{short_id} matches several messages. Give one of: {longer_ids}.")
        return entries

    def find_latest(self, entry: HistoryEntry) -> HistoryEntry:
        """Return the last entry of the same message, or `entry` if all of them have expired."""
        condition = "message_id = ? AND fingerprint = ? AND is_latest"
        return next(iter(self._select_entries(condition, entry.message_key)), entry)

    def find_decisions(self, entries: Sequence[HistoryEntry]) -> list[HistoryEntry]:
        """Replace each correction with the last decision on its message, if there is one."""
        corrected_ids = {item.message_id for item in entries if item.action in CORRECTION_ACTIONS}
        decisions = self._select_entries(
            f"message_id {IN_ARRAY} AND action NOT {IN_ARRAY}",
            [encode_array(corrected_ids), encode_array(CORRECTION_ACTIONS)],
        )
        decision_by_key = {entry.message_key: entry for entry in reversed(decisions)}
        return [decision_by_key.get(entry.message_key, entry) for entry in entries]

    def get_current_labels(self, message_ids: Iterable[int]) -> dict[tuple[int, str], CurrentLabel]:
        query = f"""SELECT message_id, fingerprint, {_CURRENT_LABEL}
            FROM history INDEXED BY history_by_message WHERE message_id {IN_ARRAY} AND is_latest"""
        rows = self._database.fetch_rows(query, [encode_array(message_ids)])
        return {(message_id, key): CurrentLabel(label) for message_id, key, label in rows}

    def get_current_locations(
        self, message_ids: Iterable[int]
    ) -> dict[tuple[int, str], CurrentLocation]:
        query = f"""SELECT message_id, fingerprint, name, role,
                locations.id IN (SELECT source_location_id FROM move_operations)
            FROM {_LIVE_LOCATIONS} JOIN messages ON messages.id = message_id
            WHERE message_id {IN_ARRAY}"""
        rows = self._database.fetch_rows(query, [encode_array(message_ids)])
        rows.sort(key=lambda row: _ROLE_ORDER.index(row[3]), reverse=True)
        return {
            (message_id, key): CurrentLocation(name, Role(role), bool(is_pending))
            for message_id, key, name, role, is_pending in rows
        }

    def _select_entries(self, condition: str, parameters: Sequence[object]) -> list[HistoryEntry]:
        query = f"""SELECT accounts.name, message_id, fingerprint, created_at, sender,
                sender_address, subject, mailbox_name, score, verdict, action, reason,
                contributions, history.id
            FROM history CROSS JOIN accounts ON accounts.id = account_id
            WHERE {condition} ORDER BY history.id DESC"""
        return [
            HistoryEntry._make(
                [*values, _VERDICTS[verdict], _ACTIONS[action], _REASONS[reason], terms, entry_id]
            )
            for *values, verdict, action, reason, terms, entry_id in self._database.fetch_rows(
                query, parameters
            )
        ]


def _build_search_text(entry: HistoryEntry) -> str:
    address = "" if entry.sender_address in entry.sender.lower() else entry.sender_address
    return fold_search_text(f"{entry.sender}{address} {entry.subject}")


def _build_source(query: HistoryQuery) -> tuple[str, list[object]]:
    """Return the table and the WHERE clause of `query`, and their parameters."""
    prefix, located = query.fingerprint_prefix, f"SELECT message_id FROM {_LIVE_LOCATIONS}"
    words = fold_search_text(query.text or "").split()[:MAX_SEARCH_WORDS]
    account_ids = "SELECT id FROM accounts WHERE name = ?"
    candidates: list[tuple[object, str, list[object]]] = [
        (query.account_name, f"account_id IN ({account_ids})", [query.account_name]),
        (query.verdict, "verdict = ?", [query.verdict]),
        (query.actions, f"action {IN_ARRAY}", [encode_array(query.actions)]),
        (query.since, "created_at >= ?", [query.since]),
        (query.until, "created_at < ?", [query.until]),
        (prefix, "fingerprint BETWEEN ? AND ?", [prefix, f"{prefix}g"]),
        (query.sender_address, "sender_address = ?", [query.sender_address]),
        (query.latest_only, "is_latest", []),
        (query.labels, f"{_CURRENT_LABEL} {IN_ARRAY}", [encode_array(query.labels)]),
        (
            query.roles,
            f"message_id IN ({located} AND role {IN_ARRAY})",
            [encode_array(query.roles)],
        ),
        (query.is_untracked, f"message_id NOT IN ({located})", []),
    ]
    candidates += ((word, "instr(search_text, ?)", [word]) for word in words)
    conditions = [(clause, values) for is_used, clause, values in candidates if is_used]
    where = " AND ".join(clause for clause, _ in conditions) or "1"
    return f"history WHERE {where}", [value for _, values in conditions for value in values]
