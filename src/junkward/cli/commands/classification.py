"""`classify` and `explain`."""

import os
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from junkward.cli import output
from junkward.cli.environment import open_store
from junkward.cli.reports import print_factors, report_skipped_files
from junkward.domain.choices import Verdict
from junkward.domain.decisions import Disposition
from junkward.domain.history import get_rule_text, is_short_id
from junkward.reasons.explanations import Explanation, explain_history
from junkward.services.serializers import serialize_classification, serialize_explanation
from junkward.util.text import format_time, sanitize_text

if TYPE_CHECKING:  # `explain ID` starts without numpy
    from junkward.services.classification import FileClassification, FileClassifier


def classify_files(options: Namespace) -> int:
    from junkward.mail.sources import find_sources

    sources = find_sources(options.paths)
    classifier = _open_classifier(options.account)
    for results in classifier.classify_sources(sources):
        if options.json:
            output.print_json(map(serialize_classification, results))
        else:
            _print_classifications(results)
    if not sources:
        output.print_notice("No mail was found there.")
    return report_skipped_files(classifier.skipped_files, classifier.message_count)


def explain_message(options: Namespace) -> int:
    if is_short_id(options.target) and not os.path.exists(options.target):
        from junkward.storage.history import HistoryRepository

        database, _ = open_store()
        entries = HistoryRepository(database).find_by_short_id(options.target)
        _print_explanation(explain_history(database, entries[0]), options)
        return 0
    from junkward.mail.sources import find_sources

    sources = find_sources([options.target])
    classifier = _open_classifier(options.account)
    for explanation in classifier.explain_sources(sources):
        _print_explanation(explanation, options)
    return report_skipped_files(classifier.skipped_files, classifier.message_count)


def _open_classifier(account_name: str | None) -> "FileClassifier":
    from junkward.services.classification import FileClassifier

    classifier = FileClassifier(*open_store(), account_name)
    if shortfall := classifier.example_counts.describe_shortfall():
        consequence = (
            ""
            if classifier.example_counts.has_enough_ham
            else " Until then every verdict is unsure."
        )
        output.print_notice(f"{shortfall}{consequence} See `junkward train --help`.")
    return classifier


def _print_classifications(results: list["FileClassification"]) -> None:
    for source_name, score, (verdict, disposition, reason) in results:
        name = sanitize_text(source_name)
        sys.stdout.write(f"{output.colorize_text(f'{verdict:6}')}  {score:.4f}  {name}\n")
        # On stderr, because scripts take the rest of the line as the path.
        if (verdict is Verdict.SPAM) != (disposition is Disposition.JUNK):
            output.print_notice(f"{name}: {disposition} ({get_rule_text(reason)})")


def _print_explanation(explanation: Explanation, options: Namespace) -> None:
    if options.json:
        output.print_json([serialize_explanation(explanation)])
        return
    output.print_wrapped(explanation.description.summary)
    output.print_line()
    rows = [["From", explanation.sender[:300]], ["Subject", explanation.subject[:300]]]
    if explanation.history:
        entry = explanation.history.entry
        rows.append(
            ["Seen", f"{format_time(entry.created_at)}, in the account {entry.account_name}"]
        )
    else:
        rows.append(["File", explanation.source_name or ""])
    for name, value in [*rows, ["Id", explanation.short_id]]:
        output.print_line(f"{name + ':':9}{value}")
    output.print_line()
    if factors := explanation.description.factors:
        print_factors(factors)
        output.print_line()
    if options.verbose:
        _print_terms(explanation)


def _print_terms(explanation: Explanation) -> None:
    decision = explanation.decision
    output.print_line(f"Verdict: {decision.verdict}, score {explanation.score:.4f}")
    output.print_line(f"Disposition: {decision.disposition}")
    if rule_text := get_rule_text(decision.reason):
        output.print_line(f"Rule: {rule_text}")
    output.print_line()
    rows = ([f"{value:+.3f}", text] for text, value in explanation.list_sum_rows())
    output.print_table([">contribution", "term (+ for spam, - against)"], rows)
    output.print_line()
