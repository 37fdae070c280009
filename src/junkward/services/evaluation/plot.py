"""ROC and learning curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from junkward.services.evaluation.metrics import ExperimentResult


def plot_results(
    results: Sequence[ExperimentResult], path: Path, *, training_sizes: Sequence[int] = ()
) -> None:
    """With `training_sizes`, each result is one point of the learning curve; otherwise one line."""
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    roc_axes, learning_axes = figure.subplots(1, 2)
    for result in results:
        if result.is_spam.any() and not result.is_spam.all():
            fp_rates, tp_rates, _ = roc_curve(result.is_spam, result.scores)
            roc_axes.plot(100 * fp_rates, 100 * tp_rates, label=result.name, drawstyle="steps-post")
    roc_axes.set_xscale("symlog", linthresh=0.1)
    roc_axes.set(title="ROC", xlabel="False positives (%)", ylabel="True positives (%)")
    roc_axes.set(xlim=(0, 100), ylim=(50, 100.5))
    if training_sizes:
        metrics = [result.compute_metrics() for result in results]
        precisions = [item.precision or 0 for item in metrics]
        recalls = [item.true_positive_rate or 0 for item in metrics]
        learning_axes.plot(training_sizes, precisions, marker="o", label="precision")
        learning_axes.plot(training_sizes, recalls, marker="o", label="recall")
        learning_axes.set(xlabel="Messages trained on", ylabel="%")
    else:
        for result in results:
            counts = np.arange(1, len(result.scores) + 1)
            error_rates = 100 * np.cumsum(result.is_predicted_spam != result.is_spam) / counts
            start = len(counts) // 50
            learning_axes.plot(counts[start:], error_rates[start:], label=result.name)
        learning_axes.set(xlabel="Messages scored", ylabel="Cumulative errors (%)")
        learning_axes.set_ylim(bottom=0)
    learning_axes.set(title="Learning curve")
    for axes in (roc_axes, learning_axes):
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    figure.savefig(path, dpi=120)
