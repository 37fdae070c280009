"""The notices and the undo records of recent actions. They end with the process."""

import secrets
import threading
from typing import NamedTuple, TypeVar

from junkward.dashboard.listing import Row
from junkward.domain.history import HistoryEntry
from junkward.services.labeling import Reversal

MAX_RECORDS = 1000

Key = TypeVar("Key")
Value = TypeVar("Value")


class Notice(NamedTuple):
    text: str = ""
    is_error: bool = False
    row: Row | None = None  # the message that the action changed


class Feedback:
    def __init__(self) -> None:
        self._notices: dict[str, Notice] = {}
        self._reversals: dict[HistoryEntry, Reversal] = {}
        self._lock = threading.Lock()

    def add_notice(self, notice: Notice) -> str:
        self._add_record(self._notices, notice_id := secrets.token_urlsafe(8), notice)
        return notice_id

    def pop_notice(self, notice_id: str) -> Notice | None:
        """A notice is shown once, so that a reload does not repeat it."""
        with self._lock:
            return self._notices.pop(notice_id, None)

    def add_reversal(self, entry: HistoryEntry, reversal: Reversal) -> None:
        self._add_record(self._reversals, entry, reversal)

    def get_reversal(self, entry: HistoryEntry) -> Reversal | None:
        return self._reversals.get(entry)

    def can_undo(self, entry: HistoryEntry) -> bool:
        return entry in self._reversals

    def _add_record(self, records: dict[Key, Value], key: Key, value: Value) -> None:
        with self._lock:
            records[key] = value
            if len(records) > MAX_RECORDS:
                del records[next(iter(records))]
