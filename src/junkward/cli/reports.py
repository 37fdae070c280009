"""The output that several commands share."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from junkward.cli import output
from junkward.domain.history import HistoryEntry
from junkward.services.serializers import serialize_backtest, serialize_entry
from junkward.util.text import format_count, format_time, sanitize_text

if TYPE_CHECKING:
    from junkward.mail.sources import SkippedFile
    from junkward.reasons.evidence import Factor
    from junkward.services.evaluation.backtest import BacktestResult
    from junkward.storage.database import Database

# With no error in fewer messages, the true error rate may still be above 6%.
_MIN_BACKTEST_COUNT = 50


def report_skipped_files(skipped_files: Sequence["SkippedFile"], message_count: int) -> int:
    """Name the files that are not mail, and return the exit status."""
    for source_name, reason in skipped_files:
        output.print_notice(f"Skipped {source_name}: {reason}.")
    if skipped_files:
        output.print_notice(f"Skipped {format_count(len(skipped_files), 'file')}.")
    return 1 if skipped_files and not message_count else 0


def print_entries(
    database: "Database",
    entries: Sequence[HistoryEntry],
    *,
    as_json: bool,
    is_verbose: bool = False,
) -> None:
    from junkward.reasons.history import describe_entries

    described = describe_entries(database, entries, with_factors=is_verbose)
    if as_json:
        output.print_json(map(serialize_entry, described))
        return
    for entry, description, _, _ in described:
        heading = [entry.short_id, format_time(entry.created_at), entry.account_name]
        heading += sanitize_text(entry.sender, 60), sanitize_text(entry.subject, 80)
        output.print_line("  ".join(filter(None, heading)))
        output.print_wrapped(description.summary, "    ")
        if is_verbose:
            output.print_line(f"    Verdict {entry.verdict}, score {entry.score:.4f}.")
            print_factors(description.factors, "    ")


def print_factors(factors: Sequence["Factor"], indent: str = "") -> None:
    for is_for_spam, group in groupby(factors, lambda factor: factor.is_for_spam):
        output.print_line(indent + ("Signs of spam:" if is_for_spam else "Signs against spam:"))
        for factor in group:
            output.print_wrapped(factor.text, f"{indent}  - ")


def print_backtest(account_name: str, backtest: "BacktestResult | None", *, as_json: bool) -> None:
    if backtest is None:
        print_text = output.print_notice if as_json else output.print_line
        print_text(f"{account_name}: there is too little mail for a back-test yet.")
        return
    if as_json:
        output.print_json([serialize_backtest(account_name, backtest)])
        return
    metrics = backtest.result.compute_metrics()
    caught_count = metrics.spam_count - metrics.false_negatives
    if metrics.spam_count:
        output.print_line(
            f"{account_name}: it would have caught {caught_count:,} of {metrics.spam_count:,} spam."
        )
    else:
        output.print_line(f"{account_name}: there is too little spam to tell how much it catches.")
    for name, moved_count, total_count in (
        ("ham", metrics.false_positives, metrics.ham_count),
        (
            "ham from first-time senders",
            backtest.first_time_false_positive_count,
            backtest.first_time_ham_count,
        ),
    ):
        caveat = " That is too little mail to tell." if total_count < _MIN_BACKTEST_COUNT else ""
        counts = (
            f"It would have moved {moved_count:,} of {total_count:,}"
            if total_count
            else "There is no"
        )
        output.print_line(f"{counts} {name}.{caveat}")
    for entry in backtest.false_positives:
        sender, subject = sanitize_text(entry.sender, 48), sanitize_text(entry.subject, 70)
        output.print_line(f"  {entry.score:.3f}  {entry.mailbox_name}  {sender}  {subject}")
