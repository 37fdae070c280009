"""The base class of binary scikit-learn estimators that accept sparse input."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

Matrix = Any  # dense or sparse, of shape (n_messages, n_features)
Array = NDArray[Any]


class BinaryClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """``classes_[1]`` is the positive class: spam, with labels such as 0/1 or ham/spam."""

    def decision_function(self, X: Matrix) -> Array:
        raise NotImplementedError

    def predict(self, X: Matrix) -> Array:
        is_positive = self.decision_function(X) > 0
        labels: Array = self.classes_[is_positive.astype(np.intp)]
        return labels

    def predict_proba(self, X: Matrix) -> Array:
        """Return shape (n_messages, 2), with columns in the order of ``classes_``."""
        probability = expit(self._compute_log_odds(X))
        return np.column_stack([1 - probability, probability])

    def _compute_log_odds(self, X: Matrix) -> Array:
        return self.decision_function(X)

    def _validate_training_data(self, X: Matrix, y: Array) -> tuple[Matrix, NDArray[np.bool_]]:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        if (target_type := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(
                f"Only binary classification is supported. The target is {target_type}."
            )
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("y contains only one class; both spam and ham are required.")
        return X, y == self.classes_[1]

    def _validate_test_data(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags
