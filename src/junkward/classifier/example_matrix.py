"""The examples as a sparse matrix. Rows are computed on demand, to save memory."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from more_itertools import sliced
from scipy.sparse import csr_array

from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.features.lookup import Floats, Hashes, Mask
from junkward.classifier.vocabulary import Vocabulary

_BLOCK_SIZE = 250


class ExampleMatrix:
    def __init__(self, vocabulary: Vocabulary, token_sets: Sequence[Hashes]) -> None:
        self._vocabulary, self._token_sets = vocabulary, token_sets
        self._column_count = max(1, len(vocabulary.tokens))

    def build_rows(self, mask: Mask, extra_sets: Sequence[Hashes] = ()) -> csr_array:
        """Return the rows in `mask`, followed by those of `extra_sets`."""
        sets = [*compress(self._token_sets, mask), *extra_sets]
        # The unused end of these arrays is never written, so it takes no memory.
        capacity = sum(map(len, sets))
        values, columns = np.empty(capacity, np.float64), np.empty(capacity, np.int32)
        offsets, end = [np.zeros(1, np.int32)], 0
        for block in self._iterate_blocks(sets):
            start, end = end, end + block.nnz
            values[start:end], columns[start:end] = block.data, block.indices
            offsets.append(start + block.indptr[1:])
        arrays = (values[:end], columns[:end], np.concatenate(offsets, dtype=np.int32))
        return csr_array(arrays, shape=(len(sets), self._column_count))

    def multiply_weights(self, weights: Floats) -> Floats:
        """`weights` has one row for each token of the vocabulary."""
        return np.concatenate([block @ weights for block in self._iterate_blocks(self._token_sets)])

    def _iterate_blocks(self, token_sets: Sequence[Hashes]) -> Iterator[csr_array]:
        for sets in sliced(token_sets, _BLOCK_SIZE):
            vectors = self._vocabulary.vectorize_sets(TokenSets.concatenate(sets))
            arrays = (vectors.values.astype(np.float32), vectors.columns, vectors.offsets)
            yield csr_array(arrays, shape=(len(sets), self._column_count))
