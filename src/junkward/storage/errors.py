"""Translate SQLite errors into messages that name the remediation."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from junkward.util.errors import JunkwardError

_CHECK_PERMISSIONS = "Check that you own the file and can write to its directory."
_REMEDIATION_BY_CODE = {
    sqlite3.SQLITE_BUSY: "Close the other program that has it open; nothing was lost.",
    sqlite3.SQLITE_FULL: "Free some disk space; nothing was lost.",
    sqlite3.SQLITE_IOERR: "Check that the disk has space and works; nothing was lost.",
    sqlite3.SQLITE_CANTOPEN: _CHECK_PERMISSIONS,
    sqlite3.SQLITE_READONLY: _CHECK_PERMISSIONS,
    sqlite3.SQLITE_PERM: _CHECK_PERMISSIONS,
}


class StoreError(JunkwardError):
    """The store is unavailable. Committed data is intact."""


class DamagedStoreError(StoreError):
    pass


class NewerStoreError(StoreError):
    pass


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedStoreError(
                f"{path} is damaged ({error}). Your mail is untouched. Run `junkward restore` "
                "with a backup, or `junkward repair` to recover what can be read."
            ) from error
        if code not in _REMEDIATION_BY_CODE:
            raise
        raise StoreError(f"Cannot use {path}: {error}. {_REMEDIATION_BY_CODE[code]}") from error
