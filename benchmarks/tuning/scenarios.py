"""Training and test sets that stand for the situations that the parameters must serve."""

from itertools import pairwise
from typing import NamedTuple

from benchmarks.modern import CONDITIONS, load_kinds, split_by_counts
from benchmarks.shuffles import load_examples, shuffle_examples
from junkward.domain.labels import Label, LabelSource
from junkward.filtering.extraction import extract_features
from junkward.services.evaluation.replay import NOISE_PERIOD
from tests.support.synthetic import load_synthetic_messages

TUNING_SEEDS = range(1, 7)
# A coarse replay: each size is trained on, and the messages up to the next one are classified.
_OLD_REPLAY_SIZES = (100, 300, 1000, 3000, 6000)
_MODERN_REPLAY_SIZES = (*range(100, 1200, 100), *range(1200, 2800, 200))
# Much spam and some newsletters, but no receipts or notices.
_MIXED_CONDITIONS = (
    {"list": 900, "bulk": 20, "spam": 200},
    {"list": 900, "bulk": 200, "spam": 400},
)


class Stage(NamedTuple):
    scenario: str
    seed: int
    training: list
    test: list


def create_stages(corpora_directory):
    modern_path = corpora_directory / "modern"
    modern, kinds = load_examples(modern_path), load_kinds(modern_path)
    synthetic = extract_synthetic_examples("development")
    for counts in CONDITIONS.values():
        training, test = split_by_counts(modern, kinds, counts)
        yield Stage("modern", 0, training, test)
        yield Stage("unfamiliar", 0, training, synthetic)
    for counts in _MIXED_CONDITIONS:
        yield Stage("mixed", 0, split_by_counts(modern, kinds, counts)[0], synthetic)
    yield from _create_replay("replay", 0, modern, modern, _MODERN_REPLAY_SIZES)
    for seed in TUNING_SEEDS:
        shuffled = shuffle_examples(synthetic, seed)
        yield Stage("synthetic", seed, shuffled[:80], shuffled[80:])
        examples = shuffle_examples(load_examples(corpora_directory / "spamassassin"), seed)
        yield from _create_replay("clean", seed, examples, examples, _OLD_REPLAY_SIZES)
        yield from _create_replay(
            "noisy", seed, _flip_labels(examples), examples, _OLD_REPLAY_SIZES
        )
        spam = [example for example in examples[:2000] if example.label.is_spam]
        ham = [example for example in examples[:2000] if not example.label.is_spam]
        yield Stage("sparse", seed, ham + spam[-30:], examples[2000:])


def extract_synthetic_examples(name):
    raws, labels = zip(*load_synthetic_messages(name), strict=True)
    batch = extract_features(raws, for_training=True)
    return [
        batch.create_example(index, Label(is_spam, LabelSource.BULK))
        for index, is_spam in enumerate(labels)
    ]


def _create_replay(scenario, seed, labeled, examples, sizes):
    for start, end in pairwise(sizes):
        yield Stage(scenario, seed, labeled[:start], examples[start:end])


def _flip_labels(examples):
    return [
        example._replace(
            label=Label(example.label.is_spam ^ (position % NOISE_PERIOD == 0), LabelSource.BULK)
        )
        for position, example in enumerate(examples, 1)
    ]
