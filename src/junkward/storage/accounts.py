"""An account's sync state, and the correspondence found in its Sent mailbox."""

from collections.abc import Iterable
from typing import NamedTuple

from junkward.config.settings import Account
from junkward.domain.messages import TrackedMessage
from junkward.storage.database import IN_ARRAY, Database, encode_array


class AccountState(NamedTuple):
    id: int = 0  # 0 until the first sync
    initial_sync_at: float = 0
    has_inbox_report: bool = False
    last_sync_at: float = 0
    clock_jumped_at: float = 0  # the first time that the clock showed after its last large jump
    has_hold_alert: bool = False  # a digest has reported the current hold
    error_message: str = ""
    digest_period_start: float = 0
    pending_digest_id: int = 0


class AccountRepository:
    def __init__(self, database: Database, account: Account) -> None:
        self._database = database
        self._key = (account.name, account.login)

    def get_state(self) -> AccountState:
        query = """SELECT id, initial_sync_at, has_inbox_report, last_sync_at, clock_jumped_at,
            has_hold_alert, error_message, digest_period_start, pending_digest_id
            FROM accounts WHERE name = ? AND login = ?"""
        rows = self._database.fetch_rows(query, self._key)
        return AccountState(*rows[0]) if rows else AccountState()

    def get_or_create_id(self) -> int:
        if not self.get_state().id:
            query = "INSERT OR IGNORE INTO accounts (name, login) VALUES (?, ?)"
            self._database.execute(query, self._key)
        return self.get_state().id

    def record_initial_sync(self, now: float) -> None:
        self._update_columns("initial_sync_at = ?", now)

    def record_inbox_report(self) -> None:
        self._update_columns("has_inbox_report = 1")

    def record_sync(self, now: float, error_message: str) -> None:
        self._update_columns("last_sync_at = ?, error_message = ?", now, error_message)

    def record_error(self, error_message: str) -> None:
        self.get_or_create_id()
        self._update_columns("error_message = ?", error_message)

    def record_clock_jump(self, now: float) -> None:
        self._update_columns("clock_jumped_at = ?", now)

    def set_hold_alert(self, *, is_uploaded: bool) -> None:
        self._update_columns("has_hold_alert = ?", is_uploaded)

    def start_digest_period(self, start: float) -> None:
        self._update_columns("digest_period_start = ?, pending_digest_id = 0", start)

    def set_pending_digest(self, message_id: int) -> None:
        self._update_columns("pending_digest_id = ?", message_id)

    def _update_columns(self, assignments: str, *values: float | str) -> None:
        query = f"UPDATE accounts SET {assignments} WHERE name = ? AND login = ?"
        self._database.execute(query, [*values, *self._key])


def find_stored_accounts(database: Database) -> tuple[Account, ...]:
    """Return, for each name, the account that was synced last. The store has no other setting."""
    query = """SELECT name, login, 'account-' || name IN (SELECT name FROM models),
        max(last_sync_at) FROM accounts GROUP BY name"""
    accounts = []
    for name, login, has_own_model, _ in database.fetch_rows(query):
        user, _, host = login.rpartition(" at ")
        accounts.append(Account(name=name, user=user, host=host, has_own_model=has_own_model))
    return tuple(accounts)


class CorrespondenceRepository:
    """Hashes of the addresses that the user wrote to, and of the Message-IDs of that mail."""

    def __init__(self, database: Database, account_id: int) -> None:
        self._database, self._account_id = database, account_id

    def add_hashes(self, hashes: Iterable[str], sent_message_id: int) -> None:
        query = """INSERT OR IGNORE INTO correspondence (account_id, hash, sent_message_id)
            VALUES (?, ?, ?)"""
        self._database.execute_many(
            query, [(self._account_id, value, sent_message_id) for value in hashes]
        )

    def revoke_trust(self, sent_message_id: int) -> None:
        """Remove the hashes that this sent message added."""
        query = "DELETE FROM correspondence WHERE account_id = ? AND sent_message_id = ?"
        self._database.execute(query, [self._account_id, sent_message_id])

    def add_sent_text(self, message: TrackedMessage, tokens: bytes) -> None:
        query = """INSERT OR IGNORE INTO sent_texts (message_id, message_id_hash, sent_at, tokens)
            VALUES (?, ?, ?, ?)"""
        identity = message.identity
        self._database.execute(
            query, [message.id, identity.message_id_hash, identity.received_at, tokens]
        )

    def find_sent_texts(self, message_id_hash: str) -> list[bytes]:
        query = "SELECT tokens FROM sent_texts WHERE message_id_hash = ?"
        return self._database.fetch_column(query, [message_id_hash])

    def expire_sent_texts(self, sent_before: float) -> None:
        self._database.execute("DELETE FROM sent_texts WHERE sent_at < ?", [sent_before])

    def find_hashes(self, hashes: Iterable[str]) -> set[str]:
        query = f"SELECT hash FROM correspondence WHERE account_id = ? AND hash {IN_ARRAY}"
        return set(self._database.fetch_column(query, [self._account_id, encode_array(hashes)]))
