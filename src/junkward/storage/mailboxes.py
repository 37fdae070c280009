"""An account's mailboxes, and the locations of its messages in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from junkward.domain.flags import DELETED, SEEN, Flags
from junkward.domain.mailboxes import Location, Mailbox, MailboxStatus, Role, is_ham_mailbox
from junkward.domain.messages import JUNK_STATES
from junkward.storage.database import IN_ARRAY, Database, encode_array

_HAS_UID = f"mailbox_id = ? AND uid {IN_ARRAY}"
_STATE_COLUMNS = """role, uidvalidity, uidnext, message_count, modseq, is_sync_complete, scanned_at,
    all_flags_fetched_at, newest_received_at, has_unobserved_junk, filtered_below_uid"""


class MailboxRepository:
    def __init__(self, database: Database, account_id: int) -> None:
        self._database, self._account_id = database, account_id

    def get_mailboxes(self) -> dict[str, Mailbox]:
        query = f"SELECT id, name, {_STATE_COLUMNS} FROM mailboxes WHERE account_id = ?"
        rows = self._database.fetch_rows(query, [self._account_id])
        return {row[1]: _parse_mailbox(row) for row in rows}

    def save_mailbox(self, mailbox: Mailbox) -> Mailbox:
        """Insert or update `mailbox`, and return it with its id."""
        values = ", ".join(f"?{number}" for number in range(4, 15))
        cursor = self._database.execute(
            f"""INSERT INTO mailboxes (id, account_id, name, {_STATE_COLUMNS})
            VALUES (?1, ?2, ?3, {values})
            ON CONFLICT (id) DO UPDATE SET ({_STATE_COLUMNS}) = ({values})""",
            [
                *(mailbox.id or None, self._account_id, mailbox.name, mailbox.role),
                *(*mailbox.status, mailbox.is_sync_complete, mailbox.scanned_at),
                *(mailbox.all_flags_fetched_at, mailbox.newest_received_at),
                *(mailbox.has_unobserved_junk, mailbox.filtered_below_uid),
            ],
        )
        return mailbox._replace(id=mailbox.id or cursor.lastrowid or 0)

    def remove_mailbox(self, mailbox: Mailbox) -> None:
        self._database.execute("DELETE FROM mailboxes WHERE id = ?", [mailbox.id])

    def get_uids(self, mailbox: Mailbox, min_uid: int = 0) -> set[int]:
        query = "SELECT uid FROM locations WHERE mailbox_id = ? AND uid >= ?"
        return set(self._database.fetch_column(query, [mailbox.id, min_uid]))

    def get_min_uid(self, mailbox: Mailbox) -> int:
        query = "SELECT min(uid) FROM locations WHERE mailbox_id = ?"
        return self._database.fetch_column(query, [mailbox.id])[0] or mailbox.status.uidnext

    def get_flags(self, mailbox: Mailbox, uids: Iterable[int]) -> dict[int, Flags]:
        query = f"SELECT uid, flags FROM locations WHERE {_HAS_UID}"
        rows = self._database.fetch_rows(query, [mailbox.id, encode_array(uids)])
        return {uid: _parse_flags(text) for uid, text in rows}

    def get_newest_flags(self, mailbox: Mailbox, limit: int = -1) -> dict[int, Flags]:
        query = "SELECT uid, flags FROM locations WHERE mailbox_id = ? ORDER BY uid DESC LIMIT ?"
        rows = self._database.fetch_rows(query, [mailbox.id, limit])
        return {uid: _parse_flags(text) for uid, text in rows}

    def get_unread_flags(self, mailbox: Mailbox) -> dict[int, Flags]:
        """Return the flags of the unread messages that reading would label."""
        query = """SELECT uid, flags FROM locations CROSS JOIN messages ON messages.id = message_id
            WHERE mailbox_id = ? AND NOT instr(flags, ?)
                AND (state = 'junk' OR state = 'retained' AND label_source IS NULL)"""
        rows = self._database.fetch_rows(query, [mailbox.id, SEEN])
        return {uid: _parse_flags(text) for uid, text in rows}

    def count_live_locations(self, role: Role) -> int:
        query = """SELECT count(*) FROM mailboxes CROSS JOIN locations ON mailbox_id = mailboxes.id
            WHERE account_id = ? AND role = ? AND NOT instr(flags, ?)"""
        return int(self._database.fetch_column(query, [self._account_id, role, DELETED])[0])

    def find_ham_mailboxes(
        self, mailbox_ids: Collection[int], ignored_message_ids: Collection[int] = ()
    ) -> set[int]:
        """Return those of `mailbox_ids` whose content shows that they hold ham."""
        if not mailbox_ids:
            return set()
        query = f"""SELECT mailbox_id, sum(is_assessed AND NOT is_spam), sum(is_spam) FROM (
                SELECT mailbox_id, state {IN_ARRAY} OR effective_verdict IS 'spam' AND NOT (
                        label_is_spam IS 0 AND label_source IN ('move', 'forward', 'command')
                    ) AS is_spam,
                    effective_verdict IS NOT NULL OR label_is_spam IS 0
                        AND message_id NOT IN (SELECT message_id FROM jobs) AS is_assessed
                FROM locations CROSS JOIN messages ON messages.id = message_id
                WHERE mailbox_id {IN_ARRAY} AND message_id NOT {IN_ARRAY})
            GROUP BY mailbox_id"""
        parameters = [
            encode_array(JUNK_STATES),
            *map(encode_array, (mailbox_ids, ignored_message_ids)),
        ]
        has_trash = any(item.role is Role.TRASH for item in self.get_mailboxes().values())
        return {
            mailbox_id
            for mailbox_id, ham_count, spam_count in self._database.fetch_rows(query, parameters)
            if is_ham_mailbox(ham_count, spam_count, has_trash=has_trash)
        }

    def set_flags(self, mailbox: Mailbox, flags_by_uid: Mapping[int, Flags]) -> None:
        rows = [(_format_flags(flags), mailbox.id, uid) for uid, flags in flags_by_uid.items()]
        query = "UPDATE locations SET flags = ? WHERE mailbox_id = ? AND uid = ?"
        self._database.execute_many(query, rows)

    def get_message_ids(self, mailbox: Mailbox, uids: Iterable[int]) -> list[int]:
        query = f"SELECT message_id FROM locations WHERE {_HAS_UID}"
        return self._database.fetch_column(query, [mailbox.id, encode_array(uids)])

    def get_locations(self, message_ids: Iterable[int]) -> defaultdict[int, list[Location]]:
        mailboxes = {mailbox.id: mailbox for mailbox in self.get_mailboxes().values()}
        query = f"""SELECT message_id, id, mailbox_id, uid, flags, size, restore_candidate_at
            FROM locations WHERE message_id {IN_ARRAY}"""
        rows = self._database.fetch_rows(query, [encode_array(message_ids)])
        locations: defaultdict[int, list[Location]] = defaultdict(list)
        for message_id, id_, mailbox_id, uid, flags, size, candidate_at in rows:
            location = Location(
                id_, mailboxes[mailbox_id], uid, _parse_flags(flags), size, candidate_at
            )
            locations[message_id].append(location)
        return locations

    def add_location(self, message_id: int, location: Location) -> int:
        """Store `location` and return its id. If `location.id` is 0, a new id is assigned."""
        cursor = self._database.execute(
            """INSERT OR REPLACE INTO locations (
                id, mailbox_id, uid, message_id, flags, size, restore_candidate_at)
            VALUES (?, ?, ?, ?, ?, ?, ?)""",
            [
                *(location.id or None, location.mailbox.id, location.uid, message_id),
                *(_format_flags(location.flags), location.size, location.restore_candidate_at),
            ],
        )
        return cursor.lastrowid or 0

    def remove_locations(self, mailbox: Mailbox, uids: Iterable[int]) -> None:
        query = f"DELETE FROM locations WHERE {_HAS_UID}"
        self._database.execute(query, [mailbox.id, encode_array(uids)])

    def remove_moved_locations(self, mailbox: Mailbox, uids: Collection[int]) -> None:
        """Also lower the count, or the next scan would take them for unobserved removals."""
        with self._database.begin_write():
            query = f"""UPDATE mailboxes SET message_count = message_count -
                (SELECT count(*) FROM locations WHERE {_HAS_UID} AND uid < uidnext) WHERE id = ?"""
            self._database.execute(query, [mailbox.id, encode_array(uids), mailbox.id])
            self.remove_locations(mailbox, uids)

    def set_restore_candidates(
        self, message_id: int, location_ids: Iterable[int], now: float
    ) -> None:
        """Mark exactly `location_ids`. One that is already marked keeps its time."""
        self._database.execute(
            f"""UPDATE locations SET restore_candidate_at =
                iif(id {IN_ARRAY}, iif(restore_candidate_at, restore_candidate_at, ?), 0)
            WHERE message_id = ?""",
            [encode_array(location_ids), now, message_id],
        )

    def prune_locations(self, max_count_per_mailbox: int) -> None:
        """Stop tracking the oldest messages of each large mailbox, unless work on them is due."""
        self._database.execute_many(
            """DELETE FROM locations WHERE id IN (
                SELECT id FROM locations WHERE mailbox_id = ?
                ORDER BY uid DESC LIMIT -1 OFFSET ?)
            AND message_id NOT IN (SELECT message_id FROM jobs
                UNION SELECT message_id FROM move_operations)
            AND (SELECT state FROM messages WHERE messages.id = message_id)
                IN ('retained', 'restored', 'junk')""",
            [(mailbox.id, max_count_per_mailbox) for mailbox in self.get_mailboxes().values()],
        )


def _parse_mailbox(row: Sequence[Any]) -> Mailbox:
    id_, name, role, *status, is_complete, scanned_at, flags_at, newest_at, has_junk, uid = row
    cursor = (bool(is_complete), scanned_at, flags_at, newest_at, bool(has_junk), uid)
    return Mailbox(id_, name, Role(role), MailboxStatus(*status), *cursor)


@lru_cache(maxsize=256)
def _parse_flags(text: str) -> Flags:
    return frozenset(text.split())


@lru_cache(maxsize=256)
def _format_flags(flags: Flags) -> str:
    return " ".join(sorted(flags))
