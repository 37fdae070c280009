"""A decision in SpamAssassin's terms: points, with the threshold at 5.0, and symbols."""

import math
from typing import NamedTuple

from junkward.domain.choices import ThresholdPreset
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import SPAM_THRESHOLDS, Decision, Disposition, Reason
from junkward.domain.history import get_rule_text
from junkward.domain.signals import SIGNAL_PREFIX, describe_signal, get_signal_texts

REQUIRED_POINTS = 5.0
OVERRIDE_POINTS = 100.0
# It identifies junkward's verdict in X-Spam-Status.
VERSION_PREFIX = "version=junkward"
_MAX_SCORE_POINTS = 50.0
_SIGNAL_TEXTS = get_signal_texts()


class Symbol(NamedTuple):
    name: str
    points: float = 0
    description: str = ""


NOT_READY = Symbol(
    Reason.TOO_FEW_EXAMPLES.upper(), 0, "No model is fitted. Run `junkward train`, or the daemon."
)
PAUSED = Symbol("PAUSED", 0, "Filtering is paused. Run `junkward resume`.")


class DeliveryVerdict(NamedTuple):
    points: float
    symbols: list[Symbol]

    @property
    def is_spam(self) -> bool:
        return self.points >= REQUIRED_POINTS

    @property
    def is_model_ready(self) -> bool:
        return all(symbol.name != NOT_READY.name for symbol in self.symbols)


def convert_decision(
    decision: Decision, contributions: Contributions, preset: ThresholdPreset
) -> DeliveryVerdict:
    """A point is one unit of log-odds. Exactly the junk disposition reaches the threshold."""
    if decision.reason is Reason.TOO_FEW_EXAMPLES:
        return DeliveryVerdict(0, [NOT_READY])
    threshold, is_junk = SPAM_THRESHOLDS[preset], decision.disposition is Disposition.JUNK
    excess = contributions.log_odds - math.log(threshold / (1 - threshold))
    points = REQUIRED_POINTS + max(-_MAX_SCORE_POINTS, min(excess, _MAX_SCORE_POINTS))
    symbols = [
        Symbol(text.removeprefix(SIGNAL_PREFIX).upper(), value, describe_signal(text))
        for token, value in zip(contributions.tokens, contributions.token_values, strict=True)
        if (text := _SIGNAL_TEXTS.get(token))
    ]
    if decision.reason is not Reason.SCORE:
        override = OVERRIDE_POINTS if is_junk else -OVERRIDE_POINTS
        description = f"{get_rule_text(decision.reason).capitalize()}."
        symbols.append(Symbol(decision.reason.upper(), override, description))
        points += override
    points = round(points, 1)
    points = max(points, REQUIRED_POINTS) if is_junk else min(points, REQUIRED_POINTS - 0.1)
    return DeliveryVerdict(points, sorted(symbols))
