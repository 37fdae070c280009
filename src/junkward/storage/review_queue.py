"""The borderline decisions that the user has not reviewed."""

from junkward.domain.choices import ThresholdPreset
from junkward.domain.decisions import SPAM_THRESHOLDS, UNSURE_THRESHOLD
from junkward.domain.history import KEEP_REASONS
from junkward.storage.database import Database
from junkward.storage.schema import MAY_NEED_REVIEW

_IS_BORDERLINE = f"""reason IN ('score', 'delivery_filter')
    AND score < {SPAM_THRESHOLDS[ThresholdPreset.CAUTIOUS]}"""
_WAS_KEPT = "reason = 'score' AND action IN ('kept', 'would move')"
# Junk is first, because the provider deletes its content. A deleted message is worth a review
# below the unsure threshold, down to the limit in MAY_NEED_REVIEW.
_PRIORITY = f"""CASE
    WHEN removed_at THEN iif({_WAS_KEPT}, 4, NULL)
    WHEN action = 'reported' OR action = 'moved' AND {_IS_BORDERLINE} THEN 1
    WHEN action = 'flagged' AND {_IS_BORDERLINE} THEN 2
    WHEN ({_WAS_KEPT} OR reason IN {tuple(map(str, KEEP_REASONS))})
        AND score >= {UNSURE_THRESHOLD} THEN 3
    END"""


def find_review_entry_ids(database: Database) -> list[int]:
    """Return the ids of their history entries, by priority and then newest first."""
    return database.fetch_column(
        f"""SELECT history.id FROM history INDEXED BY history_for_review
        CROSS JOIN messages ON messages.id = history.message_id
        WHERE {MAY_NEED_REVIEW} AND {_PRIORITY}
            AND EXISTS (SELECT 1 FROM locations WHERE message_id = messages.id)
            AND label_source IS NOT 'move' AND state NOT IN ('restored', 'pending_restore')
        ORDER BY {_PRIORITY}, history.id DESC"""
    )
