"""Whether filtering is paused. It is a file, so that `pause` works whatever else has failed."""

import math
import time
from pathlib import Path

from junkward.util.files import write_atomically


class PauseFile:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "paused-until"

    def get_end_time(self) -> float:
        """Return 0 if filtering is not paused, and infinity if only `resume` ends the pause."""
        try:
            end_time = float(self._path.read_bytes())
        except (OSError, ValueError):
            return 0
        return end_time if end_time > time.time() else 0

    def start_pause(self, duration_seconds: float = math.inf) -> None:
        with write_atomically(self._path) as file:
            file.write(str(time.time() + duration_seconds).encode())

    def end_pause(self) -> None:
        self._path.unlink(missing_ok=True)


def describe_pause(end_time: float) -> str:
    until = (
        time.strftime(" until %d %b at %H:%M", time.localtime(end_time))
        if math.isfinite(end_time)
        else ""
    )
    return f"Filtering is paused{until}, so spam stays in the Inbox. `junkward resume` ends that."
