"""`evaluate`."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from junkward.classifier.estimators import GrahamClassifier
from junkward.cli import output
from junkward.cli.reports import print_backtest, report_skipped_files
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.domain.choices import ReplayCondition
from junkward.services.evaluation.corpus import Corpus
from junkward.services.evaluation.metrics import ExperimentResult
from junkward.services.evaluation.papers import run_paper_experiment, run_slides_experiment
from junkward.services.evaluation.replay import SPARSE_INITIAL_COUNT, replay_examples
from junkward.services.serializers import serialize_experiment
from junkward.util.errors import UsageError

# The heading of each JSON key that an experiment's table shows.
_COUNT_COLUMNS = {"spam": "spam", "ham": "ham", "lost": "lost", "missed": "missed"}
_COLUMNS_BY_EXPERIMENT = {
    "replay": _COUNT_COLUMNS | {"cost": "cost", "ranking": "(1-ROCA)%"},
    "paper": {
        "accuracy": "accuracy",
        "f1": "F1",
        "precision": "precision",
        "tn_rate": "TN rate",
        "tp_rate": "TP rate",
    },
    "slides": _COUNT_COLUMNS | {"precision": "precision", "tp_rate": "recall"},
}


def run_evaluation(options: Namespace) -> None:
    has_corpus = bool(options.index or options.spam or options.ham)
    experiment = options.experiment or ("replay" if has_corpus else "backtest")
    _validate_options(options, experiment, has_corpus=has_corpus)
    sizes: list[int] = []
    if experiment == "backtest":
        results = list(_run_backtests(options))
    else:
        if options.index:
            corpus = Corpus.from_index(Path(options.index))
        else:
            corpus = Corpus.from_paths(options.spam, options.ham)
        if experiment == "slides":
            total = len(corpus)
            sizes = options.first or (
                [2000, 4000] if total > 4000 else [total // 3, 2 * total // 3]
            )
        try:
            results = _run_experiment(experiment, corpus, sizes, options)
            _print_results(experiment, results, as_json=options.json)
        finally:
            report_skipped_files(corpus.skipped_files, len(corpus))
    if options.results:
        rows = (row for result in results for row in _format_csv_rows(result))
        output.write_csv(options.results, ("run", "source", "label", "score", "verdict"), rows)
    if options.plot:
        from junkward.services.evaluation.plot import plot_results

        plot_results(results, Path(options.plot), training_sizes=sizes)


def _validate_options(options: Namespace, experiment: str, *, has_corpus: bool) -> None:
    if options.index and (options.spam or options.ham):
        raise UsageError("Give either an index file, or --spam and --ham.")
    if has_corpus == (experiment == "backtest"):
        raise UsageError(
            "The back-test reads your account; every other experiment needs an index file, "
            "or --spam and --ham."
        )
    if has_corpus and not options.index and not (options.spam and options.ham):
        raise UsageError("Give both --spam and --ham.")
    if options.threshold is None and experiment != "slides":
        raise UsageError("--threshold cv requires --experiment slides.")
    if options.plot and Path(options.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError("Give --plot a name that ends in .png, .svg or .pdf.")
    for path in map(Path, filter(None, (options.plot, options.results))):
        if not path.parent.is_dir():
            raise UsageError(f"The directory {path.parent} does not exist. Create it first.")


def _run_experiment(
    experiment: str, corpus: Corpus, sizes: list[int], options: Namespace
) -> list[ExperimentResult]:
    graham = GrahamClassifier(options.words, threshold=options.threshold or 0.9)
    if experiment == "paper":
        warnings.simplefilter("ignore", ConvergenceWarning)
        return list(run_paper_experiment(corpus, options.folds, graham))
    if experiment == "slides":
        tune_threshold = options.threshold is None
        return list(run_slides_experiment(corpus, sizes, graham, tune_threshold=tune_threshold))
    conditions = list(map(ReplayCondition, options.condition or ReplayCondition))
    if not options.condition and len(corpus) <= SPARSE_INITIAL_COUNT:
        conditions.remove(ReplayCondition.SPARSE)
    examples = corpus.extract_examples()
    preset = load_settings(Paths.from_environment().config_file).threshold_preset
    return [replay_examples(examples, corpus.source_names, item, preset) for item in conditions]


def _run_backtests(options: Namespace) -> Iterator[ExperimentResult]:
    from junkward.services.evaluation.backtest import backtest_in_temporary_store

    paths = Paths.from_environment()
    settings = load_settings(paths.config_file, require_account=True)
    for account in settings.select_accounts(options.account):
        progress = output.create_progress_bar(f"Reading {account.name}")
        backtest = backtest_in_temporary_store(paths, settings, account, progress)
        print_backtest(account.name, backtest, as_json=options.json)
        if backtest:
            yield backtest.result


def _print_results(experiment: str, results: list[ExperimentResult], *, as_json: bool) -> None:
    summaries = [serialize_experiment(experiment, result) for result in results]
    if as_json:
        output.print_json(summaries)
        return
    columns = _COLUMNS_BY_EXPERIMENT[experiment]
    rows = ([item["run"], *(_format_cell(key, item[key]) for key in columns)] for item in summaries)
    output.print_table([experiment, *(f">{heading}" for heading in columns.values())], rows)


def _format_cell(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return str(value) if isinstance(value, int) else f"{value:.{4 if key == 'ranking' else 2}f}"


def _format_csv_rows(result: ExperimentResult) -> Iterator[tuple[str, str, str, float, str]]:
    columns = (result.source_names, result.is_spam, result.scores, result.is_predicted_spam)
    for source_name, is_spam, score, is_predicted_spam in zip(*columns, strict=True):
        label, verdict = ("spam" if value else "ham" for value in (is_spam, is_predicted_spam))
        yield result.name, source_name, label, float(score), verdict
