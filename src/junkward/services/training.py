"""Train on mail in files, list the token counts, and remove examples."""

import os
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np

from junkward.classifier.counts import compute_spam_probability
from junkward.config.settings import Account, Settings
from junkward.domain.history import is_short_id
from junkward.domain.labels import ExampleCounts, Label, select_training_source
from junkward.domain.signals import get_signal_texts
from junkward.filtering.authserv import get_trusted_authserv_id
from junkward.filtering.file_batches import extract_file_batches, sample_authserv_ids
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import TOKEN_TEXT_MIN_EXAMPLES, Trainer
from junkward.mail.sources import MailSource, SkippedFile, find_sources
from junkward.storage.authserv_ids import AuthservRepository
from junkward.storage.database import Database
from junkward.storage.migrations.runner import remove_backups
from junkward.util.errors import UsageError

# With more sources than this a refit is certain, so scikit-learn is imported meanwhile.
_MIN_SOURCES_FOR_PRELOAD = 1000


class TrainingResult(NamedTuple):
    added_counts: ExampleCounts
    message_count: int
    skipped_files: list[SkippedFile]


class RemovalResult(NamedTuple):
    fingerprints: list[str]
    rejection_messages: list[str]  # of the refits that would have removed them from the weights


class TokenStatistics(NamedTuple):
    text: str
    spam_probability: float
    spam_count: int
    ham_count: int


def train_on_files(
    model_cache: ModelCache,
    account: Account,
    spam: Sequence[MailSource],
    ham: Sequence[MailSource],
    report_progress: Callable[[int, int], None] | None = None,
) -> TrainingResult:
    database = model_cache.examples.database
    AuthservRepository(database).record_ids(sample_authserv_ids(ham) or sample_authserv_ids(spam))
    authserv_id = get_trusted_authserv_id(database, account)
    remaining_count = source_count = len(spam) + len(ham)
    added_counts, message_count, skipped_files = {True: 0, False: 0}, 0, []
    for batch in extract_file_batches(spam, ham, authserv_id=authserv_id, for_training=True):
        # Only after the first batch, because forking workers while a thread imports can deadlock.
        if remaining_count == source_count > _MIN_SOURCES_FOR_PRELOAD:
            threading.Thread(target=import_module, args=["junkward.filtering.refit"]).start()
        features, is_spam = batch.features, remaining_count > len(ham)
        label = Label(is_spam, select_training_source(max(source_count, len(features))))
        examples = features.create_examples(label)
        added_counts[is_spam] += len(
            Trainer(model_cache).add_examples(examples, features.token_text_index)
        )
        message_count += len(features)
        skipped_files += batch.skipped_files
        remaining_count -= batch.source_count
        if report_progress:
            report_progress(batch.source_count, remaining_count)
    added = ExampleCounts(spam=added_counts[True], ham=added_counts[False])
    return TrainingResult(added, message_count, skipped_files)


def remove_examples(
    database: Database, settings: Settings, targets: Sequence[str]
) -> RemovalResult:
    """Remove the example of each id or path in `targets`. If one matches none, remove nothing."""
    from junkward.filtering.refit import FitRejectedError, refit_model

    caches = [ModelCache(database, name) for name in settings.model_names]
    matches = [match for target in targets for match in _find_examples(caches, target)]
    for cache, fingerprint in matches:
        Trainer(cache).remove_example(fingerprint)
    remove_backups(database.directory)  # it would keep the example
    rejection_messages = []
    for cache in {cache for cache, _ in matches}:
        # The counts are already exact, but only a refit removes an example from the weights.
        if Trainer(cache).has_fitted_removals() and cache.examples.count_examples().is_sufficient:
            try:
                refit_model(cache, only_if_due=False)
            except FitRejectedError as error:
                rejection_messages.append(str(error))
    return RemovalResult([fingerprint for _, fingerprint in matches], rejection_messages)


def list_token_statistics(model_cache: ModelCache) -> list[TokenStatistics]:
    """Return the tokens whose text is stored, highest spam probability first."""
    counts = (
        model_cache.get_scorer().compute_token_counts().select_frequent(TOKEN_TEXT_MIN_EXAMPLES)
    )
    texts = model_cache.examples.get_token_texts() | get_signal_texts()
    probabilities = compute_spam_probability(counts.frequencies, counts.example_counts)
    order = np.argsort(-probabilities, kind="stable")
    columns = (
        array[order].tolist() for array in (counts.tokens, probabilities, counts.frequencies)
    )
    return [
        TokenStatistics(texts[token], probability, spam_count, ham_count)
        for token, probability, (ham_count, spam_count) in zip(*columns, strict=True)
        if token in texts
    ]


def _find_examples(caches: Sequence[ModelCache], target: str) -> list[tuple[ModelCache, str]]:
    if is_short_id(target) and not os.path.exists(target):
        prefixes = [target.lower()]
    else:
        batches = extract_file_batches(find_sources([target]), for_training=True)
        prefixes = [key for batch in batches for key in batch.features.fingerprints]
    all_matches = []
    for prefix in prefixes:
        matches = [
            (cache, key) for cache in caches for key in cache.examples.find_fingerprints(prefix)
        ]
        if len(fingerprints := {key for _, key in matches}) > 1:
            longer_ids = ", ".join(sorted(key[:12] for key in fingerprints))
            raise UsageError(f"{target} matches several examples. Give one of: {longer_ids}.")
        all_matches += matches
    if not all_matches:
        raise UsageError(f"{target} is not a training example. `junkward log` lists recent labels.")
    return all_matches
