"""The classifier's tuned values. `python -m benchmarks.tuning` checks each on held-out mail.

A margin is in the units of BRODS, where typical ham is at -1 and typical spam at 1. The prior is
in log-odds, with the weights in `domain/signals.py`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Parameters:
    # The personal model.
    # The weights of text, links, structure, headers, route, traits and syllable pairs.
    # The last group is the signals, which only the prior weighs.
    group_weights: tuple[float, ...] = (1.1, 0.3, 0.25, 0.55, 0.9, 0.35, 0.7, 0)
    boosting_rate: float = 3.0
    # The fraction of clear spam that is also fitted with a ham's words added, against padding.
    augmented_fraction: float = 0.1

    # The threshold. Most accounts have too little ham to measure a loss of 1 in 1,000, so it is
    # extrapolated from the highest out-of-fold ham margins, by this fraction of the distance
    # between the classes.
    tail_extrapolation: float = 0.17
    # The estimate is shrunk towards a default, which has the weight of this many examples.
    default_threshold: float = 0.57
    default_threshold_weight: float = 100
    # With little spam the threshold falls to where unfamiliar ham scores. A new sender's does not.
    new_sender_threshold: float = 0.36

    # The margin for each unit of the prior's log-odds, above and below 0.
    suspicion_scale: float = 0.3
    legitimacy_scale: float = 0.05
    # Without authentication ham often looks suspect, so only the log-odds above this count.
    unverifiable_tolerance: float = 1.5
    # The margin for each unit of cosine similarity to the nearest spam example.
    similarity_scale: float = 1.2

    # A margin is at most its positive evidence: the prior's excess over this many log-odds, plus
    # terms for the diversity of the user's ham and for the similarity to a spam example.
    decisive_prior: float = 2.7
    coverage_support: float = 1.07
    unverifiable_coverage_support: float = 2.9
    similarity_support: float = 4.7

    # Sender history and impersonation.
    known_sender_shift: float = -0.35
    spam_sender_shift: float = 0.6
    suspected_impersonation_shift: float = 0.3


DEFAULT_PARAMETERS = Parameters()
