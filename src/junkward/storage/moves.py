"""An account's unfinished move operations."""

from collections.abc import Iterable

from junkward.domain.messages import MoveOperation, MoveStatus
from junkward.storage.database import IN_ARRAY, Database, encode_array

_COLUMNS = "source_location_id, message_id, target_name, is_to_junk, size, status, copy_location_id"


class MoveRepository:
    def __init__(self, database: Database, account_id: int) -> None:
        self._database, self._account_id = database, account_id

    def get_operations(self) -> list[MoveOperation]:
        query = f"SELECT {_COLUMNS} FROM move_operations WHERE account_id = ? ORDER BY 1"
        rows = self._database.fetch_rows(query, [self._account_id])
        return [
            MoveOperation(source, message, target, bool(is_to_junk), size, MoveStatus(status), copy)
            for source, message, target, is_to_junk, size, status, copy in rows
        ]

    def save_operations(self, operations: Iterable[MoveOperation]) -> None:
        query = f"""INSERT OR REPLACE INTO move_operations (account_id, {_COLUMNS})
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
        self._database.execute_many(query, [(self._account_id, *item) for item in operations])

    def remove_operations(self, operations: Iterable[MoveOperation]) -> None:
        ids = encode_array(operation.source_location_id for operation in operations)
        query = f"DELETE FROM move_operations WHERE source_location_id {IN_ARRAY}"
        self._database.execute(query, [ids])
