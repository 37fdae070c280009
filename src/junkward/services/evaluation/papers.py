"""The experiments of the BRODS paper and of the slides on Graham's filter."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

from junkward.classifier.estimators import BRODSClassifier, GrahamClassifier, NaiveBayesClassifier
from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.content import extract_text
from junkward.classifier.features.lookup import Mask
from junkward.classifier.fitting import fit_model
from junkward.classifier.scoring import Scorer
from junkward.domain.decisions import UNSURE_THRESHOLD
from junkward.domain.labels import MIN_EXAMPLES_PER_CLASS
from junkward.mail.folding import fold_text
from junkward.mail.mime import Message
from junkward.services.evaluation.corpus import Corpus
from junkward.services.evaluation.metrics import FALSE_POSITIVE_COST, ExperimentResult
from junkward.util.errors import UsageError

THRESHOLD_FOLD_COUNT = 5
CANDIDATE_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1 - 1e-6, 1 - 1e-9, 1 - 1e-12)


def run_paper_experiment(
    corpus: Corpus, fold_count: int, graham: GrahamClassifier
) -> Iterator[ExperimentResult]:
    is_spam = np.array(corpus.is_spam)
    min_count = max(fold_count, 2 * MIN_EXAMPLES_PER_CLASS)
    _require_examples(is_spam, min_count, f"{fold_count}-fold cross-validation")
    counts = _count_words(corpus, stop_words="english")
    splits = list(StratifiedKFold(fold_count, shuffle=True, random_state=0).split(counts, is_spam))
    estimators = {
        "BRODS as in the paper": BRODSClassifier.as_in_paper(random_state=0),
        "SVM": LinearSVC(random_state=0),
        "Naive Bayes": NaiveBayesClassifier(),
        "Graham": graham,
    }
    for name, estimator in estimators.items():
        scores, predictions = np.zeros(len(is_spam)), np.zeros(len(is_spam), np.bool_)
        for training, testing in splits:
            fitted = clone(estimator).fit(counts[training], is_spam[training])
            scores[testing] = _compute_scores(fitted, counts[testing])
            predictions[testing] = fitted.predict(counts[testing])
        yield ExperimentResult(name, corpus.source_names, is_spam, scores, predictions)
    examples, scores = corpus.extract_examples(), np.zeros(len(is_spam))
    for training, testing in splits:
        scorer = Scorer(fit_model([examples[index] for index in training]).model)
        batch = FeatureBatch.from_examples([examples[index] for index in testing])
        scores[testing] = scorer.score_messages(batch).scores
    yield ExperimentResult(
        "junkward", corpus.source_names, is_spam, scores, scores >= UNSURE_THRESHOLD
    )


def run_slides_experiment(
    corpus: Corpus, training_sizes: Sequence[int], graham: GrahamClassifier, *, tune_threshold: bool
) -> Iterator[ExperimentResult]:
    is_spam = np.array(corpus.is_spam)
    for size in training_sizes:
        if size >= len(corpus):
            raise UsageError(
                f"Training on {size:,} of {len(corpus):,} messages leaves none to test. "
                "Lower --first."
            )
        min_count = THRESHOLD_FOLD_COUNT if tune_threshold else 1
        _require_examples(is_spam[:size], min_count, f"training on the first {size:,}")
    counts = _count_words(corpus)
    for size in training_sizes:
        if tune_threshold:
            graham.set_params(threshold=_choose_threshold(graham, counts[:size], is_spam[:size]))
        fitted = clone(graham).fit(counts[:size], is_spam[:size])
        scores, predictions = (
            fitted.predict_proba(counts[size:])[:, 1],
            fitted.predict(counts[size:]),
        )
        name = f"first {size}, above {graham.threshold:.12g}"
        yield ExperimentResult(
            name, corpus.source_names[size:], is_spam[size:], scores, predictions
        )


def _count_words(corpus: Corpus, **vectorizer_options: Any) -> Any:
    """Return each message's counts of subject and body words, without diacritics."""
    texts = [fold_text(extract_text(Message(raw))) for raw in corpus.read_messages()]
    try:
        return CountVectorizer(dtype=np.float64, **vectorizer_options).fit_transform(texts)
    except ValueError as error:
        raise UsageError("The corpus has no words to count. Give one with text in it.") from error


def _compute_scores(fitted: Any, counts: Any) -> Any:
    if isinstance(fitted, NaiveBayesClassifier):
        return np.diff(fitted.predict_joint_log_proba(counts)).ravel()
    return fitted.decision_function(counts)


def _choose_threshold(graham: GrahamClassifier, counts: Any, is_spam: Mask) -> float:
    probabilities = cross_val_predict(
        graham, counts, is_spam, cv=THRESHOLD_FOLD_COUNT, method="predict_proba"
    )

    def compute_cost(threshold: float) -> int:
        predictions = probabilities[:, 1] > threshold
        false_positives, false_negatives = predictions & ~is_spam, ~predictions & is_spam
        return int(FALSE_POSITIVE_COST * false_positives.sum() + false_negatives.sum())

    return min(reversed(CANDIDATE_THRESHOLDS), key=compute_cost)


def _require_examples(is_spam: Mask, min_count: int, purpose: str) -> None:
    spam_count, ham_count = int(is_spam.sum()), int(len(is_spam) - is_spam.sum())
    if min(spam_count, ham_count) < min_count:
        raise UsageError(
            f"There are {spam_count} spam and {ham_count} ham, and {purpose} needs {min_count} "
            "of each. Give more mail."
        )
