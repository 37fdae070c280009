"""The text of a digest: the messages that went to Junk, the most doubtful first, or an alert."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from junkward.domain.decisions import Reason
from junkward.domain.history import FILTER_ACTIONS, Action, HistoryEntry
from junkward.reasons.history import describe_entries
from junkward.storage.database import Database
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.util.text import format_count, sanitize_text

DIGEST_DOMAIN = "junkward.invalid"
MAX_LISTED_ENTRIES = 200

# Mail clients turn anything with the syntax of a URL, host or address into a link.
_LINK_SYNTAX = re.compile(r"(?<=\S)[.:。．｡](?=\S)|[@＠]|\\\\")


class Digest(NamedTuple):
    subject: str
    text: str


def find_digest_entries(
    database: Database, since: float, account_name: str | None
) -> list[HistoryEntry]:
    """Return the messages that went to Junk and are not corrected, the most doubtful first."""
    actions = (*FILTER_ACTIONS, Action.REPORTED)
    query = HistoryQuery(account_name=account_name, actions=actions, since=since, latest_only=True)
    entries = HistoryRepository(database).find_entries(query)
    # Blocked mail is not doubtful, whatever its score.
    return sorted(entries, key=lambda entry: (entry.reason is Reason.BLOCK_LIST, entry.score))


def format_failure_alert(account_name: str, error_message: str, since: float) -> Digest:
    start = time.strftime("%d %B at %H:%M", time.localtime(since))
    return Digest(
        "junkward: spam filtering is failing",
        f"Filtering of the account {account_name} has been failing since {start}, so spam may "
        f"stay in your Inbox. No mail is lost.\n\n{_escape_links(error_message, 1000)}\n\n"
        "On the machine that runs junkward, this command checks it: junkward doctor\n",
    )


def format_hold_alert(descriptions: Sequence[str]) -> Digest:
    explanation = "This looks like a mistake, so junkward has not trained on it. It still filters."
    return Digest(
        "junkward: labels are held after a bulk move",
        "\n\n".join([*descriptions, explanation]) + "\n",
    )


def format_digest(database: Database, entries: Sequence[HistoryEntry], since: float) -> Digest:
    heading = f"{format_count(len(entries), 'message')} went to Junk"
    start_date = time.strftime("%d %B", time.localtime(since))
    lines = [
        f"{heading} since {start_date}. The most doubtful come first.",
        "To restore one, move it to the Inbox, or run: junkward undo ID",
    ]
    for entry, description, _, _ in describe_entries(database, entries[:MAX_LISTED_ENTRIES]):
        date = time.strftime("%a %d %b", time.localtime(entry.created_at))
        texts = (entry.sender, entry.subject or "(no subject)")
        lines += ["", f"{entry.short_id}  {date}", *(f"    {_escape_links(t)}" for t in texts)]
        lines.append(f"    {_escape_links(description.summary, 1000)}")
    if (omitted_count := len(entries) - MAX_LISTED_ENTRIES) > 0:
        lines += ["", f"Less doubtful, and not listed: {omitted_count:,}. See: junkward log"]
    return Digest(f"junkward: {heading}", "\n".join(lines) + "\n")


def _escape_links(text: str, max_length: int = 100) -> str:
    return _LINK_SYNTAX.sub(lambda match: f"[{match[0][0]}]", sanitize_text(text, max_length))
