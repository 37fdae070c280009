"""Estimate how well the user's ham represents the legitimate mail that unknown senders send."""

import math
from collections.abc import Sequence

from junkward.classifier.features.fields import HEADER_ORDER
from junkward.classifier.features.hashing import hash_word
from junkward.domain.labels import TrainingExample

FULL_COVERAGE_SENDER_COUNT = 100


def compute_coverage(examples: Sequence[TrainingExample]) -> float:
    """Return 0 if all ham is replies and list mail, and 1 if it has many other senders."""
    ham = [example for example in examples if not example.label.is_spam]
    conversation_tokens = [hash_word(HEADER_ORDER, name) for name in ("list_post", "in_reply_to")]
    senders = {
        example.sender.domain or example.sender.address_hash
        for example in ham
        if not any(token in example.tokens for token in conversation_tokens)
    }
    return math.log1p(len(senders)) / math.log1p(FULL_COVERAGE_SENDER_COUNT)
