"""Infer the receiving server's authserv-id: it is on top of nearly all of an account's mail."""

from collections import Counter
from collections.abc import Mapping, Sequence

MIN_MESSAGE_COUNT = 10
# Old counts fade over about this many messages, so that a change of provider is followed.
WINDOW_SIZE = 200
# Local and imported mail has no header, but a forger's or a list's id is on less than this.
MIN_FRACTION, MIN_FRACTION_OF_HEADERS = 0.3, 0.6
_MAX_IDS = 10


def update_authserv_counts(counts: Mapping[str, float], top_ids: Sequence[str]) -> dict[str, float]:
    decay = (1 - 1 / WINDOW_SIZE) ** len(top_ids)
    updated: dict[str, float] = dict(Counter(top_ids))
    for authserv_id, count in counts.items():
        updated[authserv_id] = updated.get(authserv_id, 0) + count * decay
    return dict(sorted(updated.items(), key=lambda item: -item[1])[:_MAX_IDS])


def select_authserv_id(counts: Mapping[str, float]) -> str | None:
    """Return "" if the server writes no header, and None if the counts are too low to tell."""
    if (total := sum(counts.values())) < MIN_MESSAGE_COUNT:
        return None
    min_count = max(MIN_FRACTION * total, MIN_FRACTION_OF_HEADERS * (total - counts.get("", 0)))
    return next((key for key, count in counts.items() if key and count >= min_count), "")
