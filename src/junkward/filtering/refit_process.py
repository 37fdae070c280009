"""Refit in a short-lived subprocess, so that the daemon never loads scikit-learn."""

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import Trainer
from junkward.storage.database import Database
from junkward.util.durations import HOUR, MINUTE
from junkward.util.errors import JunkwardError
from junkward.util.retry import Backoff

log = logging.getLogger(__name__)

FIT_TIMEOUT_SECONDS = 30 * MINUTE
FAILURE_BACKOFF = Backoff(15, HOUR)
NICENESS = 15


class FitError(JunkwardError):
    pass


class RefitRunner:
    """Runs one refit subprocess at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._is_stopping = False
        self._failure_count, self._retry_at = 0, 0.0

    def is_in_backoff(self) -> bool:
        return time.monotonic() < self._retry_at

    def refit_if_due(self, model_cache: ModelCache) -> bool:
        """Return True if a subprocess ran to completion."""
        with self._lock:
            if self._is_stopping or not Trainer(model_cache).is_fit_due():
                return False
            exit_status, error_message = self._run_process(model_cache)
            if self._is_stopping:
                return False
            if exit_status:
                self._failure_count += 1
                delay_seconds = FAILURE_BACKOFF.compute_delay(self._failure_count)
                self._retry_at = time.monotonic() + delay_seconds
                cause = error_message or f"Its process exited with status {exit_status}."
                message = f"The refit failed, and is retried later. {cause}"
                model_cache.examples.record_rejection(0, message)  # for `status`
                raise FitError(message)
            self._failure_count, self._retry_at = 0, 0
            if error_message:
                log.warning("%s", error_message)
            else:
                counts = model_cache.get_scorer().example_counts
                log.info("Refitted on %d spam and %d ham.", counts.spam, counts.ham)
            return True

    def stop(self) -> None:
        self._is_stopping = True
        if self._process:
            self._process.kill()

    def _run_process(self, model_cache: ModelCache) -> tuple[int, str]:
        arguments = [str(model_cache.examples.database.directory), model_cache.examples.model_name]
        self._process = process = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", __name__, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "ascii:replace"},
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        try:
            error_message = process.communicate(timeout=FIT_TIMEOUT_SECONDS)[0].strip()
        except subprocess.TimeoutExpired:
            error_message = f"It timed out after {FIT_TIMEOUT_SECONDS} s."
        finally:
            process.kill()
            process.communicate()
        return process.returncode, error_message


def _refit_in_subprocess(state_directory: Path, model_name: str) -> int:
    if sys.platform != "win32":
        os.nice(NICENESS)
    from junkward.filtering.refit import FitRejectedError, refit_model

    try:
        with closing(Database(state_directory)) as database:
            refit_model(ModelCache(database, model_name))
    except (JunkwardError, OSError) as error:
        sys.stdout.write(str(error))
        return 0 if isinstance(error, FitRejectedError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(_refit_in_subprocess(Path(sys.argv[1]), sys.argv[2]))
