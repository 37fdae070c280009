"""`forget` and `repair`."""

from argparse import Namespace

from junkward.cli.environment import open_store
from junkward.cli.output import print_error, print_line
from junkward.cli.prompts import confirm_action
from junkward.config.paths import Paths
from junkward.domain.history import SHORT_ID_LENGTH
from junkward.services.maintenance import erase_all_data, repair_if_damaged
from junkward.util.errors import UsageError
from junkward.util.locks import is_daemon_running
from junkward.util.text import format_count


def forget_examples(options: Namespace) -> None:
    if options.all == bool(options.targets):
        raise UsageError("Give either the id or file of a message, or --all.")
    if options.all:
        _forget_all(options)
        return
    from junkward.services.training import remove_examples

    result = remove_examples(*open_store(), options.targets)
    for fingerprint in result.fingerprints:
        print_line(f"Removed the training example {fingerprint[:SHORT_ID_LENGTH]}.")
    for message in result.rejection_messages:
        print_error(f"The model's weights include it until a refit succeeds. {message}")


def repair_store(_: Namespace) -> None:
    if (result := repair_if_damaged(Paths.from_environment().state_directory)) is None:
        print_line("The store is intact; there is nothing to repair.")
        return
    damaged_path, example_count = result
    recovered = format_count(example_count, "training example")
    print_line(f"Recovered {recovered}. The damaged file is now {damaged_path}.")
    print_line("The next run trains on your mailboxes again, and moves no mail that is there now.")


def _forget_all(options: Namespace) -> None:
    database, settings = open_store(create=True)
    if not confirm_action("Remove every training example and the history?", assume_yes=options.yes):
        return
    erase_all_data(database, settings)
    print_line("Removed all stored data. Your mail and config are unchanged.")
    if settings.accounts:
        subject = (
            "The running junkward" if is_daemon_running(database.directory) else "The next run"
        )
        print_line(f"{subject} trains on your mailboxes again.")
