import numpy as np
import pytest

from junkward.domain.choices import ReplayCondition
from junkward.services.evaluation import replay
from junkward.services.evaluation.corpus import Corpus
from junkward.services.evaluation.metrics import ExperimentResult


def test_metrics_of_a_worked_example():
    is_spam, scores = np.array([True, True, False, False]), np.array([0.9, 0.4, 0.4, 0.95])
    metrics = ExperimentResult("x", "abcd", is_spam, scores, scores > 0.5).compute_metrics()
    assert (metrics.false_positives, metrics.false_negatives, metrics.cost) == (1, 1, 10)
    assert (metrics.roc_auc_complement, metrics.f1) == (62.5, 50)


@pytest.mark.parametrize("condition", ReplayCondition)
def test_replay_condition_selects_its_labels(corpus_index, monkeypatch, condition):
    corpus, labels_by_position = Corpus.from_index(corpus_index), {}
    train_and_refit = replay.train_and_refit

    def record_labels(model_cache, examples, indices, is_spam):
        labels_by_position.update({index + 1: bool(is_spam[index]) for index in indices})
        train_and_refit(model_cache, examples, indices, is_spam)

    monkeypatch.setattr(replay, "train_and_refit", record_labels)
    monkeypatch.setattr(replay, "SPARSE_INITIAL_COUNT", 100)
    result = replay.replay_examples(corpus.extract_examples(), corpus.source_names, condition)
    moved_positions = {101 + index for index in np.flatnonzero(result.is_predicted_spam)}

    def is_trained(position, is_spam):
        if condition == "as-used":
            return not (is_spam and position in moved_positions)
        if condition == "sparse" and position <= 100:
            return not is_spam or position >= 58
        if condition == "sparse":
            return position not in moved_positions and position % (3 if is_spam else 2) == 0
        return True

    true_labels = {position: position % 3 == 1 for position in range(1, 201)}
    assert labels_by_position == {
        position: is_spam ^ (condition == "noisy" and position % 33 == 0)
        for position, is_spam in true_labels.items()
        if is_trained(position, is_spam)
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_index_saved_on_windows_gives_the_same_corpus(corpus_index, encoding):
    text = (
        corpus_index.read_text()
        .replace("/", "\\")
        .replace("\n", " \r\n\r\n")
        .replace("spam ", "Spam\t")
    )
    windows_index = corpus_index.with_name(encoding)
    windows_index.write_bytes(text.encode(encoding))
    assert Corpus.from_index(windows_index) == Corpus.from_index(corpus_index)
