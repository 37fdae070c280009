"""Apply a correction to its near duplicates until a refit includes it."""

from collections.abc import Sequence

import numpy as np

from junkward.classifier.counts import TokenCounts
from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.lookup import Floats, Mask
from junkward.classifier.similarity import SimilarityIndex
from junkward.domain.labels import TrainingExample
from junkward.domain.senders import Authentication

# A correction's strength rises linearly from 0 to 1 between these similarities.
SIMILARITY_RANGE = (0.4, 0.65)


class NearDuplicateIndex:
    def __init__(
        self, corrections: Sequence[TrainingExample], counts: Sequence[TokenCounts]
    ) -> None:
        self._counts = counts
        self._index = SimilarityIndex.from_tokens([item.tokens for item in corrections], counts)
        self._is_spam = np.array([item.label.is_spam for item in corrections])
        self._identities = np.array([item.sender.identity_hash for item in corrections])
        self._addresses = np.array([item.sender.address_hash for item in corrections])
        self._is_aligned = np.array(
            [item.sender.authentication is Authentication.ALIGNED for item in corrections]
        )

    def compute_strengths(self, batch: FeatureBatch, is_genuine: Mask) -> Floats:
        """Return values from -1, for a duplicate of restored ham, to 1, for one of spam.

        A correction never crosses between a forgery and the sender that it imitates. `is_genuine`
        marks the messages that have their own evidence of not being a forgery.
        """
        messages = [batch.token_sets[index] for index in range(len(batch))]
        result = np.zeros(len(batch))
        for index, similarities in enumerate(
            self._index.compute_similarities(messages, self._counts)
        ):
            if similarities.max() <= SIMILARITY_RANGE[0]:
                continue
            sender = batch.senders[index]
            is_same_identity = self._identities == sender.identity_hash
            is_same_address = is_same_identity & (self._addresses == sender.address_hash)
            is_applicable = np.where(
                self._is_spam,
                is_same_address | ~is_genuine[index],
                is_same_identity | ~self._is_aligned,
            )
            strengths = np.interp(similarities, SIMILARITY_RANGE, (0, 1)) * is_applicable
            best = len(strengths) - 1 - int(np.argmax(strengths[::-1]))  # the latest of equals
            result[index] = strengths[best] if self._is_spam[best] else -strengths[best]
        return result
