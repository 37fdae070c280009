"""Create a new store, or upgrade an old one atomically after a backup."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from junkward.storage.copying import copy_store
from junkward.storage.errors import NewerStoreError, StoreError
from junkward.storage.migrations import version_2
from junkward.storage.paths import (
    BACKUP_PATTERN,
    MODEL_PATTERN,
    REPLACED_STATE_PATTERN,
    get_backup_path,
)
from junkward.storage.schema import FORMAT_VERSION, create_schema
from junkward.util.durations import DAY

log = logging.getLogger(__name__)

BACKUP_RETENTION_DAYS = 14

# Each function upgrades a store from the format that is its key to the next one.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: version_2.migrate_store}


def upgrade_store(connection: sqlite3.Connection, path: Path) -> None:
    version = _read_version(connection, path)
    if version == 0:
        _initialize_store(connection, path)
    elif version < FORMAT_VERSION:
        _migrate_exclusively(connection, path)
    else:
        remove_backups(path.parent, BACKUP_RETENTION_DAYS * DAY)


def remove_backups(directory: Path, min_age_seconds: float = 0) -> None:
    for path in (*directory.glob(BACKUP_PATTERN), *directory.glob(REPLACED_STATE_PATTERN)):
        if not min_age_seconds or time.time() - path.stat().st_mtime >= min_age_seconds:
            path.unlink(missing_ok=True)


def _initialize_store(connection: sqlite3.Connection, path: Path) -> None:
    if any(path.parent.glob(MODEL_PATTERN)):
        log.warning("%s is missing or empty, so the earlier training examples are lost.", path)
    connection.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;")
    with _begin_upgrade(connection):
        if _read_version(connection, path) == 0:  # another process may have been first
            create_schema(connection)


def _migrate_exclusively(connection: sqlite3.Connection, path: Path) -> None:
    from junkward.util.locks import DaemonRunningError, acquire_daemon_lock, create_lock

    # The outer lock distinguishes another migration, which ends soon, from an old daemon.
    with create_lock(path.parent, "migration"):
        if (version := _read_version(connection, path)) == FORMAT_VERSION:
            return
        try:
            with acquire_daemon_lock(path.parent):
                _migrate_store(connection, path, version)
        except DaemonRunningError:
            raise StoreError(
                f"{path} must be upgraded from format {version}, but an older junkward is running "
                "on it. Restart that process, or run `junkward service install` to restart the "
                "service."
            ) from None


def _migrate_store(connection: sqlite3.Connection, path: Path, version: int) -> None:
    backup_path = get_backup_path(path.parent, version)
    copy_store(path, backup_path)
    # With foreign keys on, dropping a rebuilt table would cascade to the rows that refer to it.
    connection.execute("PRAGMA foreign_keys = OFF")
    try:
        with _begin_upgrade(connection):
            for source_version in range(version, FORMAT_VERSION):
                MIGRATIONS[source_version](connection)
            if violation := connection.execute("PRAGMA foreign_key_check").fetchone():
                raise StoreError(
                    f"Cannot upgrade {path}: a row of {violation[0]} refers to a missing row of "
                    f"{violation[2]}. The store is unchanged. Run `junkward repair`."
                )
    except (sqlite3.Error, StoreError):
        backup_path.unlink()  # the store is unchanged, and a copy of a damaged one is no backup
        raise
    finally:
        connection.execute("PRAGMA foreign_keys = ON")
    log.warning("Upgraded the store to format %d. Its backup is %s.", FORMAT_VERSION, backup_path)
    connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


@contextmanager
def _begin_upgrade(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _read_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise NewerStoreError(
            f"{path} has format {version}, from a newer junkward. "
            "Upgrade junkward to use it; it has not been changed."
        )
    return version
