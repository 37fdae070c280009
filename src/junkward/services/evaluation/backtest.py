"""Replay the user's own mail in date order, to show what junkward would have done."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from junkward.classifier.features.lookup import Mask
from junkward.config.paths import Paths
from junkward.config.settings import Account, Settings
from junkward.domain.choices import Mode, ReplayCondition
from junkward.domain.history import Action, HistoryEntry
from junkward.domain.labels import MIN_EXAMPLES_PER_CLASS, TrainingExample
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.refit import refit_model
from junkward.imap.login import connect_account
from junkward.services.evaluation.metrics import ExperimentResult
from junkward.services.evaluation.replay import INITIAL_COUNT, replay_examples
from junkward.storage.database import Database
from junkward.sync.classification import classify_tracked_messages
from junkward.sync.session import AccountSession
from junkward.sync.training import ProgressCallback


class BacktestResult(NamedTuple):
    result: ExperimentResult
    false_positives: list[HistoryEntry]
    first_time_ham_count: int  # the first message from each sender
    first_time_false_positive_count: int


def backtest_in_temporary_store(
    paths: Paths, settings: Settings, account: Account, report_progress: ProgressCallback | None
) -> BacktestResult | None:
    """Sync the account in watch mode, so that neither its mail nor its store changes."""
    account = replace(account, mode=Mode.WATCH)
    with tempfile.TemporaryDirectory() as directory, closing(Database(Path(directory))) as database:
        client = connect_account(account, paths.state_directory)
        model_cache = ModelCache(database, account.model_name)
        with AccountSession(account, lambda: settings, model_cache, client) as session:
            session.sync_until_idle(
                refit_model, is_training_only=True, report_progress=report_progress
            )
            return run_backtest(session)


def run_backtest(session: AccountSession) -> BacktestResult | None:
    """Return None if the account has too few examples to test."""
    with session.lock_and_sync() as store:
        messages = {
            item.identity.fingerprint: item for item in store.messages.find_labeled_messages()
        }
        all_examples = store.examples.iterate_added_examples()
        examples = [example for example in all_examples if example.fingerprint in messages]
    examples.sort(
        key=lambda item: (messages[item.fingerprint].identity.received_at, item.fingerprint)
    )
    if sum(not example.label.is_spam for example in examples) <= MIN_EXAMPLES_PER_CLASS:
        return None
    result = replay_examples(
        examples,
        [example.fingerprint for example in examples],
        ReplayCondition.CLEAN,
        session.settings.threshold_preset,
        initial_count=max(MIN_EXAMPLES_PER_CLASS, min(INITIAL_COUNT, len(examples) // 8)),
    )._replace(name="back-test")
    if result.is_spam.all():
        return None
    score_by_fingerprint = {
        result.source_names[index]: float(result.scores[index])
        for index in np.flatnonzero(result.is_predicted_spam & ~result.is_spam).tolist()
    }
    # The store has no subjects, so the false positives are fetched again.
    misclassified = [messages[fingerprint] for fingerprint in score_by_fingerprint]
    batches = classify_tracked_messages(
        session.loader, session.message_filter, misclassified, Mode.WATCH, time.time()
    )
    false_positives = [
        entry._replace(score=score_by_fingerprint[entry.fingerprint], action=Action.WOULD_MOVE)
        for batch in batches
        for _, entry in batch
    ]
    is_first_time_ham = _mark_first_time_ham(examples)[-len(result.scores) :]
    lost_count = int(np.sum(is_first_time_ham & result.is_predicted_spam))
    return BacktestResult(result, false_positives, int(is_first_time_ham.sum()), lost_count)


def _mark_first_time_ham(examples: Sequence[TrainingExample]) -> Mask:
    first_indices: dict[str, int] = {}
    for index, example in enumerate(examples):
        if not example.label.is_spam:
            first_indices.setdefault(example.sender.domain or example.sender.address_hash, index)
    return np.isin(np.arange(len(examples)), list(first_indices.values()))
