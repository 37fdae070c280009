"""The result of an experiment, and its metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn.metrics import roc_auc_score

from junkward.classifier.features.lookup import Floats, Mask

FALSE_POSITIVE_COST = 9  # relative to a false negative


class Metrics(NamedTuple):
    """Rates are percentages, and None if the denominator is 0."""

    spam_count: int
    ham_count: int
    false_positives: int
    false_negatives: int
    cost: int
    roc_auc_complement: float | None
    accuracy: float | None
    f1: float | None
    precision: float | None
    true_negative_rate: float | None
    true_positive_rate: float | None


class ExperimentResult(NamedTuple):
    name: str
    source_names: Sequence[str]
    is_spam: Mask
    scores: Floats
    is_predicted_spam: Mask

    def compute_metrics(self) -> Metrics:
        spam_count, ham_count = int(self.is_spam.sum()), int((~self.is_spam).sum())
        true_positives = int((self.is_predicted_spam & self.is_spam).sum())
        false_positives = int((self.is_predicted_spam & ~self.is_spam).sum())
        false_negatives, true_negatives = spam_count - true_positives, ham_count - false_positives
        auc = roc_auc_score(self.is_spam, self.scores) if spam_count and ham_count else None
        return Metrics(
            spam_count,
            ham_count,
            false_positives,
            false_negatives,
            cost=FALSE_POSITIVE_COST * false_positives + false_negatives,
            roc_auc_complement=None if auc is None else 100 * (1 - auc),
            accuracy=_compute_percentage(true_positives + true_negatives, spam_count + ham_count),
            f1=_compute_percentage(
                2 * true_positives, true_positives + false_positives + spam_count
            ),
            precision=_compute_percentage(true_positives, true_positives + false_positives),
            true_negative_rate=_compute_percentage(true_negatives, ham_count),
            true_positive_rate=_compute_percentage(true_positives, spam_count),
        )


def _compute_percentage(numerator: int, denominator: int) -> float | None:
    return 100 * numerator / denominator if denominator else None
