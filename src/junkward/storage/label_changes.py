"""The recent moves that labeled an account's messages, and those whose labels are held."""

from collections.abc import Collection

from junkward.domain.holds import BULK_MOVE_WINDOW_SECONDS, LabelChange, MovedMessage, MoveKind
from junkward.domain.labels import Label, LabelSource
from junkward.domain.messages import HELD_STATES, JUNK_STATES
from junkward.storage.database import IN_ARRAY, Database, encode_array
from junkward.storage.messages import MessageRepository

_JOIN = "label_changes CROSS JOIN messages ON id = label_changes.message_id AND account_id = ?"


class LabelChangeRepository:
    def __init__(self, database: Database, account_id: int) -> None:
        self._database, self._account_id = database, account_id
        self._messages = MessageRepository(database, account_id)

    def save_change(self, message_id: int, change: LabelChange) -> None:
        query = """INSERT OR REPLACE INTO label_changes (
            message_id, move_kind, previous_is_spam, previous_source, changed_at)
            VALUES (?, ?, ?, ?, ?)"""
        previous_label = change.previous_label or (None, None)
        self._database.execute(query, [message_id, change.kind, *previous_label, change.changed_at])

    def remove_change(self, message_id: int) -> None:
        self._database.execute("DELETE FROM label_changes WHERE message_id = ?", [message_id])

    def expire_changes(self, changed_before: float) -> None:
        query = f"""DELETE FROM label_changes WHERE changed_at < ? AND NOT EXISTS (
            SELECT 1 FROM messages WHERE id = message_id AND state {IN_ARRAY})"""
        self._database.execute(query, [changed_before, encode_array(HELD_STATES)])

    def find_recent_moves(self, now: float, *, is_to_junk: bool) -> list[MovedMessage]:
        """The window starts at the oldest untrained move, so that a crash does not shorten it."""
        query = f"""SELECT min(changed_at) FROM {_JOIN}
            CROSS JOIN jobs ON jobs.message_id = id AND jobs.kind = 'train'"""
        if (untrained_at := self._database.fetch_column(query, [self._account_id])[0]) is None:
            return []
        since = min(now, untrained_at) - BULK_MOVE_WINDOW_SECONDS
        moved = self._find_moves(
            "changed_at > ? AND (move_kind != 'from_junk') = ?", since, is_to_junk
        )
        return [pair for pair in moved if (pair[0].state in JUNK_STATES) == is_to_junk]

    def find_former_ham(self, message_ids: Collection[int]) -> list[int]:
        query = f"""SELECT message_id FROM label_changes
            WHERE message_id {IN_ARRAY} AND previous_is_spam = 0"""
        return (
            self._database.fetch_column(query, [encode_array(message_ids)]) if message_ids else []
        )

    def find_held_moves(self) -> list[MovedMessage]:
        return self._find_moves(f"state {IN_ARRAY}", encode_array(HELD_STATES))

    def _find_moves(self, condition: str, *parameters: object) -> list[MovedMessage]:
        query = f"""SELECT id, move_kind, previous_is_spam, previous_source, changed_at
            FROM {_JOIN} WHERE {condition}"""
        rows = self._database.fetch_rows(query, [self._account_id, *parameters])
        changes = {
            id_: LabelChange(
                MoveKind(kind), source and Label(bool(is_spam), LabelSource(source)), changed_at
            )
            for id_, kind, is_spam, source, changed_at in rows
        }
        return [(message, changes[message.id]) for message in self._messages.find_by_ids(changes)]
