"""A fitted model as plain arrays, which numpy alone can load and evaluate."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from junkward.classifier.counts import TokenCounts
from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.features.lookup import Floats
from junkward.classifier.similarity import SimilarityIndex
from junkward.classifier.vocabulary import Vocabulary
from junkward.util.files import write_atomically

# A file of a later format is refitted from the examples.
FORMAT_VERSION = 2
# Format 1 lacks these arrays. Its weights stay in use until the next refit.
_FORMAT_1_DEFAULTS = {
    "group_weights": np.array([1.1, 0.3, 0.25, 0.55, 0.9, 0.35, 0, 0]),
    "coverage": np.array(1.0),
    **{f"spam_{name}": array for name, array in SimilarityIndex()._asdict().items()},
}


class InvalidModelError(Exception):
    pass


@dataclass(frozen=True)
class Model:
    """BRODS' stumps summed into one weight per token, with the counts of the fitted examples."""

    counts: TokenCounts = field(default_factory=TokenCounts)
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary.from_counts(TokenCounts()))
    weights: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    bias: float = 0.0
    threshold: float = 0.0  # the margin that meets the false positive target
    fitted_at: float = 0.0
    dataset_id: int = 0
    revision: int = 0
    spam_index: SimilarityIndex = field(default_factory=SimilarityIndex)
    coverage: float = 0.0
    is_outdated: bool = False  # loaded from an earlier format

    @property
    def is_fitted(self) -> bool:
        return self.fitted_at > 0

    def compute_contributions(self, sets: TokenSets) -> Floats:
        """Return each token's contribution to the margin of its message."""
        vectors = self.vocabulary.vectorize_sets(sets)
        contributions = np.zeros(len(sets.hashes))
        contributions[vectors.positions] = vectors.values * self.weights[vectors.columns]
        return contributions

    def compute_margins(self, sets: TokenSets) -> Floats:
        """Return each message's margin above the threshold."""
        return sets.sum_by_message(self.compute_contributions(sets)) + self.bias - self.threshold

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            "counted": self.counts.tokens,
            "tally": self.counts.frequencies,
            "lessons": self.counts.example_counts,
            "tokens": self.vocabulary.tokens,
            "scales": self.vocabulary.scales,
            "weights": self.weights,
            "numbers": np.array([self.bias, self.threshold, self.fitted_at]),
            "versions": np.array([FORMAT_VERSION, self.dataset_id, self.revision], np.int64),
            "group_weights": self.vocabulary.group_weights,
            "coverage": np.array(self.coverage),
            **{f"spam_{name}": array for name, array in self.spam_index._asdict().items()},
        }
        with write_atomically(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            version, dataset_id, revision = arrays["versions"].tolist()
            if version == 1:
                arrays |= _FORMAT_1_DEFAULTS
            elif version != FORMAT_VERSION:
                raise InvalidModelError(f"it has format {version}")
            bias, threshold, fitted_at = arrays["numbers"].tolist()
            return cls(
                TokenCounts(arrays["counted"], arrays["tally"], arrays["lessons"]),
                Vocabulary(arrays["tokens"], arrays["scales"], arrays["group_weights"]),
                arrays["weights"],
                bias,
                threshold,
                fitted_at,
                dataset_id,
                revision,
                SimilarityIndex(*(arrays[f"spam_{name}"] for name in SimilarityIndex._fields)),
                float(arrays["coverage"]),
                is_outdated=version < FORMAT_VERSION,
            )
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
            raise InvalidModelError(type(error).__name__) from error
