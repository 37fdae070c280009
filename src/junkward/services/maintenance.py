"""Erase or repair the store, under the locks that each requires."""

from contextlib import ExitStack
from pathlib import Path

from junkward.config.settings import Settings
from junkward.storage.database import Database
from junkward.storage.erasure import erase_store
from junkward.storage.repair import check_integrity, repair_store
from junkward.util.locks import acquire_daemon_lock, create_account_lock


def erase_all_data(database: Database, settings: Settings) -> None:
    with ExitStack() as locks:
        for account in settings.accounts:
            locks.enter_context(create_account_lock(database.directory, account.name))
        erase_store(database)


def repair_if_damaged(state_directory: Path) -> tuple[Path, int] | None:
    """Return the damaged file's new path and the number of recovered examples, or None."""
    if check_integrity(state_directory):
        return None
    with acquire_daemon_lock(state_directory):
        return repair_store(state_directory)
