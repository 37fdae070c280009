"""Fit a model: exclude mislabeled examples, boost, and choose the threshold."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from junkward.classifier.counts import TokenCounts
from junkward.classifier.coverage import compute_coverage
from junkward.classifier.cross_validation import compute_out_of_fold_margins, fit_rows
from junkward.classifier.estimators import BRODSClassifier
from junkward.classifier.example_matrix import ExampleMatrix
from junkward.classifier.features.hashing import select_text_tokens
from junkward.classifier.features.lookup import Floats, Hashes, Mask
from junkward.classifier.features.versions import equalize_versions
from junkward.classifier.label_noise import detect_label_noise
from junkward.classifier.model import Model
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters
from junkward.classifier.similarity import SimilarityIndex
from junkward.classifier.threshold import choose_threshold
from junkward.classifier.vocabulary import Vocabulary
from junkward.domain.labels import FEATURE_VERSION, TrainingExample

# The easiest examples lie outside every stump's margin, so omitting them only saves time.
# The maximum bounds the memory of a fit.
HARD_EXAMPLE_FRACTION, MIN_HARD_EXAMPLES, MAX_HARD_EXAMPLES = 0.15, 500, 2000
TRUSTED_CORRECTION_COUNT = 50
# Only clear spam is augmented: borderline spam with ham tokens added would not be spam.
MAX_AUGMENTED_EXAMPLES, AUGMENTED_MIN_AGREEMENT = 300, 0.75
MAX_INDEXED_SPAM = 1500


class FitResult(NamedTuple):
    model: Model
    out_of_fold_margins: Floats  # above the threshold, in the order of the given examples
    excluded_count: int


def fit_model(
    examples: Sequence[TrainingExample], parameters: Parameters = DEFAULT_PARAMETERS
) -> FitResult:
    """Fit `examples`, given oldest first. The order only determines which are recent."""
    corrections = [i for i, example in enumerate(examples) if example.label.source.is_correction]
    order = np.argsort([example.fingerprint for example in examples])
    is_trusted = np.isin(order, corrections[-TRUSTED_CORRECTION_COUNT:])
    originals, all_counts = examples, TokenCounts.from_examples(examples)
    examples = equalize_versions([examples[index] for index in order])
    is_spam = np.array([example.label.is_spam for example in examples])

    is_current = all(example.feature_version == FEATURE_VERSION for example in examples)
    counts = all_counts if is_current else TokenCounts.from_examples(examples)
    vocabulary = Vocabulary.from_counts(counts, parameters)
    token_sets = [example.tokens for example in examples]
    matrix = ExampleMatrix(vocabulary, token_sets)
    is_included, agreement = detect_label_noise(matrix, examples, is_trusted)
    if excluded := [examples[index] for index in np.flatnonzero(~is_included)]:
        vocabulary = Vocabulary.from_counts(
            counts - TokenCounts.from_examples(excluded), parameters
        )
        matrix = ExampleMatrix(vocabulary, token_sets)

    is_hard = _select_hard_examples(agreement, is_spam, is_included) | is_trusted
    is_clear = is_included & (agreement >= AUGMENTED_MIN_AGREEMENT)
    augmented = _augment_spam(token_sets, is_spam, is_clear, parameters.augmented_fraction)
    create_estimator = partial(BRODSClassifier, learning_rate=parameters.boosting_rate)
    margins = compute_out_of_fold_margins(create_estimator, matrix, is_spam, is_hard, augmented)
    estimator = fit_rows(create_estimator(random_state=0), matrix, is_spam, is_hard, augmented)
    bias = float(estimator.intercept_[0])
    threshold = choose_threshold(
        margins[is_included & ~is_spam], margins[is_included & is_spam], bias, parameters
    )
    weights = estimator.coef_[0].astype(np.float32)
    spam = [originals[index].tokens for index in np.sort(order[is_spam & is_included])]
    model = Model(
        all_counts,
        vocabulary,
        weights,
        bias,
        threshold,
        time.time(),
        spam_index=SimilarityIndex.from_tokens(spam[-MAX_INDEXED_SPAM:], [all_counts]),
        coverage=compute_coverage(originals),
    )
    return FitResult(model, (margins - threshold)[np.argsort(order)], len(excluded))


def _augment_spam(
    token_sets: Sequence[Hashes], is_spam: Mask, is_clear: Mask, fraction: float
) -> list[Hashes]:
    """Return spam with the text tokens of a ham added, so that padding does not evade the model."""
    random = np.random.default_rng(0)
    spam, ham = np.flatnonzero(is_clear & is_spam), np.flatnonzero(is_clear & ~is_spam)
    count = min(MAX_AUGMENTED_EXAMPLES, int(fraction * len(spam))) if len(ham) else 0
    augmented = []
    for spam_index, ham_index in zip(
        random.choice(spam, count, replace=False), random.choice(ham, count), strict=True
    ):
        text_tokens = select_text_tokens(token_sets[ham_index])
        augmented.append(np.union1d(token_sets[spam_index], text_tokens))
    return augmented


def _select_hard_examples(agreement: Floats, is_spam: Mask, is_included: Mask) -> Mask:
    is_hard = np.zeros(len(is_spam), np.bool_)
    for indices in map(np.flatnonzero, (is_included & is_spam, is_included & ~is_spam)):
        count = int(
            np.clip(HARD_EXAMPLE_FRACTION * len(indices), MIN_HARD_EXAMPLES, MAX_HARD_EXAMPLES)
        )
        is_hard[indices[np.argsort(agreement[indices], kind="stable")[:count]]] = True
    return is_hard
