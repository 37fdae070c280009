"""`pause` and `resume`."""

from argparse import Namespace

from junkward.cli.output import print_line
from junkward.config.paths import Paths
from junkward.storage.pause import PauseFile, describe_pause
from junkward.util.locks import is_daemon_running


def pause_filtering(options: Namespace) -> None:
    pause = PauseFile(Paths.from_environment().state_directory)
    pause.start_pause(options.duration_seconds)
    print_line(describe_pause(pause.get_end_time()))


def resume_filtering(_: Namespace) -> None:
    directory = Paths.from_environment().state_directory
    pause = PauseFile(directory)
    was_paused = pause.get_end_time()
    pause.end_pause()
    if not was_paused:
        print_line("Filtering is not paused.")
    elif is_daemon_running(directory):
        print_line("Resumed. The mail that arrived meanwhile is filtered now.")
    else:
        print_line("Resumed, but junkward is not running. Its next run filters the waiting mail.")
