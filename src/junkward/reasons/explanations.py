"""Explain a score as the sum of its contributions, with readable token text."""

from collections.abc import Mapping
from typing import NamedTuple

from junkward.domain.contributions import Contributions
from junkward.domain.decisions import Decision
from junkward.domain.history import HistoryEntry
from junkward.domain.signals import describe_signal, get_signal_texts
from junkward.reasons.descriptions import Description
from junkward.reasons.history import DescribedEntry, describe_entries
from junkward.storage.database import Database
from junkward.storage.examples import find_token_texts
from junkward.storage.history import HistoryRepository

MISSING_TOKEN_TEXT = "(a token whose text is not stored)"


class Term(NamedTuple):
    text: str
    value: float
    description: str  # empty unless it is a named signal


class Explanation(NamedTuple):
    short_id: str
    sender: str
    subject: str
    score: float
    decision: Decision
    contributions: Contributions
    token_texts: Mapping[int, str]
    description: Description
    history: DescribedEntry | None = None  # set for a past decision
    source_name: str | None = None  # set for a file

    def get_terms(self) -> list[Term]:
        texts = {**self.token_texts, **get_signal_texts()}
        terms = []
        for token, value in zip(
            self.contributions.tokens, self.contributions.token_values, strict=True
        ):
            text = texts.get(token, MISSING_TOKEN_TEXT)
            terms.append(Term(text, value, describe_signal(text)))
        return terms

    def list_sum_rows(self) -> list[tuple[str, float]]:
        """Return each term of the log-odds, and last their sum."""
        terms = self.contributions
        rows = [(f"{text}  {note}".rstrip(), value) for text, value, note in self.get_terms()]
        rows.append(("(all other tokens)", terms.other_tokens))
        if terms.near_duplicate:
            rows.append(("(near duplicate of a message that you corrected)", terms.near_duplicate))
        return [*rows, ("(baseline)", terms.baseline), ("= the score's log-odds", terms.log_odds)]


def explain_history(database: Database, latest_entry: HistoryEntry) -> Explanation:
    """Explain the last decision on the entry's message, as it was made at the time."""
    decisions = HistoryRepository(database).find_decisions([latest_entry])
    (described,) = describe_entries(database, decisions, with_factors=True)
    entry = described.entry
    contributions = Contributions.from_bytes(entry.contributions)
    return Explanation(
        entry.short_id,
        entry.sender,
        entry.subject,
        entry.score,
        entry.decision,
        contributions,
        find_token_texts(database, contributions.tokens),
        described.description,
        history=described,
    )
