"""Add and remove training examples, and determine when a refit is due."""

import time
from collections.abc import Sequence

import numpy as np

from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.hashing import TokenSets, TokenTextIndex
from junkward.classifier.features.lookup import Hashes, Mask, mark_run_starts
from junkward.domain.labels import Label, LabelSource, TrainingExample
from junkward.filtering.model_cache import ModelCache
from junkward.util.durations import DAY

# A token's text is stored only from this frequency, so that no single message can be read back.
TOKEN_TEXT_MIN_EXAMPLES = 3
REFIT_INTERVAL_SECONDS = DAY
REFIT_CORRECTION_COUNT = 20
REFIT_CHANGE_FRACTION, MIN_REFIT_CHANGES, MAX_REFIT_CHANGES = 0.02, 5, 200
_IGNORED_LABEL = Label(False, LabelSource.BULK)


class Trainer:
    def __init__(self, model_cache: ModelCache) -> None:
        self._model_cache, self._examples = model_cache, model_cache.examples

    def add_examples(
        self, examples: Sequence[TrainingExample], text_index: TokenTextIndex | None = None
    ) -> list[TrainingExample]:
        """Store the examples that change a label, and return those."""
        with self._examples.database.begin_write():
            self._examples.update_features(examples)
            if text_index is None:
                return self._examples.add_examples(examples)
            rare_tokens = text_index.tokens[self._is_rare(text_index.tokens)]
            added = self._examples.add_examples(examples)
            recurring_tokens = rare_tokens[~self._is_rare(rare_tokens)]
            texts = text_index.get_texts(recurring_tokens, include_private=False)
            self._examples.add_token_texts(texts)
            return added

    def update_features(self, batch: FeatureBatch) -> None:
        """Replace the outdated features of the examples of these messages."""
        self._examples.update_features(batch.create_examples(_IGNORED_LABEL))

    def remove_example(self, fingerprint: str) -> None:
        with self._examples.database.begin_write():
            revision = self._examples.get_metadata().revision
            self._examples.remove_example(fingerprint)
            self.prune_token_text(self._examples.find_removed_examples(revision))

    def prune_token_text(self, removed: Sequence[TrainingExample]) -> None:
        """Delete the text of each token of `removed` that is now too rare."""
        tokens = np.sort(TokenSets.concatenate([example.tokens for example in removed]).hashes)
        tokens = tokens[mark_run_starts(tokens)]
        self._examples.remove_token_texts(tokens[self._is_rare(tokens)].tolist())

    def has_fitted_removals(self) -> bool:
        """Return True if the fitted weights include an example that has been removed."""
        fitted_revision = self._examples.get_metadata().fitted_revision
        return bool(self._examples.find_removed_examples(fitted_revision))

    def is_fit_due(self) -> bool:
        scorer, metadata = self._model_cache.get_scorer(), self._examples.get_metadata()
        if not scorer.example_counts.is_sufficient:
            return False
        if not scorer.model.is_fitted:
            return True
        if metadata.rejected_revision >= metadata.revision:
            return False
        if scorer.model.is_outdated or not scorer.change_count:
            return scorer.model.is_outdated
        proportional_count = int(REFIT_CHANGE_FRACTION * scorer.model.counts.example_counts.sum())
        min_change_count = min(MAX_REFIT_CHANGES, max(MIN_REFIT_CHANGES, proportional_count))
        return (
            scorer.change_count >= min_change_count
            or len(scorer.corrections) >= REFIT_CORRECTION_COUNT
            or abs(time.time() - scorer.model.fitted_at) >= REFIT_INTERVAL_SECONDS
        )

    def _is_rare(self, tokens: Hashes) -> Mask:
        frequencies = self._model_cache.get_scorer().get_frequencies(tokens)
        return frequencies[:, 0] + frequencies[:, 1] < TOKEN_TEXT_MIN_EXAMPLES
