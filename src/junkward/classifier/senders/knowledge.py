"""Combine the sender history and the impersonation check into one signal for each message."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.senders.history import SenderHistory
from junkward.classifier.senders.impersonation import ImpersonationDetector
from junkward.domain.labels import TrainingExample
from junkward.domain.senders import SenderCount


class SenderSource(Protocol):
    def count_by_sender(self) -> Sequence[SenderCount]: ...
    def find_corrected_senders(self) -> Sequence[SenderCount]: ...
    def find_identity_ham(self, identity_hash: str) -> Sequence[TrainingExample]: ...


class SenderKnowledge:
    """It reads `source` on first use, so that training alone does not pay for it."""

    def __init__(self, source: SenderSource | None = None) -> None:
        self._source = source

    def find_signals(self, batch: FeatureBatch) -> list[str]:
        """Return the name of each message's signal, or ""."""
        history, detector = self._indexes
        signals = []
        for index, sender in enumerate(batch.senders):
            signal = history.find_signal(sender)
            if signal in (None, "spam_sender") and not history.count_ham(sender):
                signal = detector.find_signal(sender, batch.token_sets[index]) or signal
            signals.append(signal or "")
        return signals

    @cached_property
    def _indexes(self) -> tuple[SenderHistory, ImpersonationDetector]:
        if self._source is None:
            return SenderHistory(), ImpersonationDetector()
        counts = self._source.count_by_sender()
        history = SenderHistory(counts, self._source.find_corrected_senders())
        return history, ImpersonationDetector(counts, self._source.find_identity_ham)
