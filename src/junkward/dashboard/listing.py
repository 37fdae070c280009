"""One page of a list of messages."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from flask import request

from junkward.domain.history import HistoryEntry
from junkward.reasons.history import DescribedEntry, describe_entries
from junkward.storage.database import Database
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.storage.review_queue import find_review_entry_ids

PAGE_SIZE = 50


class Row(NamedTuple):
    latest: HistoryEntry
    decision: DescribedEntry


class Listing(NamedTuple):
    rows: list[Row]
    offset: int
    total_count: int

    @property
    def page_number(self) -> int:
        return -(-self.offset // PAGE_SIZE) + 1


def create_rows(database: Database, latest_entries: Sequence[HistoryEntry]) -> list[Row]:
    decisions = HistoryRepository(database).find_decisions(latest_entries)
    return list(map(Row, latest_entries, describe_entries(database, decisions)))


def list_review_queue(database: Database) -> Listing:
    with database.begin_read():
        entry_ids = find_review_entry_ids(database)
        offset = _get_offset(len(entry_ids))
        entries = HistoryRepository(database).find_by_ids(entry_ids[offset : offset + PAGE_SIZE])
        return Listing(create_rows(database, entries), offset, len(entry_ids))


def list_messages(database: Database, query: HistoryQuery) -> Listing:
    history, query = HistoryRepository(database), replace(query, latest_only=True)
    with database.begin_read():
        total_count = history.count_entries(query)
        offset = _get_offset(total_count)
        # With the exact limit, the scan stops at the last match.
        limit = min(PAGE_SIZE, total_count - offset)
        entries = history.find_entries(replace(query, limit=limit, offset=offset)) if limit else []
        return Listing(create_rows(database, entries), offset, total_count)


def _get_offset(total_count: int) -> int:
    """`reviewed` counts the rows that have left the previous page. It clamps to the end."""
    page_index = request.args.get("page", 1, type=int) - 1
    offset = max(0, page_index * PAGE_SIZE - request.args.get("reviewed", 0, type=int))
    return offset if offset < total_count else max(0, total_count - 1) // PAGE_SIZE * PAGE_SIZE
