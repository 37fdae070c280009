"""The TF-IDF cosine between the content of messages and that of a set of examples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from junkward.classifier.counts import TokenCounts, compute_idf
from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.features.lookup import Floats, Hashes

# A token is indexed for its latest examples only. That bounds a query's time, and still finds the
# recent copies of a large campaign.
MAX_EXAMPLES_PER_TOKEN = 30
# A message counts as having at least this many unique tokens, so that two very short messages are
# not similar merely because they share their few common ones.
_MIN_RARE_TOKEN_COUNT = 2.5
# Spam sent through a list shares a template with ham, so tokens that occur in ham weigh less.
_HAM_TOKEN_WEIGHT = 0.2
_IS_CONTENT = np.isin(list(Group), [Group.TEXT, Group.LINK])


class SimilarityIndex(NamedTuple):
    """An inverted index. Pass the same `counts` to build it and to query it."""

    tokens: Hashes = np.empty(0, np.uint32)  # sorted, with one entry for each example
    rows: NDArray[np.uint16] = np.empty(0, np.uint16)
    squared_norms: Floats = np.empty(0)

    @classmethod
    def from_tokens(cls, examples: Sequence[Hashes], counts: Sequence[TokenCounts]) -> Self:
        """`examples` must be oldest first."""
        sets, _, squared_norms = _weigh_content(TokenSets.concatenate(examples), counts)
        order = np.argsort(sets.hashes, kind="stable")
        tokens, rows = sets.hashes[order], sets.get_row_indices()[order].astype(np.uint16)
        is_recent = np.ones(len(tokens), np.bool_)
        is_recent[:-MAX_EXAMPLES_PER_TOKEN] = (
            tokens[:-MAX_EXAMPLES_PER_TOKEN] != tokens[MAX_EXAMPLES_PER_TOKEN:]
        )
        return cls(tokens[is_recent], rows[is_recent], squared_norms)

    def compute_similarities(
        self, messages: Sequence[Hashes], counts: Sequence[TokenCounts]
    ) -> Iterator[Floats]:
        """Yield each message's similarity to every example."""
        sets, weights, squared_norms = _weigh_content(TokenSets.concatenate(messages), counts)
        all_starts = np.searchsorted(self.tokens, sets.hashes, "left")
        all_lengths = np.searchsorted(self.tokens, sets.hashes, "right") - all_starts
        for index in range(len(sets)):
            span = slice(sets.offsets[index], sets.offsets[index + 1])
            starts, lengths = all_starts[span], all_lengths[span]
            matches = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
            matches += np.arange(len(matches))
            products = np.bincount(
                self.rows[matches], np.repeat(weights[span], lengths), len(self.squared_norms)
            )
            yield products / np.sqrt(self.squared_norms * squared_norms[index])


def _weigh_content(
    sets: TokenSets, counts: Sequence[TokenCounts]
) -> tuple[TokenSets, Floats, Floats]:
    """Return the content tokens, their squared weights, and each message's squared norm."""
    content = sets.select_tokens(_IS_CONTENT[sets.hashes >> GROUP_SHIFT])
    frequencies = np.sum([item.get_frequencies(content.hashes) for item in counts], axis=0)
    example_counts = np.sum([item.example_counts for item in counts], axis=0)
    # The words of a large campaign are common, but they still identify it.
    frequencies[:, 1] = np.sqrt(frequencies[:, 1])
    weights = (compute_idf(frequencies, example_counts) - np.log(2)) ** 2
    weights[frequencies[:, 0] > 0] *= _HAM_TOKEN_WEIGHT
    min_squared_norm = _MIN_RARE_TOKEN_COUNT * np.log(1 + example_counts.sum() / 2) ** 2
    return content, weights, np.maximum(content.sum_by_message(weights), min_squared_norm)
