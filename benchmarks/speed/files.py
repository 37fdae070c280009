import shutil
import statistics
import sys
import time

from more_itertools import chunked

from benchmarks.speed.harness import measure_command, measure_process, print_result
from junkward.domain.labels import HAM_BY_MOVE, Label, LabelSource
from junkward.filtering.extraction import extract_features
from junkward.filtering.trainer import Trainer
from junkward.storage.examples import MAX_EXAMPLES_PER_CLASS
from tests.support import hostile
from tests.support.messages import write_messages


def measure_file_commands(workspace):
    _compare_with_bogofilter(workspace)
    installation = workspace.trained_installation
    numpy_import = measure_process([sys.executable, "-c", "import numpy"], run_count=9)
    print_result("python -c 'import numpy'", numpy_import)
    path = next(workspace.class_directories[1].iterdir())
    for command in (["classify", path], ["explain", path], ["status"], ["log"], ["--help"]):
        name = command[0] + " (one message)" * (path in command)
        print_result(name, measure_command(installation, *command, run_count=9))
    for name, command in {
        "tokens": ["tokens"],
        "demo": ["demo"],
        "evaluate, clean replay": ["evaluate", workspace.corpus_path, "--condition", "clean"],
        "evaluate, all four conditions": ["evaluate", workspace.corpus_path],
    }.items():
        print_result(name, measure_command(installation, *command))
    for size in (6_000_000, 60_000_000):
        measurements, path = [], workspace.directory / "hostile.eml"
        for pattern in hostile.PATTERNS:
            path.write_bytes(hostile.create_hostile_message(pattern, size))
            measurements.append(measure_command(installation, "classify", path))
        max_seconds, max_megabytes = map(max, zip(*measurements, strict=True))
        print_result(
            f"classify, the worst of {len(measurements)} hostile {size // 10**6} MB messages",
            f"{max_seconds:.2f} s, {max_megabytes:.0f} MB",
        )


def _compare_with_bogofilter(workspace):
    spam, ham = workspace.class_directories
    message_count, peer_durations, measurements = len(workspace.messages), [], []
    for attempt in range(3):
        (database_directory := workspace.directory / f"bogofilter{attempt}").mkdir()
        bogofilter = ["bogofilter", "-C", "-d", database_directory]
        peer_durations.append(
            measure_process([*bogofilter, "-s", "-B", spam]).seconds
            + measure_process([*bogofilter, "-n", "-B", ham]).seconds
        )
        installation = workspace.create_installation()
        measurements.append(measure_command(installation, "train", "--spam", spam, "--ham", ham))
    own, peer_seconds = sorted(measurements)[1], statistics.median(peer_durations)
    print_result(
        f"train, {message_count:,} files",
        f"{own}; bogofilter {peer_seconds:.2f} s; {own.seconds / peer_seconds:.2f}× its time",
    )
    own = measure_command(installation, "classify", "--json", spam, ham, run_count=5)
    peer = measure_process([*bogofilter, "-TT", "-B", spam, ham], run_count=5)
    print_result(
        f"classify, {message_count:,} files",
        f"{own}; bogofilter {peer}; {peer.seconds / own.seconds:.2f}× as fast",
    )


def measure_scaling(workspace):
    """Measure ten times the corpus, and a store at and above its example limit."""
    class_size, installation = 5 * len(workspace.messages), workspace.create_installation()
    spam, ham = (
        write_messages(
            workspace.directory / "large" / name,
            workspace.generate_messages(class_size, name == "spam"),
        )
        for name in ("spam", "ham")
    )
    print_result(
        f"classify, {2 * class_size:,} files",
        measure_command(workspace.trained_installation, "classify", "--json", spam, ham),
    )
    print_result(
        f"train, {2 * class_size:,} files",
        measure_command(installation, "train", "--spam", spam, "--ham", ham),
    )
    print_result(
        "train, 50,000 files",
        measure_command(
            workspace.create_installation(),
            *("train", "--spam", _link_files(spam, 25_000), "--ham", _link_files(ham, 25_000)),
        ),
    )
    example_count = sum(installation.count_examples())
    print_result(
        f"refit, {example_count:,} examples (the limit is {2 * MAX_EXAMPLES_PER_CLASS:,})",
        measure_command(installation, "refit"),
    )
    shutil.rmtree(spam.parent)
    with installation.open_model() as model_cache:
        trainer, durations = Trainer(model_cache), []
        raws = workspace.generate_messages(100_000 - example_count, first_copy=1000)
        for chunk in chunked(raws, 1000):
            batch = extract_features(chunk, for_training=True)
            trainer.add_examples(batch.create_examples(Label(True, LabelSource.BULK)))
        model_cache.get_scorer()
        for raw in workspace.generate_messages(50, first_copy=2000):
            start = time.perf_counter()
            batch = extract_features([raw], for_training=True)
            trainer.add_examples(batch.create_examples(HAM_BY_MOVE), batch.token_text_index)
            durations.append(time.perf_counter() - start)
    print_result(
        f"one example in a running process, {sum(installation.count_examples()):,} stored",
        f"{statistics.median(durations) * 1000:.1f} ms",
    )


def _link_files(directory, count):
    (output_directory := directory.with_name(f"{directory.name}-{count}")).mkdir()
    for path in sorted(directory.iterdir())[:count]:
        (output_directory / path.name).hardlink_to(path)
    return output_directory
