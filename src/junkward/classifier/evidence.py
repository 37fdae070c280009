"""Combine the personal model with the prior, the sender history and the impersonation check."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from junkward.classifier.counts import TokenCounts
from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.fields import GROUP_SHIFT, HEADER_ORDER, Group
from junkward.classifier.features.hashing import TokenSets, hash_word
from junkward.classifier.features.lookup import Floats, Mask
from junkward.classifier.model import Model
from junkward.classifier.parameters import Parameters
from junkward.domain.senders import Authentication
from junkward.domain.signals import (
    FORGERY_SIGNALS,
    ORGANIZATION_TOKENS,
    PRIOR_INTERCEPT,
    SUSPECT_SIGNALS,
)

# The margins that decisive evidence moves a message to, whatever its content.
SPAM_MARGIN, HAM_MARGIN = 0.5, -1.0
# A lack of evidence makes a message ham, but not so clearly that it overrules the provider.
MIN_UNFAMILIAR_MARGIN = -0.5
# Below this, no similarity to spam changes the verdict, so it is not computed.
_MIN_MARGIN_FOR_SIMILARITY = -1.0
_DECISIVE_SPAM_SIGNALS = ("junked_sender", *FORGERY_SIGNALS)


class Evidence:
    """The terms of a batch's margins. Call the methods in the order of their definitions."""

    def __init__(
        self, batch: FeatureBatch, sender_signals: list[str], model: Model, parameters: Parameters
    ) -> None:
        self._batch, self._model, self._parameters = batch, model, parameters
        self._sender_signals = sender_signals
        sets = batch.token_sets
        self.token_terms = model.compute_contributions(sets)
        self.baselines = np.full(len(batch), model.bias - model.threshold)
        self.signal_terms: dict[str, Floats] = {}
        self.near_duplicate_terms: Floats = np.zeros(len(batch))
        self.margins: Floats = np.zeros(len(batch))
        self._priors: Floats = np.zeros(len(batch))
        is_unknown = self._mark_authentication(Authentication.UNKNOWN)
        self._is_unverifiable = is_unknown & ~_has_any_token(sets, [_get_signature_token()])
        self._is_unverifiable &= not _is_ham_signed(model.counts)

    def add_prior(self, weight_by_token: Mapping[int, float]) -> None:
        sets, parameters = self._batch.token_sets, self._parameters
        positions = np.flatnonzero(sets.hashes >> GROUP_SHIFT == Group.SIGNAL)
        rows = np.searchsorted(sets.offsets, positions, "right") - 1
        weights = np.array(
            [weight_by_token.get(token, 0) for token in sets.hashes[positions].tolist()]
        )
        self._priors = np.bincount(rows, weights, len(sets)) + PRIOR_INTERCEPT
        suspicion_scales = np.full(len(sets), parameters.suspicion_scale)
        if self._model.is_fitted:
            excess = np.maximum(
                self._priors - parameters.unverifiable_tolerance * self._is_unverifiable, 0
            )
            suspicion_scales *= excess / np.maximum(self._priors, 1e-9)
        else:
            self.baselines -= parameters.suspicion_scale * parameters.decisive_prior
        # The prior is about unknown senders: it does not contradict the history of a sender.
        scales = np.where(
            self._priors > 0,
            suspicion_scales * ~self._has_signal("known_sender"),
            parameters.legitimacy_scale * ~self._has_signal("spam_sender"),
        )
        self.token_terms[positions] += weights * scales[rows]
        self.baselines += PRIOR_INTERCEPT * scales
        self.margins = sets.sum_by_message(self.token_terms) + self.baselines

    def require_positive_evidence(self) -> None:
        """The personal model takes any unfamiliar mail for spam, so it needs corroboration."""
        model, parameters = self._model, self._parameters
        if not model.is_fitted:
            return
        is_new_sender = ~self._has_signal("known_sender", "spam_sender") & ~self._is_unverifiable
        shortfall = max(parameters.new_sender_threshold - model.threshold, 0)
        self._add_term("new_sender", -shortfall * is_new_sender)
        similarities = self._compute_similarities()
        self._add_term("similar_to_spam", parameters.similarity_scale * similarities)
        coverage_support = np.where(
            self._is_unverifiable,
            parameters.unverifiable_coverage_support,
            parameters.coverage_support,
        )
        support = (
            parameters.suspicion_scale * (self._priors - parameters.decisive_prior)
            + coverage_support * model.coverage
            + parameters.similarity_support * similarities
        )
        excess = np.maximum(self.margins - np.maximum(support, MIN_UNFAMILIAR_MARGIN), 0)
        self._add_term("unfamiliar", -excess * ~self._has_signal("spam_sender"))

    def add_sender_shifts(self) -> None:
        parameters = self._parameters
        shifts = dict.fromkeys(SUSPECT_SIGNALS, parameters.suspected_impersonation_shift)
        shifts |= {
            "known_sender": parameters.known_sender_shift,
            "spam_sender": parameters.spam_sender_shift,
        }
        for name, shift in shifts.items():
            self._add_term(name, shift * self._has_signal(name))

    def add_near_duplicates(
        self, compute_strengths: Callable[[FeatureBatch, Mask], Floats]
    ) -> None:
        is_self_consistent = _has_any_token(self._batch.token_sets, ORGANIZATION_TOKENS)
        is_genuine = self._mark_authentication(Authentication.ALIGNED) & is_self_consistent
        is_genuine &= ~self._has_signal(*SUSPECT_SIGNALS)
        strengths = compute_strengths(self._batch, is_genuine | self._has_signal("known_sender"))
        self.near_duplicate_terms = self._compute_distances(strengths)
        self.margins = self.margins + self.near_duplicate_terms

    def add_decisive_signals(self) -> None:
        directions = dict.fromkeys(_DECISIVE_SPAM_SIGNALS, 1.0) | {"restored_sender": -1.0}
        for name, direction in directions.items():
            if (mask := self._has_signal(name)).any():
                # A small term remains where the content agrees, so that `explain` names it.
                self._add_term(
                    name, self._compute_distances(direction * mask) + 0.01 * direction * mask
                )

    def _compute_distances(self, strengths: Floats) -> Floats:
        """Return the terms that move margins towards SPAM_MARGIN or, if negative, HAM_MARGIN."""
        to_spam, to_ham = (
            np.maximum(SPAM_MARGIN - self.margins, 0),
            np.maximum(self.margins - HAM_MARGIN, 0),
        )
        distances: Floats = strengths * np.where(strengths > 0, to_spam, to_ham)
        return distances

    def _compute_similarities(self) -> Floats:
        result, model = np.zeros(len(self._batch)), self._model
        indices = np.flatnonzero(self.margins > _MIN_MARGIN_FOR_SIMILARITY)
        if len(indices) and len(model.spam_index.tokens):
            messages = [self._batch.token_sets[index] for index in indices.tolist()]
            result[indices] = [
                row.max() for row in model.spam_index.compute_similarities(messages, [model.counts])
            ]
        return result

    def _add_term(self, name: str, values: Floats) -> None:
        self.signal_terms[name] = values
        self.margins = self.margins + values

    def _has_signal(self, *names: str) -> Mask:
        return np.array([signal in names for signal in self._sender_signals], np.bool_)

    def _mark_authentication(self, value: Authentication) -> Mask:
        return np.array(
            [sender.authentication is value for sender in self._batch.senders], np.bool_
        )


def _has_any_token(sets: TokenSets, tokens: list[int]) -> Mask:
    is_match = np.logical_or.reduce([sets.hashes == token for token in tokens])
    return np.diff(np.searchsorted(np.flatnonzero(is_match), sets.offsets)) > 0


def _is_ham_signed(counts: TokenCounts) -> bool:
    """Where the user's ham is usually signed, unsigned mail is no reason for other rules."""
    signed_count = counts.get_frequencies(np.array([_get_signature_token()], np.uint32))[0, 0]
    return bool(signed_count > counts.example_counts[0] / 2)


@cache
def _get_signature_token() -> int:
    return hash_word(HEADER_ORDER, "dkim_signature")
