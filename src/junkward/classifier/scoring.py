"""Score messages with a fitted model and the examples added since the fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from junkward.classifier.counts import ClassCounts, TokenCounts, compute_log_odds
from junkward.classifier.evidence import Evidence
from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.features.lookup import Floats, Hashes
from junkward.classifier.features.versions import mark_stable_tokens
from junkward.classifier.model import Model
from junkward.classifier.near_duplicates import NearDuplicateIndex
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters
from junkward.classifier.prior.weights import compute_signal_weights
from junkward.classifier.senders.knowledge import SenderKnowledge
from junkward.domain.choices import ThresholdPreset
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import SPAM_THRESHOLDS
from junkward.domain.labels import ExampleCounts, TrainingExample
from junkward.domain.signals import IMPERSONATION_SIGNALS, get_signal_token

LOG_ODDS_PER_MARGIN = 6.5
# Half the distance from typical ham to the threshold, so counts alone cannot make it spam.
MAX_GRAHAM_SHIFT = 0.5
MAX_CORRECTIONS = 100
MAX_EXPLAINED_TOKENS_PER_CLASS = 10

_SCORE_AT_THRESHOLD = SPAM_THRESHOLDS[ThresholdPreset.NORMAL]
_LOG_ODDS_AT_THRESHOLD = math.log(_SCORE_AT_THRESHOLD / (1 - _SCORE_AT_THRESHOLD))


@dataclass(frozen=True)
class ScoreBatch:
    """The scores of a batch, and the terms of their margins."""

    scores: list[float]
    sets: TokenSets
    token_terms: Floats
    near_duplicate_terms: Floats
    baselines: Floats
    signal_terms: Mapping[str, Floats] = field(default_factory=dict)

    def is_impersonation(self, index: int) -> bool:
        terms = (self.signal_terms.get(name) for name in IMPERSONATION_SIGNALS)
        return any(values is not None and values[index] for values in terms)

    def get_contributions(self, index: int) -> Contributions:
        """List every signal, and the other tokens that contribute most."""
        start, end = self.sets.offsets[index : index + 2]
        tokens, values = self.sets[index], self.token_terms[start:end] * LOG_ODDS_PER_MARGIN
        word_count = int(np.searchsorted(tokens, Group.SIGNAL << GROUP_SHIFT))
        order = np.argsort(-values[:word_count])
        highest = order[:MAX_EXPLAINED_TOKENS_PER_CLASS]
        lowest = order[-MAX_EXPLAINED_TOKENS_PER_CLASS:]
        signals = word_count + np.flatnonzero(values[word_count:])
        selected = np.concatenate(
            [signals, highest[values[highest] > 0], lowest[values[lowest] < 0]]
        )
        named_values = {
            get_signal_token(name): float(terms[index]) * LOG_ODDS_PER_MARGIN
            for name, terms in self.signal_terms.items()
            if terms[index]
        }
        return Contributions(
            baseline=float(self.baselines[index]) * LOG_ODDS_PER_MARGIN + _LOG_ODDS_AT_THRESHOLD,
            near_duplicate=float(self.near_duplicate_terms[index]) * LOG_ODDS_PER_MARGIN,
            other_tokens=float(values.sum() - values[selected].sum()),
            tokens=[*named_values, *tokens[selected].tolist()],
            token_values=[*named_values.values(), *values[selected].tolist()],
        )


@dataclass(frozen=True)
class Scorer:
    """The model at one revision of the examples. It is immutable, so threads can share it."""

    model: Model = field(default_factory=Model)
    counts_since_fit: TokenCounts = field(default_factory=TokenCounts)
    corrections: tuple[TrainingExample, ...] = ()
    change_count: int = 0
    senders: SenderKnowledge = field(default_factory=SenderKnowledge)
    parameters: Parameters = DEFAULT_PARAMETERS

    @property
    def example_counts(self) -> ExampleCounts:
        total = self.model.counts.example_counts + self.counts_since_fit.example_counts
        return ExampleCounts(spam=int(total[1]), ham=int(total[0]))

    @property
    def is_ready(self) -> bool:
        """With too little spam to fit, the prior and the sender history decide alone."""
        counts = self.example_counts
        return counts.has_enough_ham and (self.model.is_fitted or not counts.is_sufficient)

    @property
    def can_detect_spam(self) -> bool:
        """Until the personal model is fitted, most spam scores as ham."""
        return self.model.is_fitted

    def compute_token_counts(self) -> TokenCounts:
        return (self.model.counts + self.counts_since_fit).select_frequent(1)

    def get_frequencies(self, tokens: Hashes) -> ClassCounts:
        fitted_frequencies = self.model.counts.get_frequencies(tokens)
        return fitted_frequencies + self.counts_since_fit.get_frequencies(tokens)

    def apply_example_changes(
        self, removed: Sequence[TrainingExample], added: Sequence[TrainingExample]
    ) -> Self:
        counts = self.counts_since_fit + TokenCounts.from_examples(added)
        if removed:
            counts -= TokenCounts.from_examples(removed)
        removed_keys = {example.fingerprint for example in removed}
        changed_keys = removed_keys | {example.fingerprint for example in added}
        corrections = [item for item in self.corrections if item.fingerprint not in removed_keys]
        corrections += [
            example
            for example in added
            if example.label.source.is_correction and example.label_revision > self.model.revision
        ]
        return replace(
            self,
            counts_since_fit=counts,
            corrections=tuple(corrections[-MAX_CORRECTIONS:]),
            change_count=self.change_count + len(changed_keys),
        )

    def score_messages(self, batch: FeatureBatch) -> ScoreBatch:
        evidence = Evidence(batch, self.senders.find_signals(batch), self.model, self.parameters)
        if self.change_count and self.model.is_fitted:
            is_stable = mark_stable_tokens(batch.token_sets.hashes)
            stable_sets = batch.token_sets.select_tokens(is_stable)
            evidence.token_terms[is_stable] += self._compute_graham_contributions(stable_sets)
        evidence.add_prior(self._signal_weights)
        evidence.require_positive_evidence()
        evidence.add_sender_shifts()
        if self.corrections:
            evidence.add_near_duplicates(self._near_duplicates.compute_strengths)
        evidence.add_decisive_signals()
        log_odds = evidence.margins * LOG_ODDS_PER_MARGIN + _LOG_ODDS_AT_THRESHOLD
        odds = np.exp(np.clip(log_odds, -700, 700))
        return ScoreBatch(
            (odds / (1 + odds)).tolist(),
            batch.token_sets,
            evidence.token_terms,
            evidence.near_duplicate_terms,
            evidence.baselines,
            evidence.signal_terms,
        )

    @cached_property
    def _signal_weights(self) -> dict[int, float]:
        return compute_signal_weights(self.get_frequencies, self.example_counts.ham)

    @cached_property
    def _near_duplicates(self) -> NearDuplicateIndex:
        return NearDuplicateIndex(self.corrections, [self.model.counts, self.counts_since_fit])

    def _compute_graham_contributions(self, sets: TokenSets) -> Floats:
        """Return each token's part of its message's mean change in log-odds since the fit."""
        tokens, inverse = np.unique(sets.hashes, return_inverse=True)
        fitted, added = self.model.counts, self.counts_since_fit
        fitted_frequencies = fitted.get_frequencies(tokens)
        current_log_odds = compute_log_odds(
            fitted_frequencies + added.get_frequencies(tokens),
            fitted.example_counts + added.example_counts,
        )
        fitted_log_odds = compute_log_odds(fitted_frequencies, fitted.example_counts)
        changes = (current_log_odds - fitted_log_odds)[inverse]
        lengths = np.diff(sets.offsets)
        divisors = np.maximum(lengths, np.abs(sets.sum_by_message(changes)) / MAX_GRAHAM_SHIFT)
        contributions: Floats = changes / np.repeat(divisors, lengths)
        return contributions
