"""The features of several messages: all that scoring and training use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from junkward.classifier.features.hashing import TokenSets, TokenTextIndex
from junkward.domain.labels import Label, TrainingExample
from junkward.domain.senders import SenderHeaders, SenderRecord


@dataclass(frozen=True)
class FeatureBatch:
    token_sets: TokenSets
    senders: Sequence[SenderRecord]
    headers: Sequence[SenderHeaders]  # only for the override rules
    fingerprints: Sequence[str] = ()  # only for training
    token_text_index: TokenTextIndex | None = None  # only for training

    @classmethod
    def from_examples(cls, examples: Sequence[TrainingExample]) -> Self:
        sets = TokenSets.concatenate([example.tokens for example in examples])
        return cls(sets, [item.sender for item in examples], [SenderHeaders()] * len(examples))

    @classmethod
    def from_rows(cls, rows: Sequence[tuple["FeatureBatch", int]]) -> Self:
        """The result is only for scoring."""
        return cls(
            TokenSets.concatenate([batch.token_sets[row] for batch, row in rows]),
            [batch.senders[row] for batch, row in rows],
            [batch.headers[row] for batch, row in rows],
        )

    def __len__(self) -> int:
        return len(self.senders)

    def create_example(self, index: int, label: Label) -> TrainingExample:
        tokens, sender = self.token_sets[index], self.senders[index]
        return TrainingExample(self.fingerprints[index], label, tokens, sender)

    def create_examples(self, label: Label) -> list[TrainingExample]:
        return [self.create_example(index, label) for index in range(len(self))]
