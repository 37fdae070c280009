"""Vectorize token sets, with the same weighting for fitting and for scoring."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from junkward.classifier.counts import TokenCounts, compute_idf, compute_log_odds
from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.features.lookup import Floats, Hashes, HashIndex, Indices
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters

MIN_FREQUENCY = 5
# Most users have years of ham and little spam, of which two messages may be a whole campaign.
SMALL_CLASS_SIZE, SMALL_CLASS_MIN_FREQUENCY = 1000, 2


class SparseVectors(NamedTuple):
    """The non-zero entries of a CSR matrix with one row per message."""

    positions: Indices  # the index of each entry's token in `TokenSets.hashes`
    offsets: Indices
    columns: Indices
    values: Floats


@dataclass(frozen=True)
class Vocabulary:
    tokens: Hashes
    scales: Floats
    group_weights: Floats

    @classmethod
    def from_counts(cls, counts: TokenCounts, parameters: Parameters = DEFAULT_PARAMETERS) -> Self:
        """Select the recurring tokens, and scale each by its Graham log-odds and its IDF."""
        is_small_class = counts.example_counts < SMALL_CLASS_SIZE
        is_selected = counts.frequencies[:, 0] + counts.frequencies[:, 1] >= MIN_FREQUENCY
        is_selected |= (counts.frequencies[:, is_small_class] >= SMALL_CLASS_MIN_FREQUENCY).any(1)
        selected = counts.select_tokens(is_selected)
        log_odds = compute_log_odds(selected.frequencies, selected.example_counts)
        idf = compute_idf(selected.frequencies, selected.example_counts)
        scales = np.sqrt(np.abs(log_odds) * idf).astype(np.float32)
        return cls(selected.tokens, scales, np.array(parameters.group_weights))

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.tokens)

    def vectorize_sets(self, sets: TokenSets) -> SparseVectors:
        indices, is_found = self._index.find_indices(sets.hashes)
        positions = np.flatnonzero(is_found)
        offsets = np.searchsorted(positions, sets.offsets)
        columns = indices[positions].astype(np.intp)
        values = self.scales[columns].astype(np.float64)
        row_cells = np.repeat(np.arange(len(sets)) * len(Group), np.diff(offsets))
        cells = row_cells + (sets.hashes[positions] >> GROUP_SHIFT)
        squared_norms = np.bincount(cells, values * values, len(sets) * len(Group))
        # Adding 1 keeps a group with a single weak token from being scaled to unit length.
        factors = self.group_weights / np.sqrt(squared_norms.reshape(-1, len(Group)) + 1)
        values *= factors.ravel()[cells]
        return SparseVectors(positions, offsets, columns, values)
