"""Boosting of random oblique decision stumps (Huỳnh, Nguyễn, Nguyễn and Đỗ, 2011)."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state

from junkward.classifier.estimators.binary import Array, BinaryClassifier, Matrix


class BRODSClassifier(BinaryClassifier):
    """AdaBoost over linear SVMs that each see a random subset of the features.

    The defaults are junkward's. ``BRODSClassifier.as_in_paper()`` gives the paper's algorithm.

    Parameters
    ----------
    n_estimators : the rounds of boosting, T.
    max_features : the features of a stump, n': a count, a fraction, or ``"sqrt"``.
    feature_draw : ``"independent"`` samples each stump's features independently;
        ``"covering"`` partitions them, so that every feature is used equally often.
    solver : ``"liblinear"``, or ``"sgd"`` for a hinge loss by stochastic gradient descent.
    resample : fit each stump on a sample drawn by the boosting weights, not on all rows weighted.
    combine : ``"votes"`` sums the stumps' signs; ``"margins"`` sums their margins, which makes
        the whole model one hyperplane, ``coef_`` and ``intercept_``.
    learning_rate : scales the exponent of the weight update; 1 is the paper's.
    C : each SVM's inverse regularisation.
    loss : what boosting counts as a stump's error on a row. ``"sign"`` is a misclassification, as
        in the paper. ``"margin"`` rises from 0 at a margin of 1 to 1 at a margin of -1, so that
        the weights also change when a stump separates its training rows.

    Attributes
    ----------
    stump_coef_, stump_intercept_ : the hyperplanes, one to a row.
    estimator_weights_, estimator_errors_ : each stump's α and ε.
    """

    def __init__(
        self,
        n_estimators: int = 6,
        *,
        max_features: float | Literal["sqrt"] = 0.5,
        feature_draw: Literal["covering", "independent"] = "covering",
        solver: Literal["liblinear", "sgd"] = "liblinear",
        resample: bool = False,
        combine: Literal["margins", "votes"] = "margins",
        learning_rate: float = 3.0,
        C: float = 3.0,
        loss: Literal["margin", "sign"] = "margin",
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.feature_draw = feature_draw
        self.solver = solver
        self.resample = resample
        self.combine = combine
        self.learning_rate = learning_rate
        self.C = C
        self.loss = loss
        self.random_state = random_state

    @classmethod
    def as_in_paper(
        cls, n_estimators: int = 50, max_features: float = 0.1, random_state: Any = None
    ) -> Self:
        """Resampling, SGD stumps and weighted votes. The paper gives neither T nor n'."""
        return cls(
            n_estimators,
            max_features=max_features,
            feature_draw="independent",
            solver="sgd",
            resample=True,
            combine="votes",
            learning_rate=1.0,
            C=1.0,
            loss="sign",
            random_state=random_state,
        )

    def fit(self, X: Matrix, y: Array) -> Self:
        self._check_parameters()
        X, is_positive = self._validate_training_data(X, y)
        random = check_random_state(self.random_state)
        row_count, feature_count = X.shape
        distribution = np.full(row_count, 1 / row_count)
        stumps, intercepts, alphas, errors = [], [], [], []
        for features in self._draw_features(feature_count, random):
            subspace = X if len(features) == feature_count else X[:, features]
            coef, intercept = self._fit_stump(subspace, is_positive, distribution, random)
            losses = self._compute_losses(subspace @ coef + intercept, is_positive)
            del subspace  # before the next one is allocated
            error = float(distribution @ losses)
            if error >= 0.5:
                # No better than chance: its weight is 0, and the distribution is reset to uniform.
                alpha, distribution = 0.0, np.full(row_count, 1 / row_count)
            else:
                # A stump with no errors counts as half an error, which keeps alpha finite.
                smoothed_error = error or min(0.5 / row_count, 0.25)
                alpha = 0.5 * math.log((1 - smoothed_error) / smoothed_error)
                distribution = distribution * np.exp(self.learning_rate * alpha * (2 * losses - 1))
                distribution /= distribution.sum()
            stumps.append(csr_array((coef, features, [0, len(features)]), shape=(1, feature_count)))
            intercepts.append(intercept)
            alphas.append(alpha)
            errors.append(error)
        self.stump_coef_, self.stump_intercept_ = vstack(stumps, "csr"), np.array(intercepts)
        self.estimator_weights_, self.estimator_errors_ = np.array(alphas), np.array(errors)
        if self.combine == "margins":
            self.coef_ = (self._get_normalized_weights() @ self.stump_coef_)[np.newaxis]
            self.intercept_ = np.array([self._get_normalized_weights() @ self.stump_intercept_])
        return self

    def decision_function(self, X: Matrix) -> Array:
        """The stumps' margins or votes, averaged by α. Positive means ``classes_[1]``."""
        margins = self._validate_test_data(X) @ self.stump_coef_.T
        margins = (margins.toarray() if issparse(margins) else margins) + self.stump_intercept_
        outputs = margins if self.combine == "margins" else np.where(margins > 0, 1.0, -1.0)
        decision: Array = outputs @ self._get_normalized_weights()
        return decision

    def _compute_losses(self, outputs: Array, is_positive: Array) -> Array:
        if self.loss == "sign":
            return np.asarray((outputs > 0) != is_positive, np.float64)
        losses: Array = np.clip((1 - np.where(is_positive, outputs, -outputs)) / 2, 0, 1)
        return losses

    def _compute_log_odds(self, X: Matrix) -> Array:
        return 2 * self.decision_function(X)

    def _get_normalized_weights(self) -> Array:
        weights: Array = self.estimator_weights_ / (self.estimator_weights_.sum() or 1)
        return weights

    def _draw_features(self, feature_count: int, random: np.random.RandomState) -> Iterator[Array]:
        if self.max_features == "sqrt":
            size = math.isqrt(feature_count)
        elif isinstance(self.max_features, float):
            size = max(1, int(self.max_features * feature_count))
        else:
            size = min(self.max_features, feature_count)
        remaining_features: Array = np.empty(0, np.intp)
        for _ in range(self.n_estimators):
            if len(remaining_features) < size or self.feature_draw == "independent":
                remaining_features = random.permutation(feature_count)
            yield np.sort(remaining_features[:size])
            remaining_features = remaining_features[size:]

    def _fit_stump(
        self, X: Matrix, is_positive: Array, distribution: Array, random: np.random.RandomState
    ) -> tuple[Array, float]:
        row_count = len(is_positive)
        weights = distribution * row_count
        if self.resample:
            sample = random.choice(row_count, row_count, p=distribution)
            X, is_positive, weights = X[sample], is_positive[sample], np.ones(row_count)
            if is_positive.all() or not is_positive.any():
                return np.zeros(X.shape[1]), 1.0 if is_positive[0] else -1.0
        if issparse(X):
            X.indices = X.indices.astype(np.int32, copy=False)
            X.indptr = X.indptr.astype(np.int32, copy=False)
        seed = random.randint(2**31 - 1)
        if self.solver == "sgd":
            svm = SGDClassifier(alpha=1 / (self.C * row_count), max_iter=20, random_state=seed)
        else:
            svm = LinearSVC(C=self.C, dual=X.shape[1] > 50, tol=0.1, max_iter=40, random_state=seed)
        with warnings.catch_warnings(), config_context(assume_finite=True):
            # A weak learner need not converge, so max_iter is low on purpose.
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(X, is_positive, sample_weight=weights)
        return svm.coef_[0], float(svm.intercept_[0])

    def _check_parameters(self) -> None:
        size = self.max_features
        validity = {
            "n_estimators": self.n_estimators >= 1,
            "max_features": size == "sqrt"
            or (isinstance(size, float) and 0 < size <= 1)
            or (isinstance(size, int | np.integer) and size >= 1),
            "feature_draw": self.feature_draw in ("covering", "independent"),
            "solver": self.solver in ("liblinear", "sgd"),
            "combine": self.combine in ("margins", "votes"),
            "learning_rate": self.learning_rate >= 0,
            "C": self.C > 0,
            "loss": self.loss in ("margin", "sign"),
        }
        for name, is_valid in validity.items():
            if not is_valid:
                raise ValueError(
                    f"{name}={getattr(self, name)!r} is invalid; see help(BRODSClassifier)."
                )
