"""Count the caught, missed and rescued mail of a period. A reversed correction is not counted."""

import math
from typing import NamedTuple

from junkward.storage.database import Database

_ENTRIES = """history INDEXED BY history_by_action
    WHERE action != 'kept' AND created_at >= ?1 AND created_at < ?2"""
_FILTER_ENTRY = """SELECT 1 FROM history other
    WHERE other.message_id = history.message_id AND +other.action IN ('moved', 'flagged')"""


class OutcomeCounts(NamedTuple):
    true_positives: int  # junkward moved or flagged it
    false_negatives: int  # the user labeled it spam
    false_positives: int  # the user restored it


def count_outcomes(database: Database, since: float, until: float = math.inf) -> OutcomeCounts:
    query = f"""SELECT
        (SELECT count(*) FROM {_ENTRIES} AND action IN ('moved', 'flagged')
            AND (is_latest OR NOT EXISTS ({_FILTER_ENTRY} AND other.id > history.id))),
        (SELECT count(*) FROM {_ENTRIES} AND action = 'learnt spam'
            AND is_latest AND NOT EXISTS ({_FILTER_ENTRY})),
        (SELECT count(*) FROM {_ENTRIES} AND action IN ('learnt ham', 'undone')
            AND is_latest AND EXISTS ({_FILTER_ENTRY}))"""
    return OutcomeCounts(*database.fetch_rows(query, [since, until])[0])
