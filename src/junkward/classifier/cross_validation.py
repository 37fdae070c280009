"""Fit BRODS to a subset of the examples, and compute out-of-fold margins."""

from collections.abc import Callable, Sequence

import numpy as np

from junkward.classifier.estimators import BRODSClassifier
from junkward.classifier.example_matrix import ExampleMatrix
from junkward.classifier.features.lookup import Floats, Hashes, Mask
from junkward.util.memory import trim_heap

FOLD_COUNT = 3


def fit_rows(
    estimator: BRODSClassifier,
    matrix: ExampleMatrix,
    is_spam: Mask,
    row_mask: Mask,
    augmented_spam: Sequence[Hashes],
) -> BRODSClassifier:
    labels = np.append(is_spam[row_mask], np.ones(len(augmented_spam), np.bool_))
    rows = matrix.build_rows(row_mask, augmented_spam)
    trim_heap()  # the fit's large arrays cannot reuse the freed blocks
    return estimator.fit(rows, labels)


def compute_out_of_fold_margins(
    create_estimator: Callable[..., BRODSClassifier],
    matrix: ExampleMatrix,
    is_spam: Mask,
    training_mask: Mask,
    augmented_spam: Sequence[Hashes] = (),
) -> Floats:
    """Return the margin of every row. Only rows in `training_mask` are fitted."""
    folds = np.empty(len(is_spam), np.intp)
    folds[np.lexsort((is_spam, training_mask))] = np.arange(len(is_spam)) % FOLD_COUNT
    weights, intercepts = [], []
    for fold in range(FOLD_COUNT):
        estimator = create_estimator(random_state=fold)
        fit_rows(estimator, matrix, is_spam, training_mask & (folds != fold), augmented_spam)
        weights.append(estimator.coef_[0].astype(np.float32))
        intercepts.append(estimator.intercept_[0])
    products = matrix.multiply_weights(np.column_stack(weights))
    margins: Floats = products[np.arange(len(folds)), folds] + np.array(intercepts)[folds]
    return margins
