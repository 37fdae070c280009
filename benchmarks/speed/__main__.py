import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.corpus import create_argument_parser
from benchmarks.speed import files, history, mailbox, network
from benchmarks.speed.harness import Workspace

BENCHMARKS = {
    "files": files.measure_file_commands,
    "growth": files.measure_scaling,
    "backlog": mailbox.measure_backlog,
    "large-backlog": mailbox.measure_large_backlog,
    "network": network.measure_round_trips,
    "history": history.measure_history,
    "rest": mailbox.measure_idle_daemon,
    "large": mailbox.measure_large_account,
}

parser = create_argument_parser(speed.__doc__)
parser.add_argument("--only", choices=BENCHMARKS, action="append")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as directory:
    workspace = Workspace(options.corpus, Path(directory))
    for name in options.only or BENCHMARKS:
        BENCHMARKS[name](workspace)
