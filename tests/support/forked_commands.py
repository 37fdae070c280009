"""Run the junkward command in a fork of a process that has already imported its libraries."""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "junkward.cli.commands.setup",
        "junkward.filtering.refit",
        "junkward.services.evaluation.backtest",
        "tests.support.stub_scorer",
        __name__,
    ]
)


def run_forked_command(arguments, environment, input_text, *, uses_stub_scorer):
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("stdin", "stdout", "stderr")]
        paths[0].write_text(input_text, "utf-8")
        options = (arguments, environment, paths, uses_stub_scorer)
        process = _CONTEXT.Process(target=_run_main, args=options)
        process.start()
        process.join()
        outputs = [path.read_text("utf-8") for path in paths[1:]]
    return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


def _run_main(arguments, environment, paths, uses_stub_scorer):
    from junkward.cli.main import main
    from tests.support.stub_scorer import install_stub_scorer

    for descriptor, path in enumerate(paths):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)
    gc.freeze()
    if uses_stub_scorer:
        install_stub_scorer(SimpleNamespace(setattr=setattr))
    exit_status = main(arguments)
    gc.collect()  # it closes the store, as the exit of an interpreter would
    sys.exit(exit_status)
