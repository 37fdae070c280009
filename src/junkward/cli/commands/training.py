"""`train`, `refit` and `tokens`."""

from argparse import Namespace

from junkward.cli import output
from junkward.cli.environment import open_store
from junkward.cli.reports import report_skipped_files
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import TOKEN_TEXT_MIN_EXAMPLES, Trainer
from junkward.mail.sources import find_sources
from junkward.services.classification import open_model
from junkward.services.serializers import TOKEN_COLUMNS, serialize_token
from junkward.services.training import list_token_statistics, train_on_files
from junkward.util.errors import UsageError
from junkward.util.text import format_count


def train_model(options: Namespace) -> int:
    if not options.spam and not options.ham:
        raise UsageError("Give the mail to train on: --spam PATH, --ham PATH, or both.")
    if "-" in options.spam and "-" in options.ham:
        raise UsageError("Standard input can be read only once. Give - to either --spam or --ham.")
    spam, ham = find_sources(options.spam), find_sources(options.ham)
    database, settings = open_store(create=True)
    model_cache, account = (
        open_model(database, settings, options.account),
        settings.get_default_account(options.account),
    )
    result = train_on_files(model_cache, account, spam, ham, output.create_progress_bar("Training"))
    del spam, ham  # the fit needs the memory
    added, total = result.added_counts, model_cache.examples.count_examples()
    known_count = result.message_count - sum(added)
    known_text = f"; {known_count:,} were known already" if known_count else ""
    output.print_line(
        f"Trained on {added.spam:,} spam and {added.ham:,} ham{known_text}. "
        f"The training examples are now {total.spam:,} spam and {total.ham:,} ham."
    )
    if shortfall := total.describe_shortfall():
        output.print_line(shortfall)
    elif Trainer(model_cache).is_fit_due():
        from junkward.filtering.refit import FitRejectedError

        try:
            _refit_and_report(model_cache, only_if_due=True, force=False)
        except FitRejectedError as error:
            output.print_error(str(error))
    return report_skipped_files(result.skipped_files, result.message_count)


def run_refit(options: Namespace) -> None:
    model_cache = open_model(*open_store(create=True), options.account)
    _refit_and_report(model_cache, only_if_due=False, force=options.force)


def list_tokens(options: Namespace) -> None:
    tokens = list_token_statistics(open_model(*open_store(), options.account))
    if options.limit and len(tokens) > 2 * options.limit:
        tokens = tokens[: options.limit] + tokens[-options.limit :]
    if options.csv:
        output.write_csv(options.csv, TOKEN_COLUMNS, tokens)
    elif options.json:
        output.print_json(map(serialize_token, tokens))
    elif tokens:
        rows = ([f"{value:.4f}", str(spam), str(ham), text] for text, value, spam, ham in tokens)
        output.print_table([">probability", ">spam", ">ham", "token"], rows)
    else:
        output.print_line(
            f"No token is in {TOKEN_TEXT_MIN_EXAMPLES} examples yet. Run `junkward train`."
        )


def _refit_and_report(model_cache: ModelCache, *, only_if_due: bool, force: bool) -> None:
    from junkward.filtering.refit import refit_model

    if result := refit_model(model_cache, only_if_due=only_if_due, force=force):
        count = format_count(result.excluded_count, "probably mislabeled example")
        output.print_line(
            f"Refitted the model{f', excluding {count}' if result.excluded_count else ''}."
        )
