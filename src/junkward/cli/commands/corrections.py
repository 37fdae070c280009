"""`sweep`, `undo` and `held`."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from datetime import datetime

from junkward.cli import output
from junkward.cli.environment import open_application
from junkward.cli.prompts import confirm_action
from junkward.cli.reports import print_entries
from junkward.config.settings import Account
from junkward.domain.choices import Mode
from junkward.domain.history import Action
from junkward.services import corrections
from junkward.storage.history import HistoryRepository
from junkward.util.errors import JunkwardError, UsageError
from junkward.util.text import format_count


def sweep_inboxes(options: Namespace) -> int:
    application, print_text = open_application(), _get_notice_printer(options)

    def sweep_inbox(account: Account) -> None:
        with application.open_session(account) as session:
            progress = output.create_progress_bar(f"Training on {account.name}")
            application.complete_sync(session, progress)
            scorer = session.model_cache.get_scorer()
            if not scorer.is_ready and (shortfall := scorer.example_counts.describe_shortfall()):
                raise JunkwardError(f"{shortfall} File some mail, or use `junkward train`.")
            plan = corrections.plan_sweep(session, output.create_progress_bar("Classifying"))
        entries = [entry._replace(action=Action.WOULD_MOVE) for entry in plan.spam_entries]
        print_entries(application.database, entries, as_json=options.json)
        classified = format_count(plan.classified_count, "message")
        print_text(f"{account.name}: {len(entries):,} of {classified} look like spam.")
        if not entries:
            return
        if account.mode is Mode.WATCH:
            print_text('Nothing is changed in watch mode. Set mode = "move" to sweep.')
            return
        is_flag_mode = account.mode is Mode.FLAG
        if confirm_action(
            "Flag them?" if is_flag_mode else "Move them to Junk?", assume_yes=options.yes
        ):
            started_at = datetime.now().isoformat(timespec="seconds")
            # A new connection, because the old one may have timed out during the prompt.
            with application.open_session(account) as session:
                swept = format_count(corrections.execute_sweep(session, plan), "message")
            print_text(f"{'Flagged' if is_flag_mode else 'Moved'} {swept}.")
            print_text(f"To reverse that: junkward undo --since {started_at}")

    return _run_per_account(application.settings.select_accounts(options.account), sweep_inbox)


def undo_moves(options: Namespace) -> int:
    if options.ids and options.since:
        raise UsageError("Give either ids or --since.")
    application, print_text = open_application(), _get_notice_printer(options)
    accounts = application.settings.select_accounts(options.account)
    history = HistoryRepository(application.database)
    entries = corrections.select_undo_entries(history, options.account, options.ids, options.since)
    if not entries:
        print_text("There is nothing to undo.")
        return 0
    print_entries(application.database, entries, as_json=options.json)
    question = f"Restore {format_count(len(entries), 'message')}?"
    if not options.ids and not confirm_action(question, assume_yes=options.yes):
        return 0
    names = {entry.account_name for entry in entries}
    if unknown_names := names - {account.name for account in accounts}:
        raise UsageError(
            f"The config no longer has the account {min(unknown_names)}. Add it, or give --account."
        )

    def undo_for_account(account: Account) -> None:
        selected = [entry for entry in entries if entry.account_name == account.name]
        with application.open_session(account) as session:
            undone = set(corrections.undo_decisions(session, selected, should_train=options.teach))
        print_text(f"{account.name}: restored {format_count(len(undone), 'message')}.")
        if missing_ids := [entry.short_id for entry in selected if entry not in undone]:
            raise JunkwardError(f"No longer in Junk, so not moved: {', '.join(missing_ids)}.")

    return _run_per_account([item for item in accounts if item.name in names], undo_for_account)


def resolve_holds(options: Namespace) -> int:
    application = open_application()

    def resolve_for_account(account: Account) -> None:
        with application.open_session(account) as session:
            count = corrections.resolve_holds(session, should_apply=options.learn)
        outcome = (
            f"{'applied' if options.learn else 'discarded'} {format_count(count, 'held label')}"
        )
        output.print_line(f"{account.name}: {outcome if count else 'no labels are held'}.")

    accounts = application.settings.select_accounts(options.account)
    return _run_per_account(accounts, resolve_for_account)


def _get_notice_printer(options: Namespace) -> Callable[[str], None]:
    return output.print_notice if options.json else output.print_line


def _run_per_account(accounts: Sequence[Account], function: Callable[[Account], None]) -> int:
    """Return the exit status. An error in one account does not stop the others."""
    exit_status = 0
    for account in accounts:
        try:
            function(account)
        except JunkwardError as error:
            output.print_error(f"{account.name}: {error}")
            exit_status = max(exit_status, error.exit_status)
    return exit_status
