"""The training examples of one model. Counts and weights are derived from them."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from junkward.domain.labels import (
    FEATURE_VERSION,
    IMPLICIT_SOURCES,
    SHARED_MODEL,
    ExampleCounts,
    Label,
    LabelSource,
    TrainingExample,
)
from junkward.domain.senders import SenderCount
from junkward.storage.database import IN_ARRAY, Database, encode_array
from junkward.storage.paths import get_model_path
from junkward.storage.senders import SENDER_COLUMNS, parse_sender

MAX_EXAMPLES_PER_CLASS = 25_000

MAX_EXAMPLES_PER_IDENTITY = 20
FEATURE_COLUMNS = ", ".join(["feature_version", *SENDER_COLUMNS])

_INDEXED_SENDER_COLUMNS = ", ".join(SENDER_COLUMNS[:-1])
_FEATURE_PLACEHOLDERS = ", ".join("?" * (len(SENDER_COLUMNS) + 2))
_IS_ACTIVE = "model_name = ? AND removed_revision IS NULL"
_IS_IMPLICIT = f"label_source IN ({', '.join(repr(str(source)) for source in IMPLICIT_SOURCES)})"


class ModelMetadata(NamedTuple):
    dataset_id: int = 0
    revision: int = 0
    fitted_revision: int = 0
    rejected_revision: int = 0
    rejection_message: str = ""


class ExampleRepository:
    def __init__(self, database: Database, model_name: str = SHARED_MODEL) -> None:
        self.database = database
        self.model_name = model_name
        self.model_path = get_model_path(database.directory, model_name)

    def get_metadata(self) -> ModelMetadata:
        query = """SELECT dataset_id, revision, fitted_revision, rejected_revision,
            rejection_message FROM models WHERE name = ?"""
        rows = self.database.fetch_rows(query, [self.model_name])
        return ModelMetadata(*rows[0]) if rows else ModelMetadata()

    def count_examples(self) -> ExampleCounts:
        query = f"SELECT is_spam, count(*) FROM training_examples WHERE {_IS_ACTIVE} GROUP BY 1"
        counts = dict(self.database.fetch_rows(query, [self.model_name]))
        return ExampleCounts(spam=counts.get(1, 0), ham=counts.get(0, 0))

    def get_labels(self, fingerprints: Iterable[str]) -> dict[str, Label]:
        query = f"""SELECT fingerprint, is_spam, label_source
            FROM training_examples INDEXED BY examples_by_fingerprint
            WHERE {_IS_ACTIVE} AND fingerprint {IN_ARRAY}"""
        rows = self.database.fetch_rows(query, [self.model_name, encode_array(fingerprints)])
        return {key: _parse_label(is_spam, source) for key, is_spam, source in rows}

    def get_label(self, fingerprint: str) -> Label | None:
        return self.get_labels([fingerprint]).get(fingerprint)

    def has_explicit_spam_from_sender(self, sender_hash: str) -> bool:
        query = f"""SELECT 1 FROM training_examples INDEXED BY examples_by_spam_sender
            WHERE {_IS_ACTIVE} AND sender_hash = ? AND is_spam AND NOT {_IS_IMPLICIT} LIMIT 1"""
        return bool(self.database.fetch_rows(query, [self.model_name, sender_hash]))

    def find_fingerprints(self, prefix: str) -> list[str]:
        query = f"""SELECT fingerprint FROM training_examples
            WHERE {_IS_ACTIVE} AND fingerprint BETWEEN ? AND ?"""
        return self.database.fetch_column(query, [self.model_name, prefix, f"{prefix}g"])

    def iterate_added_examples(self, since_revision: int = 0) -> Iterator[TrainingExample]:
        """Yield the active examples that were added or updated after `since_revision`."""
        condition = "added_revision > ?2 AND removed_revision IS NULL ORDER BY added_revision, id"
        return self._iterate_examples(condition, since_revision)

    def find_identity_ham(self, identity_hash: str) -> list[TrainingExample]:
        """Return the most recent ham of one sender identity."""
        condition = f"""id IN (SELECT id FROM training_examples INDEXED BY examples_by_sender
            WHERE model_name = ?1 AND identity_hash = ?2 AND is_spam = 0
                AND removed_revision IS NULL
            ORDER BY label_revision DESC, id DESC LIMIT {MAX_EXAMPLES_PER_IDENTITY})"""
        return list(self._iterate_examples(condition, identity_hash))

    def count_by_sender(self) -> list[SenderCount]:
        grouping = """GROUP BY identity_hash, is_spam, sender_hash, name_hash, sender_domain,
            authentication, is_relayed, has_verified_relay, stream"""
        return self._select_senders("count(*)", grouping)

    def find_corrected_senders(self) -> list[SenderCount]:
        """Return the sender of each correction, oldest first."""
        clauses = f"AND NOT {_IS_IMPLICIT} AND label_source != 'bulk' ORDER BY label_revision, id"
        return self._select_senders("1", clauses)

    def find_removed_examples(self, since_revision: int) -> list[TrainingExample]:
        """Return the examples that were active at `since_revision` and no longer are."""
        condition = "removed_revision > ?2 AND +added_revision <= ?2"  # + skips that index
        return list(self._iterate_examples(condition, since_revision))

    def add_examples(self, examples: Sequence[TrainingExample]) -> list[TrainingExample]:
        """Store each example whose label replaces its message's current one, and return those."""
        added = []
        with self.database.begin_write() as connection:
            revision, now = self.increment_revision(), time.time()
            labels = self.get_labels(example.fingerprint for example in examples)
            for example in examples:
                fingerprint, label = example.fingerprint, example.label
                if not label.replaces(labels.get(fingerprint)):
                    continue
                if fingerprint in labels:
                    self._deactivate_example(fingerprint, revision)
                connection.execute(
                    f"""INSERT INTO training_examples (model_name, fingerprint, is_spam,
                        label_source, created_at, added_revision, label_revision,
                        {FEATURE_COLUMNS}, tokens)
                    VALUES (?, ?, ?, ?, ?, ?, ?, {_FEATURE_PLACEHOLDERS})""",
                    [
                        self.model_name,
                        fingerprint,
                        *label,
                        now,
                        revision,
                        revision,
                        *_encode_features(example),
                    ],
                )
                labels[fingerprint] = label
                added.append(example)
        return added

    def update_features(self, examples: Sequence[TrainingExample]) -> None:
        """Replace outdated features by those of `examples`, keeping labels and their order."""
        query = f"""SELECT fingerprint, id
            FROM training_examples INDEXED BY examples_by_fingerprint
            WHERE {_IS_ACTIVE} AND fingerprint {IN_ARRAY}
                AND feature_version < {FEATURE_VERSION}"""
        by_fingerprint = {example.fingerprint: example for example in examples}
        with self.database.begin_write() as connection:
            rows = self.database.fetch_rows(query, [self.model_name, encode_array(by_fingerprint)])
            revision = self.increment_revision() if rows else 0
            for fingerprint, row_id in rows:
                self._deactivate_example(fingerprint, revision)
                connection.execute(
                    f"""INSERT INTO training_examples (model_name, fingerprint, is_spam,
                        label_source, created_at, label_revision, added_revision,
                        {FEATURE_COLUMNS}, tokens)
                    SELECT model_name, fingerprint, is_spam, label_source, created_at,
                        label_revision, ?, {_FEATURE_PLACEHOLDERS}
                    FROM training_examples WHERE id = ?""",
                    [revision, *_encode_features(by_fingerprint[fingerprint]), row_id],
                )

    def remove_example(self, fingerprint: str) -> None:
        with self.database.begin_write():
            self._deactivate_example(fingerprint, self.increment_revision())

    def relabel_example(self, fingerprint: str, label: Label) -> None:
        """Replace the example's label with `label`, whatever their precedence."""
        with self.database.begin_write() as connection:
            revision = self.increment_revision()
            self._deactivate_example(fingerprint, revision)
            connection.execute(
                f"""INSERT INTO training_examples (model_name, fingerprint, is_spam, label_source,
                    created_at, added_revision, label_revision, {FEATURE_COLUMNS}, tokens)
                SELECT model_name, fingerprint, ?1, ?2, ?3, ?4, ?4, {FEATURE_COLUMNS}, tokens
                FROM training_examples WHERE model_name = ?5 AND removed_revision = ?4""",
                [*label, time.time(), revision, self.model_name],
            )

    def enforce_example_limit(self) -> None:
        """Keep MAX_EXAMPLES_PER_CLASS of each class: explicit labels first, then the newest."""
        if max(self.count_examples()) <= MAX_EXAMPLES_PER_CLASS:
            return
        with self.database.begin_write() as connection:
            revision = self.increment_revision()
            for is_spam in (False, True):
                connection.execute(
                    f"""UPDATE training_examples SET removed_revision = ? WHERE id IN (
                        SELECT id FROM training_examples WHERE {_IS_ACTIVE} AND is_spam = ?
                        ORDER BY {_IS_IMPLICIT}, label_revision DESC, id DESC
                        LIMIT -1 OFFSET ?)""",
                    [revision, self.model_name, is_spam, MAX_EXAMPLES_PER_CLASS],
                )

    def increment_revision(self) -> int:
        with self.database.begin_write() as connection:
            connection.execute(
                """INSERT INTO models (name, dataset_id, revision) VALUES (?, ?, 1)
                ON CONFLICT (name) DO UPDATE SET revision = revision + 1""",
                [self.model_name, int.from_bytes(os.urandom(6))],
            )
            return self.get_metadata().revision

    def record_fit(self, revision: int) -> None:
        with self.database.begin_write() as connection:
            connection.execute(
                """UPDATE models SET fitted_revision = ?, rejected_revision = 0,
                    rejection_message = '' WHERE name = ?""",
                [revision, self.model_name],
            )
            query = "DELETE FROM training_examples WHERE model_name = ? AND removed_revision <= ?"
            connection.execute(query, [self.model_name, revision])

    def record_rejection(self, revision: int, message: str) -> None:
        query = "UPDATE models SET rejected_revision = ?, rejection_message = ? WHERE name = ?"
        self.database.execute(query, [revision, message, self.model_name])

    def add_token_texts(self, texts: Iterable[tuple[int, str]]) -> None:
        query = "INSERT OR IGNORE INTO token_texts (model_name, token, text) VALUES (?, ?, ?)"
        self.database.execute_many(query, [(self.model_name, *item) for item in texts])

    def remove_token_texts(self, tokens: Iterable[int]) -> None:
        query = f"DELETE FROM token_texts WHERE model_name = ? AND token {IN_ARRAY}"
        self.database.execute(query, [self.model_name, encode_array(tokens)])

    def get_token_texts(self) -> dict[int, str]:
        query = "SELECT token, text FROM token_texts WHERE model_name = ?"
        return dict(self.database.fetch_rows(query, [self.model_name]))

    def _iterate_examples(self, condition: str, value: int | str) -> Iterator[TrainingExample]:
        import numpy as np  # deferred, so that `status` starts without it

        query = f"""SELECT fingerprint, is_spam, label_source, label_revision, tokens,
            {FEATURE_COLUMNS} FROM training_examples WHERE model_name = ?1 AND {condition}"""
        # Examples share equal values, which take as much memory as a short message's tokens.
        get_sender = lru_cache(maxsize=4096)(parse_sender)
        with self.database.begin_read() as connection:
            for row in connection.execute(query, [self.model_name, value]):
                fingerprint, is_spam, source, label_revision, blob, version, *sender = row
                label, tokens = _parse_label(is_spam, source), np.frombuffer(blob, "<u4")
                yield TrainingExample(
                    fingerprint, label, tokens, get_sender(tuple(sender)), version, label_revision
                )

    def _select_senders(self, count_expression: str, clauses: str) -> list[SenderCount]:
        query = f"""SELECT is_spam, {count_expression}, {_INDEXED_SENDER_COLUMNS}
            FROM training_examples INDEXED BY examples_by_sender WHERE {_IS_ACTIVE} {clauses}"""
        rows = self.database.fetch_rows(query, [self.model_name])
        return [SenderCount(parse_sender(row[2:]), bool(row[0]), row[1]) for row in rows]

    def _deactivate_example(self, fingerprint: str, revision: int) -> None:
        query = f"""UPDATE training_examples SET removed_revision = ?
            WHERE {_IS_ACTIVE} AND fingerprint = ?"""
        self.database.execute(query, [revision, self.model_name, fingerprint])


def find_token_texts(database: Database, tokens: Iterable[int]) -> dict[int, str]:
    """A token has the same text in every model."""
    query = f"""SELECT token, text FROM token_texts
        WHERE model_name IN (SELECT name FROM models) AND token {IN_ARRAY}"""
    return dict(database.fetch_rows(query, [encode_array(tokens)]))


@cache
def _parse_label(is_spam: int, source: str) -> Label:
    return Label(bool(is_spam), LabelSource(source))


def _encode_features(example: TrainingExample) -> list[object]:
    tokens = example.tokens.astype("<u4", copy=False).tobytes()
    return [example.feature_version, *example.sender, tokens]
