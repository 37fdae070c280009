"""Detect probably mislabeled examples, which boosting would otherwise overweight."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from junkward.classifier.cross_validation import compute_out_of_fold_margins
from junkward.classifier.estimators import BRODSClassifier
from junkward.classifier.example_matrix import ExampleMatrix
from junkward.classifier.features.lookup import Floats, Mask
from junkward.domain.labels import MIN_EXAMPLES_PER_CLASS, TrainingExample

MAX_FITTED_EXAMPLES_PER_CLASS = 5000  # every example is still scored
# Below this rate of clearly wrong labels, an outlier is more likely unusual mail than an error.
MAX_CLEAN_NOISE_RATE = 0.004
# The minimum agreement of (spam, ham). Unusual ham is excluded less readily than unusual spam.
NOISY_MIN_AGREEMENT, IMPLICIT_MIN_AGREEMENT = (-0.2, -0.6), (-0.6, -1.0)
# Spam that was read and left in the Inbox is labeled implicit ham. Unlike a newsletter, it comes
# from a sender with few ham examples.
RARE_SENDER_MAX_EXAMPLES, RARE_SENDER_MIN_AGREEMENT = 2, -0.5
MIN_FREQUENT_SENDER_HAM = 50


class NoiseDetection(NamedTuple):
    is_included: Mask
    agreement: Floats  # 1 for an example typical of its class, -1 for one typical of the other


def detect_label_noise(
    matrix: ExampleMatrix, examples: Sequence[TrainingExample], is_trusted: Mask
) -> NoiseDetection:
    """`examples` must be sorted by fingerprint."""
    is_spam = np.array([example.label.is_spam for example in examples])
    is_implicit = np.array([not example.label.source.is_explicit for example in examples])
    ham_counts = Counter(item.sender.address_hash for item in examples if not item.label.is_spam)
    sender_counts = np.array([ham_counts[example.sender.address_hash] for example in examples])
    rare_sender_mask = is_implicit & ~is_spam & (sender_counts <= RARE_SENDER_MAX_EXAMPLES)
    is_included = np.ones(len(examples), np.bool_)
    # Rare senders are left out of the first fit, or copies of a campaign would confirm each other.
    if np.sum(~is_spam & ~rare_sender_mask) >= MIN_FREQUENT_SENDER_HAM:
        is_included &= ~rare_sender_mask
    for _ in range(2):
        agreement = _compute_agreement(matrix, is_spam, is_included)
        # Mislabeled examples resemble the other class, so half of them lie beyond its median.
        is_noisy = bool(2 * (np.sum(agreement < -1) - 1) > MAX_CLEAN_NOISE_RATE * len(is_spam))
        is_excluded = is_implicit & (agreement < np.where(is_spam, *IMPLICIT_MIN_AGREEMENT))
        is_excluded |= rare_sender_mask & (agreement < RARE_SENDER_MIN_AGREEMENT)
        if is_noisy:
            is_excluded |= ~is_trusted & (agreement < np.where(is_spam, *NOISY_MIN_AGREEMENT))
        for class_mask in (is_spam, ~is_spam):
            if np.sum(class_mask & ~is_excluded) < MIN_EXAMPLES_PER_CLASS:
                is_excluded &= ~class_mask
        if np.array_equal(is_included, ~is_excluded):
            break
        is_included = ~is_excluded
    return NoiseDetection(is_included, agreement)


def _compute_agreement(matrix: ExampleMatrix, is_spam: Mask, is_included: Mask) -> Floats:
    sample = _subsample_mask(is_included & is_spam) | _subsample_mask(is_included & ~is_spam)
    margins = compute_out_of_fold_margins(_create_regularized_estimator, matrix, is_spam, sample)
    ham_median, spam_median = np.median(margins[~is_spam]), np.median(margins[is_spam])
    scaled = (2 * margins - ham_median - spam_median) / max(float(spam_median - ham_median), 0.1)
    return np.where(is_spam, scaled, -scaled)


def _subsample_mask(mask: Mask) -> Mask:
    """Rows are sorted by fingerprint, so the first ones are a random sample."""
    return mask & (np.cumsum(mask) <= MAX_FITTED_EXAMPLES_PER_CLASS)


def _create_regularized_estimator(random_state: int) -> BRODSClassifier:
    """Return one stump over all features, regularized enough not to fit a wrong label."""
    return BRODSClassifier(
        n_estimators=1, max_features=1.0, C=0.3, loss="sign", random_state=random_state
    )
