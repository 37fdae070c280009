"""Learn which Authentication-Results header the user's server writes, from the user's mail."""

from collections.abc import Sequence

from junkward.domain.authserv import select_authserv_id, update_authserv_counts
from junkward.storage.database import Database

FILES = 0  # the `account_id` of mail that `train` reads


class AuthservRepository:
    def __init__(self, database: Database, account_id: int = FILES) -> None:
        self._database, self._account_id = database, account_id

    def get_trusted_id(self) -> str | None:
        """Return "" if the server writes no such header, and None if that is not yet known."""
        trusted_id = select_authserv_id(self._read_counts(self._account_id))
        return select_authserv_id(self._read_counts(FILES)) if trusted_id is None else trusted_id

    def record_ids(self, top_ids: Sequence[str]) -> None:
        """`top_ids` has the id of each message's first header, or "" if it has none."""
        with self._database.begin_write():
            counts = update_authserv_counts(self._read_counts(self._account_id), top_ids)
            self._database.execute(
                "DELETE FROM authserv_counts WHERE account_id = ?", [self._account_id]
            )
            self._database.execute_many(
                "INSERT INTO authserv_counts (account_id, authserv_id, count) VALUES (?, ?, ?)",
                [(self._account_id, *item) for item in counts.items()],
            )

    def _read_counts(self, account_id: int) -> dict[str, float]:
        query = "SELECT authserv_id, count FROM authserv_counts WHERE account_id = ?"
        return dict(self._database.fetch_rows(query, [account_id]))
