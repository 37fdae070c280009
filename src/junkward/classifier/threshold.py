"""Choose the margin at which about one ham in a thousand is classified as spam."""

import numpy as np

from junkward.classifier.features.lookup import Floats
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters

TAIL_FRACTION, MIN_TAIL_SIZE = 0.005, 6
# Ham above this margin is mislabeled about half of the time, so its margin is clipped.
MAX_HAM_MARGIN = 0.5


def choose_threshold(
    ham_margins: Floats,
    spam_margins: Floats,
    bias: float,
    parameters: Parameters = DEFAULT_PARAMETERS,
) -> float:
    count, default = len(ham_margins), parameters.default_threshold
    tail = np.sort(ham_margins)[-max(MIN_TAIL_SIZE, round(TAIL_FRACTION * count)) :]
    # With little spam all margins are compressed, and so is the tail.
    separation = max(float(np.median(spam_margins) - np.median(ham_margins)), 1.0)
    estimate = float(np.minimum(tail, MAX_HAM_MARGIN).mean())
    estimate += parameters.tail_extrapolation * separation
    weight = parameters.default_threshold_weight
    threshold = (count * estimate + weight * default) / (count + weight)
    # Mail with no known token scores near the bias.
    return max(threshold, min(bias, default))
