"""Adapt the prior's weights to the user's server."""

from collections.abc import Callable

import numpy as np

from junkward.classifier.counts import ClassCounts
from junkward.classifier.features.lookup import Hashes
from junkward.domain.signals import PRIOR_SIGNALS, get_signal_token

# A suspicious signal on this much of the user's ham is caused by the server or by a forwarder,
# such as one that checks no SPF. Its weight falls to 0 between these fractions.
_SYSTEMIC_FRACTIONS = (0.4, 0.7)


def compute_signal_weights(
    get_frequencies: Callable[[Hashes], ClassCounts], ham_count: int
) -> dict[int, float]:
    """Return the weight of each signal's token."""
    tokens = np.array(list(map(get_signal_token, PRIOR_SIGNALS)), np.uint32)
    weights = np.array([weight for weight, _ in PRIOR_SIGNALS.values()])
    ham_fractions = get_frequencies(tokens)[:, 0] / max(ham_count, 1)
    discounted = weights * np.interp(ham_fractions, _SYSTEMIC_FRACTIONS, (1, 0))
    return dict(zip(tokens.tolist(), np.minimum(weights, discounted).tolist(), strict=True))
