"""Remove stored data, leaving no trace of it on disk."""

from junkward.config.settings import Account
from junkward.storage.database import Database
from junkward.storage.health import HealthFile
from junkward.storage.migrations.runner import remove_backups
from junkward.storage.paths import (
    DAMAGED_PATTERN,
    DELIVERY_VERDICTS_PATTERN,
    HEALTH_PATTERN,
    MODEL_PATTERN,
    get_model_path,
)
from junkward.util.files import remove_files


def erase_store(database: Database) -> None:
    tables = (
        "history",
        "accounts",
        "authserv_counts",
        "token_texts",
        "training_examples",
        "models",
    )
    with database.begin_write() as connection:
        for table in tables:
            connection.execute(f"DELETE FROM {table}")
        remove_files(database.directory, MODEL_PATTERN)
    remove_files(database.directory, DELIVERY_VERDICTS_PATTERN, HEALTH_PATTERN)
    _remove_copies(database)


def erase_account(database: Database, name: str) -> None:
    """Remove its tracking, its history and its own model. The shared model keeps its examples."""
    model_name = Account(name=name, has_own_model=True).model_name
    with database.begin_write() as connection:
        account_ids = "SELECT id FROM accounts WHERE name = ?"
        connection.execute(
            f"DELETE FROM authserv_counts WHERE account_id IN ({account_ids})", [name]
        )
        connection.execute("DELETE FROM accounts WHERE name = ?", [name])
        for table in ("token_texts", "training_examples"):
            connection.execute(f"DELETE FROM {table} WHERE model_name = ?", [model_name])
        connection.execute("DELETE FROM models WHERE name = ?", [model_name])
    get_model_path(database.directory, model_name).unlink(missing_ok=True)
    HealthFile(database.directory, name).remove_file()
    _remove_copies(database)


def _remove_copies(database: Database) -> None:
    remove_files(database.directory, DAMAGED_PATTERN)
    remove_backups(database.directory)
    database.vacuum_store()
