"""Connections and transactions. A reader never waits for a writer."""

import json
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from junkward.storage.errors import translate_errors
from junkward.storage.migrations.runner import upgrade_store
from junkward.storage.paths import DATABASE_NAME
from junkward.storage.schema import create_schema
from junkward.util.files import create_private_directory, open_private_file

BUSY_TIMEOUT_SECONDS = 20.0
MAX_IDLE_CONNECTIONS = 2
# Bind `encode_array(values)` to it. Unlike a list of placeholders, it has no length limit.
IN_ARRAY = "IN (SELECT value FROM json_each(?))"

Parameters = Sequence[object]


def encode_array(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


class _ThreadState(threading.local):
    connection: sqlite3.Connection | None = None  # set during a transaction
    is_writing = False


class Database:
    """A connection pool. Each thread has its own transaction, which nested ones join."""

    def __init__(self, directory: Path, *, create: bool = True) -> None:
        """Unless `create` is set, a missing store reads as empty and is not created."""
        self.directory = directory
        self.path = directory / DATABASE_NAME
        self.rollback_count = 0  # lets a cache detect that it read uncommitted rows
        self._thread = _ThreadState()
        self._idle_connections: deque[sqlite3.Connection] = deque()
        # Threads queue here, because SQLite's busy handler polls and can time out.
        self._write_lock = threading.Lock()
        if create:
            create_private_directory(directory)
            # Closing any descriptor of an open store would release SQLite's locks on it.
            if not self.path.exists():
                os.close(open_private_file(self.path, os.O_CREAT))
        self._is_in_memory = not self.path.exists()
        if not self._is_in_memory:
            with self._borrow_connection() as connection:
                upgrade_store(connection, self.path)

    def begin_read(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._begin_transaction(is_writing=False)

    def begin_write(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._begin_transaction(is_writing=True)

    def execute(self, query: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run one write, in the current transaction or in its own."""
        if self._thread.is_writing and self._thread.connection:
            return self._thread.connection.execute(query, parameters)
        with self.begin_write() as connection:
            return connection.execute(query, parameters)

    def execute_many(self, query: str, rows: Sequence[Parameters]) -> None:
        if rows:
            with self.begin_write() as connection:
                connection.executemany(query, rows)

    def fetch_rows(self, query: str, parameters: Parameters = ()) -> list[Any]:
        if self._thread.connection:
            return self._thread.connection.execute(query, parameters).fetchall()
        with self._borrow_connection() as connection:
            return connection.execute(query, parameters).fetchall()

    def fetch_column(self, query: str, parameters: Parameters = ()) -> list[Any]:
        return [row[0] for row in self.fetch_rows(query, parameters)]

    def vacuum_store(self) -> None:
        """Remove every trace of deleted rows from the file and its write-ahead log."""
        with self._write_lock, self._borrow_connection() as connection:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()

    def _commit(self, connection: sqlite3.Connection) -> None:
        connection.execute("COMMIT")

    @contextmanager
    def _begin_transaction(self, *, is_writing: bool) -> Iterator[sqlite3.Connection]:
        thread = self._thread
        if thread.connection:
            if is_writing and not thread.is_writing:
                raise RuntimeError("begin_write() was called inside begin_read().")
            yield thread.connection
            return
        with self._borrow_connection() as connection:
            thread.connection, thread.is_writing = connection, is_writing
            try:
                if is_writing:
                    yield from self._run_write(connection)
                else:
                    connection.execute("BEGIN")
                    yield connection
            finally:
                thread.connection, thread.is_writing = None, False
                connection.rollback()

    def _run_write(self, connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
        with self._write_lock:
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield connection
                self._commit(connection)
            except BaseException:
                self.rollback_count += 1
                connection.rollback()
                raise

    @contextmanager
    def _borrow_connection(self) -> Iterator[sqlite3.Connection]:
        with translate_errors(self.path):
            try:
                connection = self._idle_connections.pop()
            except IndexError:
                connection = self._open_connection()
            try:
                yield connection
            finally:
                if len(self._idle_connections) < MAX_IDLE_CONNECTIONS:
                    self._idle_connections.append(connection)
                else:
                    connection.close()

    def _open_connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            ":memory:" if self._is_in_memory else self.path,
            timeout=BUSY_TIMEOUT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        # FULL: a move operation must survive any power failure that the move itself survives.
        # On macOS that also needs fullfsync.
        connection.executescript(
            """PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
            PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"""
        )
        if self._is_in_memory:
            create_schema(connection)
        return connection
