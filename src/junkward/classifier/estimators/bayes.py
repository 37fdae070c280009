"""Graham's filter, and the multinomial naive Bayes baseline. Both take word counts."""

from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative

from junkward.classifier.estimators.binary import Array, BinaryClassifier, Matrix


class NaiveBayesClassifier(MultinomialNB):  # type: ignore[misc]
    """The baseline: all words count, with add-one smoothing and class frequencies as priors."""


class GrahamClassifier(BinaryClassifier):
    """Combine the ``n_words`` word probabilities farthest from one half.

    Parameters
    ----------
    n_words : how many words of a message count.
    threshold : the combined probability above which a message is spam.
    limit : probabilities are clipped to ``limit`` from 0 and 1. Without it, one word seen only in
        spam and one seen only in ham would combine to 0/0.
    ham_weight, min_count, unknown : the additions of "A Plan for Spam", which uses 2, 5 and 0.4.

    Attributes
    ----------
    word_probabilities_ : P(spam | word) for each feature.
    """

    def __init__(
        self,
        n_words: int = 15,
        *,
        threshold: float = 0.9,
        limit: float = 0.01,
        ham_weight: float = 1.0,
        min_count: float = 0,
        unknown: float = 0.5,
    ) -> None:
        self.n_words = n_words
        self.threshold = threshold
        self.limit = limit
        self.ham_weight = ham_weight
        self.min_count = min_count
        self.unknown = unknown

    def fit(self, X: Matrix, y: Array) -> Self:
        if self.n_words < 1 or not 0 < self.threshold < 1 or not 0 < self.limit < 0.5:
            raise ValueError(
                "n_words must be 1 or more, threshold within (0, 1), limit within (0, ½)."
            )
        X, is_positive = self._validate_training_data(X, y)
        check_non_negative(X, "GrahamClassifier")
        spam, ham = is_positive @ X, ~is_positive @ X
        spam_rate, ham_rate = spam / (spam.sum() or 1), self.ham_weight * ham / (ham.sum() or 1)
        is_known = (spam + self.ham_weight * ham >= self.min_count) & (spam_rate + ham_rate > 0)
        probabilities = np.full(X.shape[1], self.unknown)
        np.divide(spam_rate, spam_rate + ham_rate, out=probabilities, where=is_known)
        self.word_probabilities_ = probabilities.clip(self.limit, 1 - self.limit)
        # Many words are clipped to the limit. Among those, the most frequent rank first.
        deviation = np.abs(self.word_probabilities_ - 0.5).round(12)
        self.word_ranks_ = np.argsort(np.lexsort((-(spam_rate + ham_rate), -deviation)))
        return self

    def decision_function(self, X: Matrix) -> Array:
        """The combined log-odds, minus those of ``threshold``."""
        decision: Array = self._compute_log_odds(X) - logit(self.threshold)
        return decision

    def _compute_log_odds(self, X: Matrix) -> Array:
        is_present = csr_array(self._validate_test_data(X) > 0)
        odds = logit(self.word_probabilities_)
        combined = []
        for start, end in pairwise(is_present.indptr):
            words = is_present.indices[start:end]
            combined.append(odds[words[np.argsort(self.word_ranks_[words])[: self.n_words]]].sum())
        return np.array(combined)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # it sees only whether a feature is present
        return tags
