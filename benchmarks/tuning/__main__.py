"""Remove, halve and enlarge each parameter, and print how each scenario's cost changes."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from benchmarks.tuning.scenarios import create_stages
from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.fitting import fit_model
from junkward.classifier.parameters import DEFAULT_PARAMETERS
from junkward.domain.choices import ThresholdPreset
from junkward.domain.decisions import SPAM_THRESHOLDS
from junkward.filtering.trainer import Trainer
from junkward.services.evaluation.metrics import FALSE_POSITIVE_COST
from junkward.services.evaluation.replay import create_temporary_model

NAMES = [field.name for field in fields(DEFAULT_PARAMETERS)]
# The fields before this one change the fit, which is slow, so they are only removed.
FIT_NAMES = NAMES[: NAMES.index("new_sender_threshold")]
stages, variants = [], {}  # global, so that forked workers inherit them


def create_variants(names):
    yield "default", DEFAULT_PARAMETERS
    for name in names:
        value = getattr(DEFAULT_PARAMETERS, name)
        if name == "group_weights":
            yield (
                "signals as features",
                replace(DEFAULT_PARAMETERS, group_weights=(*value[:-1], 0.3)),
            )
            continue
        for factor in (0,) if name in FIT_NAMES else (0, 0.5, 1.5):
            yield f"{name} ×{factor}", replace(DEFAULT_PARAMETERS, **{name: value * factor})


def count_errors(stage_index):
    """Return the false positives and the false negatives of each variant."""
    _, _, training, test = stages[stage_index]
    batch, is_spam = (
        FeatureBatch.from_examples(test),
        np.array([item.label.is_spam for item in test]),
    )
    scorers, errors = {}, []
    with create_temporary_model() as model_cache:
        Trainer(model_cache).add_examples(training)
        unfitted = model_cache.get_scorer()
        for parameters in variants.values():
            key = tuple(getattr(parameters, name) for name in FIT_NAMES)
            if key not in scorers and unfitted.example_counts.is_sufficient:
                model = fit_model(training, parameters).model
                scorers[key] = type(unfitted)(model, senders=unfitted.senders)
            scores = (
                replace(scorers.get(key, unfitted), parameters=parameters)
                .score_messages(batch)
                .scores
            )
            is_junked = np.array(scores) >= SPAM_THRESHOLDS[ThresholdPreset.NORMAL]
            errors.append([np.sum(is_junked & ~is_spam), np.sum(~is_junked & is_spam)])
    return np.array(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of `modern` and `spamassassin`")
    parser.add_argument("--only", choices=NAMES, nargs="+", default=NAMES)
    options = parser.parse_args()
    stages.extend(create_stages(options.corpora))
    variants.update(create_variants(options.only))
    errors = {}
    with ProcessPoolExecutor() as pool:
        for stage, counts in zip(stages, pool.map(count_errors, range(len(stages))), strict=True):
            by_seed = errors.setdefault(stage.scenario, {})
            by_seed[stage.seed] = by_seed.get(stage.seed, 0) + counts
    runs = {scenario: np.array(list(by_seed.values())) for scenario, by_seed in errors.items()}
    print("Each cell is the mean lost/missed, then the change in cost.")
    print(f"{'':36}" + "".join(f"{scenario:>16}" for scenario in runs))
    costs = {scenario: counts @ [FALSE_POSITIVE_COST, 1] for scenario, counts in runs.items()}
    print(
        f"{'deviation between shuffles':36}"
        + "".join(f"{cost[:, 0].std():16.0f}" for cost in costs.values())
    )
    for index, name in enumerate(variants):
        cells = (
            "{:.1f}/{:.0f} ".format(*runs[scenario][:, index].mean(axis=0))
            + f"{np.mean(cost[:, index] - cost[:, 0]):+4.0f}"
            for scenario, cost in costs.items()
        )
        print(f"{name:36}" + "".join(f"{cell:>16}" for cell in cells))


main()
