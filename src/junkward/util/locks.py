"""File locks. The kernel releases them when their process exits, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, Timeout

from junkward.util.errors import JunkwardError
from junkward.util.files import create_private_directory

# Longer than `is_daemon_running` holds the lock in another process.
DAEMON_LOCK_TIMEOUT_SECONDS = 0.5


class DaemonRunningError(JunkwardError):
    pass


def create_lock(directory: Path, name: str) -> BaseFileLock:
    return FileLock(directory / f"{quote(name, safe='')}.lock", mode=0o600)


def create_account_lock(directory: Path, account_name: str) -> BaseFileLock:
    """Return the lock that serializes sync cycles and commands on one account."""
    return create_lock(directory, f"account-{account_name}")


@contextmanager
def acquire_daemon_lock(directory: Path) -> Iterator[None]:
    create_private_directory(directory)
    try:
        acquired_lock = create_lock(directory, "daemon").acquire(DAEMON_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise DaemonRunningError(
            f"junkward is already running on {directory}. Stop that process first; "
            "`junkward status` and the other commands work while it runs."
        ) from None
    with acquired_lock:
        yield


def is_daemon_running(directory: Path) -> bool:
    if not directory.is_dir():
        return False
    try:
        with create_lock(directory, "daemon").acquire(timeout=0):
            return False
    except Timeout:
        return True
