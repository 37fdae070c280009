"""`log` and `digest`."""

from argparse import Namespace

from junkward.cli import output
from junkward.cli.environment import open_store
from junkward.cli.reports import print_entries
from junkward.reasons.digest import find_digest_entries, format_digest
from junkward.storage.database import Database
from junkward.storage.history import HistoryQuery, HistoryRepository

DEFAULT_LIMIT = 50


def show_log(options: Namespace) -> None:
    has_default_limit = options.limit is None and not options.json
    query = HistoryQuery(
        account_name=options.account,
        verdict=options.verdict,
        since=options.since,
        until=options.until,
        text=" ".join(options.text) or options.search,
        limit=DEFAULT_LIMIT if has_default_limit else options.limit,
    )
    database = _open_database(options.account)
    entries = HistoryRepository(database).find_entries(query)
    print_entries(database, entries[::-1], as_json=options.json, is_verbose=options.verbose)
    if not entries and not options.json:
        output.print_line("No decisions to show.")
    elif has_default_limit and len(entries) == DEFAULT_LIMIT:
        output.print_notice(f"These are the latest {DEFAULT_LIMIT}. Use --limit for more.")


def show_digest(options: Namespace) -> None:
    database = _open_database(options.account)
    entries = find_digest_entries(database, options.since, options.account)
    if options.json:
        print_entries(database, entries, as_json=True)
    elif entries:
        output.print_lines(format_digest(database, entries, options.since).text)
    else:
        output.print_line("Nothing went to Junk in that period.")


def _open_database(account_name: str | None) -> Database:
    database, settings = open_store()
    settings.select_accounts(account_name)  # it rejects an unknown name
    return database
