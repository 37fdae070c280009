"""Replay ten shuffles of a corpus under each condition, and print the means."""

import random
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np

from benchmarks.corpus import create_argument_parser
from junkward.classifier.parameters import DEFAULT_PARAMETERS
from junkward.domain.choices import ReplayCondition
from junkward.services.evaluation.corpus import Corpus
from junkward.services.evaluation.replay import replay_examples

# No parameter was chosen on these shuffles.
REPORTING_SEEDS = range(201, 211)


@cache
def load_examples(corpus_path):
    return Corpus.from_index(corpus_path).extract_examples()


def shuffle_examples(examples, seed):
    shuffled = list(examples)
    random.Random(seed).shuffle(shuffled)
    return shuffled


def replay_shuffle(corpus_path, condition, seed, parameters=DEFAULT_PARAMETERS):
    examples = shuffle_examples(load_examples(corpus_path), seed)
    names = [""] * len(examples)
    return replay_examples(examples, names, condition, parameters=parameters).compute_metrics()


def main():
    corpus_path = create_argument_parser(__doc__).parse_args().corpus
    load_examples(corpus_path)  # before the workers are forked
    print("condition   lost (range)  ham loss  missed   cost  ranking")
    with ProcessPoolExecutor() as pool:
        for condition in ReplayCondition:
            futures = [
                pool.submit(replay_shuffle, corpus_path, condition, seed)
                for seed in REPORTING_SEEDS
            ]
            runs = [future.result() for future in futures]
            lost = np.array([run.false_positives for run in runs])
            print(
                f"{condition:10}{lost.mean():6.1f} ({lost.min()} to {lost.max()})"
                f"{lost.sum() / sum(run.ham_count for run in runs):9.3%}"
                f"{np.mean([run.false_negatives for run in runs]):8.1f}"
                f"{np.mean([run.cost for run in runs]):7.1f}"
                f"{np.mean([run.roc_auc_complement for run in runs]):9.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
