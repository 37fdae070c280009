"""Recover the examples of a damaged store."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from junkward.storage.database import Database
from junkward.storage.errors import DamagedStoreError, translate_errors
from junkward.storage.examples import FEATURE_COLUMNS
from junkward.storage.migrations.version_2 import convert_label_source
from junkward.storage.paths import (
    DAMAGED_PATTERN,
    DATABASE_NAME,
    MODEL_PATTERN,
)
from junkward.util.files import remove_files

_MAX_READ_ERRORS, _MAX_SKIPPED_IDS = 200, 4096
# Each format's extra columns, and its queries for examples and for token texts.
# A damaged store of format 1 cannot be migrated.
_RECOVERY_QUERIES = (
    (
        "label_revision, sender_hash",
        """SELECT id, model, fingerprint, is_spam, origin, taught_at, added, sender, tokens
        FROM lessons NOT INDEXED WHERE id > ? AND removed IS NULL ORDER BY id""",
        "SELECT model, token, spelling FROM spellings",
    ),
    (
        f"label_revision, {FEATURE_COLUMNS}",
        f"""SELECT id, model_name, fingerprint, is_spam, label_source, created_at,
            label_revision, {FEATURE_COLUMNS}, tokens
        FROM training_examples NOT INDEXED WHERE id > ? AND removed_revision IS NULL ORDER BY id""",
        "SELECT model_name, token, text FROM token_texts",
    ),
)


def check_integrity(directory: Path) -> bool:
    path = directory / DATABASE_NAME
    if not path.exists():
        return True
    try:
        with translate_errors(path), closing(sqlite3.connect(path)) as connection:
            is_intact = connection.execute("PRAGMA quick_check").fetchone()[0] == "ok"
            return is_intact and not connection.execute("PRAGMA foreign_key_check").fetchone()
    except DamagedStoreError:
        return False


def rename_damaged_store(directory: Path) -> Path:
    damaged_path = directory / DAMAGED_PATTERN.replace("*", time.strftime("%Y%m%d-%H%M%S"))
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            (directory / f"{DATABASE_NAME}{suffix}").rename(f"{damaged_path}{suffix}")
    remove_files(directory, MODEL_PATTERN)
    return damaged_path


def repair_store(directory: Path) -> tuple[Path, int]:
    """Rename the store and copy its readable examples to a new one. Return its path and the count.

    Message tracking is not copied: with rows missing it could mislead, and a sync rebuilds it.
    """
    damaged_path = rename_damaged_store(directory)
    with (
        closing(Database(directory)) as database,
        database.begin_write() as target,
        closing(sqlite3.connect(damaged_path)) as source,
    ):
        # Without this, SQLite reads nothing from a file that is shorter than its header says.
        with suppress(sqlite3.DatabaseError):
            source.execute("PRAGMA writable_schema = ON")
        for columns, example_query, text_query in _RECOVERY_QUERIES:
            target.executemany(
                f"""INSERT OR IGNORE INTO training_examples (id, model_name, fingerprint, is_spam,
                    label_source, created_at, {columns}, tokens, added_revision)
                VALUES ({"?, " * (columns.count(",") + 8)} 1)""",
                _recover_examples(source, example_query),
            )
            with suppress(sqlite3.DatabaseError):
                target.executemany(
                    "INSERT OR IGNORE INTO token_texts (model_name, token, text) VALUES (?, ?, ?)",
                    source.execute(text_query),
                )
        target.execute(
            """INSERT INTO models (name, dataset_id, revision)
            SELECT model_name, abs(random()), max(label_revision) FROM training_examples
            GROUP BY model_name"""
        )
        return damaged_path, target.execute("SELECT count(*) FROM training_examples").fetchone()[0]


def _recover_examples(source: sqlite3.Connection, query: str) -> Iterator[tuple[Any, ...]]:
    last_id, stride = 0, 1
    for _ in range(_MAX_READ_ERRORS):
        try:
            for last_id, model, key, is_spam, origin, *rest in source.execute(query, [last_id]):  # noqa: B020
                stride, tokens = 1, rest[-1]
                if isinstance(tokens, bytes) and len(tokens) % 4 == 0 and is_spam in (0, 1):
                    yield last_id, model, key, is_spam, convert_label_source(origin), *rest
        except sqlite3.DatabaseError:
            # Skip past the damaged page.
            last_id, stride = last_id + stride, min(2 * stride, _MAX_SKIPPED_IDS)
        else:
            return
