"""Search sorted arrays of hashes."""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Indices = NDArray[np.intp]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]

_BUCKET_SHIFT = 13


def mark_run_starts(sorted_values: NDArray[np.integer]) -> Mask:
    """Return a mask of the first occurrence of each value."""
    is_start = np.ones(len(sorted_values), np.bool_)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_start[1:])
    return is_start


def find_indices(sorted_hashes: Hashes, query_hashes: Hashes) -> tuple[Indices, Mask]:
    """Return the index or insertion point of each query hash, and whether it is present."""
    indices = np.searchsorted(sorted_hashes, query_hashes)
    if not len(sorted_hashes):
        return indices, np.zeros(len(query_hashes), np.bool_)
    return indices, sorted_hashes.take(indices, mode="clip") == query_hashes


class HashIndex:
    """`find_indices` for an array that is searched often: most queries need one probe."""

    def __init__(self, sorted_hashes: Hashes) -> None:
        self._hashes = np.append(sorted_hashes, np.uint32(2**32 - 1))  # ends every probe
        sizes = np.bincount(sorted_hashes >> _BUCKET_SHIFT, minlength=1 << (32 - _BUCKET_SHIFT))
        self._bucket_starts = (np.cumsum(sizes) - sizes).astype(np.int32)

    def find_indices(self, query_hashes: Hashes) -> tuple[NDArray[np.int32], Mask]:
        indices = self._bucket_starts.take(query_hashes >> _BUCKET_SHIFT)
        probed = self._hashes.take(indices)
        unresolved = np.flatnonzero(probed < query_hashes)
        while len(unresolved):
            indices[unresolved] += 1
            probed[unresolved] = self._hashes.take(indices[unresolved])
            unresolved = unresolved[probed[unresolved] < query_hashes[unresolved]]
        return indices, (probed == query_hashes) & (indices < len(self._hashes) - 1)
