"""Describe history entries, together with the present state of their messages."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from more_itertools import chunked

from junkward.domain.contributions import Contributions
from junkward.domain.history import CurrentLabel, CurrentLocation, HistoryEntry
from junkward.reasons.descriptions import Description, describe_entry
from junkward.storage.database import Database
from junkward.storage.examples import find_token_texts
from junkward.storage.history import HistoryRepository

_BATCH_SIZE = 1000


class DescribedEntry(NamedTuple):
    entry: HistoryEntry
    description: Description
    label: CurrentLabel
    location: CurrentLocation


def describe_entries(
    database: Database, entries: Iterable[HistoryEntry], *, with_factors: bool = False
) -> Iterator[DescribedEntry]:
    """An entry that is not stored, as in the plan of a sweep, is described as the latest."""
    history = HistoryRepository(database)
    for batch in chunked(entries, _BATCH_SIZE):
        message_ids = {entry.message_id for entry in batch}
        labels = history.get_current_labels(message_ids)
        locations = history.get_current_locations(message_ids)
        all_terms = [Contributions.from_bytes(entry.contributions) for entry in batch]
        tokens = (token for terms in all_terms for token in terms.tokens)
        texts = find_token_texts(database, set(tokens)) if with_factors else None
        for entry, terms in zip(batch, all_terms, strict=True):
            label = (entry.id and labels.get(entry.message_key)) or CurrentLabel(entry.verdict)
            location = locations.get(entry.message_key, CurrentLocation())
            description = describe_entry(entry, terms, texts, label, location)
            yield DescribedEntry(entry, description, label, location)
