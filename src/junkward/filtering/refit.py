"""Refit a model from its stored examples and publish it. Importing this loads scikit-learn."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from junkward.classifier.features.hashing import TokenSets
from junkward.classifier.fitting import FitResult, fit_model
from junkward.classifier.model import Model
from junkward.domain.labels import TrainingExample
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import Trainer
from junkward.util.errors import JunkwardError
from junkward.util.locks import create_lock

GUARD_EXAMPLE_COUNT = 500
MAX_HAM_REGRESSION_FRACTION, TOLERATED_HAM_REGRESSIONS = 0.1, 5
# More tolerant, because a rejected refit may also be the one that stops losing ham.
MAX_SPAM_REGRESSION_FRACTION, TOLERATED_SPAM_REGRESSIONS = 0.25, 10


class FitRejectedError(JunkwardError):
    pass


def refit_model(
    model_cache: ModelCache, *, only_if_due: bool = True, force: bool = False
) -> FitResult | None:
    """Return None if nothing was published. `force` skips the regression checks."""
    examples, trainer = model_cache.examples, Trainer(model_cache)
    with create_lock(examples.database.directory, f"model-{examples.model_name}"):
        if only_if_due and not trainer.is_fit_due():
            return None
        if shortfall := examples.count_examples().describe_shortfall():
            raise JunkwardError(shortfall)
        # A new revision makes running processes reload, even if no example changed.
        examples.increment_revision()
        examples.enforce_example_limit()
        with examples.database.begin_read():
            metadata, current_model = examples.get_metadata(), model_cache.get_scorer().model
            active = sorted(examples.iterate_added_examples(), key=attrgetter("label_revision"))
            removed = examples.find_removed_examples(metadata.fitted_revision)
        result = fit_model(active, model_cache.parameters)
        if current_model.is_fitted and not force:
            try:
                _check_ham_regression(current_model, result, active)
                _check_spam_regression(current_model, result.model, active, removed)
            except FitRejectedError as error:
                examples.record_rejection(metadata.revision, str(error))
                raise
        model = replace(result.model, dataset_id=metadata.dataset_id, revision=metadata.revision)
        with examples.database.begin_write():
            if examples.get_metadata().dataset_id != metadata.dataset_id:
                return None  # `forget --all` ran during the fit
            if removed:
                trainer.prune_token_text(removed)
            model.save(examples.model_path)
            examples.record_fit(metadata.revision)
        return result


def _check_ham_regression(
    current_model: Model, result: FitResult, examples: list[TrainingExample]
) -> None:
    ham_indices = [index for index, item in enumerate(examples) if not item.label.is_spam]
    indices = ham_indices[-GUARD_EXAMPLE_COUNT:]
    sets = TokenSets.concatenate([examples[index].tokens for index in indices])
    new_margins = np.maximum(
        result.model.compute_margins(sets), result.out_of_fold_margins[indices]
    )
    regression_count = int(np.sum((new_margins >= 0) & (current_model.compute_margins(sets) < 0)))
    if regression_count > max(
        TOLERATED_HAM_REGRESSIONS, MAX_HAM_REGRESSION_FRACTION * len(indices)
    ):
        raise FitRejectedError(
            f"A refit would classify {regression_count} of the last {len(indices)} ham examples "
            "as spam, so the previous model stays in use. Ham was probably labeled as spam: label "
            "it as ham, or run `junkward refit --force` if the labels are correct."
        )


def _check_spam_regression(
    current_model: Model,
    model: Model,
    active: list[TrainingExample],
    removed: list[TrainingExample],
) -> None:
    """Spam that was relabeled as ham still counts, unless the user selected it individually."""
    former_spam = {example.fingerprint for example in removed if example.label.is_spam}
    spam = [
        example.tokens
        for example in active
        if example.label.is_spam
        or (example.fingerprint in former_spam and not example.label.source.is_correction)
    ][-GUARD_EXAMPLE_COUNT:]
    sets = TokenSets.concatenate(spam)
    is_regression = (current_model.compute_margins(sets) >= 0) & (model.compute_margins(sets) < 0)
    regression_count = int(is_regression.sum())
    if regression_count > max(TOLERATED_SPAM_REGRESSIONS, MAX_SPAM_REGRESSION_FRACTION * len(spam)):
        raise FitRejectedError(
            f"A refit would miss {regression_count} of the last {len(spam)} spam examples, so the "
            "previous model stays in use. Spam was probably labeled as ham: label it as spam, or "
            "run `junkward refit --force` if the labels are correct."
        )
