"""Graham counts: the number of ham and spam examples in which each token occurs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from junkward.classifier.features.lookup import Floats, Hashes, Mask, find_indices, mark_run_starts
from junkward.domain.labels import TrainingExample

ClassCounts = NDArray[np.int32]  # the last axis is (ham, spam)

_BATCH_SIZE = 5000  # examples that are sorted together


@dataclass(frozen=True)
class TokenCounts:
    tokens: Hashes = field(default_factory=lambda: np.empty(0, np.uint32))
    frequencies: ClassCounts = field(default_factory=lambda: np.empty((0, 2), np.int32))
    example_counts: ClassCounts = field(default_factory=lambda: np.zeros(2, np.int32))

    @classmethod
    def from_examples(cls, examples: Sequence[TrainingExample]) -> Self:
        total = cls()
        for is_spam in (False, True):
            class_sets = (item.tokens for item in examples if item.label.is_spam == is_spam)
            for sets in chunked(class_sets, _BATCH_SIZE):
                hashes = np.concatenate(sets)
                hashes.sort()
                starts = np.flatnonzero(mark_run_starts(hashes))
                frequencies = np.zeros((len(starts), 2), np.int32)
                frequencies[:, int(is_spam)] = np.diff(starts, append=len(hashes))
                example_counts = np.zeros(2, np.int32)
                example_counts[int(is_spam)] = len(sets)
                total += cls(hashes[starts], frequencies, example_counts)
        return total

    def __add__(self, other: Self) -> Self:
        example_counts = self.example_counts + other.example_counts
        if not len(self.tokens):
            return type(self)(other.tokens, other.frequencies, example_counts)
        indices, is_found = find_indices(self.tokens, other.tokens)
        is_new = ~is_found
        pairs = np.insert(_view_as_pairs(self.frequencies), indices[is_new], 0)
        frequencies = pairs.view(np.int32).reshape(-1, 2)
        frequencies[indices + np.cumsum(is_new) - is_new] += other.frequencies
        tokens = np.insert(self.tokens, indices[is_new], other.tokens[is_new])
        return type(self)(tokens, frequencies, example_counts)

    def __sub__(self, other: Self) -> Self:
        return self + type(self)(other.tokens, -other.frequencies, -other.example_counts)

    def select_frequent(self, min_frequency: int) -> Self:
        return self.select_tokens(self.frequencies[:, 0] + self.frequencies[:, 1] >= min_frequency)

    def select_tokens(self, mask: Mask) -> Self:
        return type(self)(self.tokens[mask], self.frequencies[mask], self.example_counts)

    def get_frequencies(self, tokens: Hashes) -> ClassCounts:
        indices, is_found = find_indices(self.tokens, tokens)
        pairs = np.zeros(len(tokens), np.int64)
        pairs[is_found] = _view_as_pairs(self.frequencies)[indices[is_found]]
        return pairs.view(np.int32).reshape(-1, 2)


def _view_as_pairs(frequencies: ClassCounts) -> NDArray[np.int64]:
    """Indexing one int64 is several times faster than indexing a row of two int32."""
    return np.ascontiguousarray(frequencies).view(np.int64).ravel()


def compute_spam_probability(frequencies: ClassCounts, example_counts: ClassCounts) -> Floats:
    """Return Graham's P(spam | token), smoothed towards 0.5 with one pseudo-count."""
    ham_rate = frequencies[:, 0] / max(example_counts[0], 1)
    spam_rate = frequencies[:, 1] / max(example_counts[1], 1)
    total = frequencies[:, 0] + frequencies[:, 1]
    probability: Floats = (0.5 + total * spam_rate / np.maximum(ham_rate + spam_rate, 1e-12)) / (
        1 + total
    )
    return probability


def compute_log_odds(frequencies: ClassCounts, example_counts: ClassCounts) -> Floats:
    probability = compute_spam_probability(frequencies, example_counts)
    log_odds: Floats = np.log(probability / (1 - probability))
    return log_odds


def compute_idf(frequencies: ClassCounts, example_counts: ClassCounts) -> Floats:
    """Return each token's inverse document frequency."""
    total = frequencies[:, 0] + frequencies[:, 1]
    idf: Floats = np.log1p(example_counts.sum() / np.maximum(total, 1))
    return idf
