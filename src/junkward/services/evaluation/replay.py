"""Replay a corpus in order through the real filter: classify a batch, then train on it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.lookup import Mask
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters
from junkward.config.settings import Account, Settings
from junkward.domain.choices import ReplayCondition, ThresholdPreset
from junkward.domain.decisions import Disposition
from junkward.domain.labels import Label, TrainingExample, select_training_source
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.refit import FitRejectedError, refit_model
from junkward.filtering.trainer import Trainer
from junkward.services.evaluation.metrics import ExperimentResult
from junkward.storage.database import Database
from junkward.util.errors import UsageError

INITIAL_COUNT, SPARSE_INITIAL_COUNT, SPARSE_INITIAL_SPAM_COUNT = 100, 2000, 15
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 100, 500
NOISE_PERIOD = 33


@contextmanager
def create_temporary_model(parameters: Parameters = DEFAULT_PARAMETERS) -> Iterator[ModelCache]:
    with tempfile.TemporaryDirectory() as directory, closing(Database(Path(directory))) as database:
        yield ModelCache(database, parameters=parameters)


def train_and_refit(
    model_cache: ModelCache,
    examples: Sequence[TrainingExample],
    indices: Sequence[int],
    is_spam: Mask,
) -> None:
    """Train as `junkward train` does, labeling the example at each index by `is_spam`."""
    source = select_training_source(len(indices))
    relabeled = [examples[i]._replace(label=Label(bool(is_spam[i]), source)) for i in indices]
    Trainer(model_cache).add_examples(relabeled)
    with suppress(FitRejectedError):
        refit_model(model_cache)


def replay_examples(
    examples: Sequence[TrainingExample],
    source_names: Sequence[str],
    condition: ReplayCondition,
    threshold_preset: ThresholdPreset = ThresholdPreset.NORMAL,
    initial_count: int = 0,
    parameters: Parameters = DEFAULT_PARAMETERS,
) -> ExperimentResult:
    """If `initial_count` is given, scoring starts after that many and once the model is ready."""
    waits_until_ready = initial_count > 0
    is_sparse = condition is ReplayCondition.SPARSE
    initial_count = initial_count or (SPARSE_INITIAL_COUNT if is_sparse else INITIAL_COUNT)
    if (total := len(examples)) <= initial_count:
        raise UsageError(
            f"The {condition} replay trains on {initial_count:,} messages before it scores any, "
            f"and there are {total:,}. Give a larger corpus, or choose another --condition."
        )
    is_spam = np.array([example.label.is_spam for example in examples])
    given_labels, is_trained = _select_training_labels(is_spam, condition, initial_count)
    scores, is_moved = np.zeros(total), np.zeros(total, np.bool_)
    with create_temporary_model(parameters) as model_cache:
        settings = Settings(threshold_preset=threshold_preset)
        message_filter = MessageFilter(model_cache, settings, Account())
        start, end, first_scored = 0, initial_count, initial_count
        while end < total:
            # The user does not label mail that the filter has moved.
            if is_sparse:
                is_trained &= ~is_moved
            elif condition is ReplayCondition.AS_USED:
                is_trained &= ~(is_moved & is_spam)
            indices = (start + np.flatnonzero(is_trained[start:end])).tolist()
            train_and_refit(model_cache, examples, indices, given_labels)
            batch_size = min(MAX_BATCH_SIZE, max(min(MIN_BATCH_SIZE, initial_count), end // 10))
            start, end = end, min(total, end + batch_size)
            batch = FeatureBatch.from_examples(examples[start:end])
            scoring, decisions, _ = message_filter.classify_messages(batch)
            scores[start:end] = scoring.scores
            is_moved[start:end] = [item.disposition is Disposition.JUNK for item in decisions]
            if waits_until_ready and not model_cache.get_scorer().is_ready:
                first_scored = end
    scored = slice(first_scored, None)
    return ExperimentResult(
        condition, source_names[scored], is_spam[scored], scores[scored], is_moved[scored]
    )


def _select_training_labels(
    is_spam: Mask, condition: ReplayCondition, initial_count: int
) -> tuple[Mask, Mask]:
    """Return the label that the user gives each message, and whether the user labels it."""
    positions = np.arange(1, len(is_spam) + 1)
    is_trained = np.ones(len(is_spam), np.bool_)
    if condition is ReplayCondition.NOISY:
        return is_spam ^ (positions % NOISE_PERIOD == 0), is_trained
    if condition is ReplayCondition.SPARSE:
        is_trained = np.where(is_spam, positions % 3 == 0, positions % 2 == 0)
        is_trained[:initial_count] = ~is_spam[:initial_count]
        is_trained[np.flatnonzero(is_spam[:initial_count])[-SPARSE_INITIAL_SPAM_COUNT:]] = True
    return is_spam, is_trained
