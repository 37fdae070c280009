"""Measure the conditions of the modern corpus through `train`, `classify` and `evaluate`."""

import tempfile
from collections import Counter
from pathlib import Path
from zlib import crc32

from benchmarks.corpus import create_argument_parser, load_messages, select_class
from junkward.mail.author import parse_author
from junkward.mail.mime import Message
from tests.support.installation import Installation
from tests.support.messages import write_messages
from tests.support.synthetic import load_synthetic_messages

# The number of messages of each kind that a condition trains on. It classifies the rest.
CONDITIONS = {
    "first-time": {"list": 900, "bulk": 0, "spam": 120},
    "typical": {"list": 900, "bulk": 200, "spam": 30},
    "no-spam": {"list": 900, "bulk": 200, "spam": 0},
}


def load_kinds(corpus_path):
    return [line.split()[1] for line in (corpus_path / "kinds.tsv").read_text().splitlines()]


def split_by_counts(items, kinds, training_counts):
    """Return the training items and the test items."""
    counts, training, test = Counter(), [], []
    for item, kind in zip(items, kinds, strict=True):
        counts[kind] += 1
        (training if counts[kind] <= training_counts[kind] else test).append(item)
    return training, test


def is_held_out(raw):
    """Half of the sender domains chose no weight of the prior."""
    return crc32(parse_author(Message(raw)).domain.encode()) % 2 == 1


def format_outcomes(outcomes):
    """`outcomes` has (is_junked, is_spam) for each message."""
    ham, spam = select_class(outcomes, False), select_class(outcomes, True)
    return f"lost {sum(ham)} of {len(ham)}, caught {sum(spam) / len(spam):.1%} of {len(spam)}"


def classify_messages(installation, directory, messages):
    write_messages(directory, [raw for raw, _ in messages])
    results = installation.run_json("classify", directory)
    return [
        (result["disposition"] == "junk", is_spam)
        for result, (_, is_spam) in zip(results, messages, strict=True)
    ]


def print_corpus_outcomes(name, messages, outcomes):
    held_out = [item for item, (raw, _) in zip(outcomes, messages, strict=True) if is_held_out(raw)]
    print(f"{name:14}corpus             {format_outcomes(outcomes)}")
    print(f"{'':14}held-out senders   {format_outcomes(held_out)}")


def measure_condition(condition, messages, kinds, synthetic_set, directory):
    training, test = split_by_counts(messages, kinds, CONDITIONS[condition])
    installation, arguments = Installation(directory / "home"), []
    for flag, is_spam in (("--spam", True), ("--ham", False)):
        if raws := select_class(training, is_spam):
            arguments += [flag, write_messages(directory / flag[2:], raws)]
    installation.run_command("train", *arguments)
    print_corpus_outcomes(
        condition, test, classify_messages(installation, directory / "test", test)
    )
    synthetic = load_synthetic_messages(synthetic_set)
    outcomes = classify_messages(installation, directory / "synthetic", synthetic)
    print(f"{'':14}{'synthetic':19}{format_outcomes(outcomes)}", flush=True)


def measure_replay(corpus_path, messages, directory):
    results_path = directory / "results.csv"
    Installation(directory / "home").run_command(
        "evaluate", corpus_path, "--condition", "clean", "--results", results_path
    )
    rows = [line.split(",") for line in results_path.read_text("utf-8-sig").splitlines()[1:]]
    outcomes = [(row[-1] == "spam", row[-3] == "spam") for row in rows]
    print_corpus_outcomes("clean replay", messages[-len(outcomes) :], outcomes)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--synthetic", choices=["holdout", "development"], default="holdout")
    options = parser.parse_args()
    messages, kinds = load_messages(options.corpus), load_kinds(options.corpus)
    for condition in CONDITIONS:
        with tempfile.TemporaryDirectory() as directory:
            measure_condition(condition, messages, kinds, options.synthetic, Path(directory))
    with tempfile.TemporaryDirectory() as directory:
        measure_replay(options.corpus, messages, Path(directory))


if __name__ == "__main__":
    main()
