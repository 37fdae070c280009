"""The names of the store's files in the state directory."""

from pathlib import Path
from urllib.parse import quote

DATABASE_NAME = "junkward.db"
MODEL_PATTERN = "model-*.npz*"
DELIVERY_VERDICTS_PATTERN = "delivery-verdicts.*"
HEALTH_PATTERN = "health-*.json"
BACKUP_PATTERN = f"{DATABASE_NAME}.format-*"
REPLACED_STATE_PATTERN = "before-restore-*.zip"
DAMAGED_PATTERN = f"{DATABASE_NAME}.damaged-*"


def get_model_path(directory: Path, model_name: str) -> Path:
    return directory / f"model-{quote(model_name, safe='')}.npz"


def get_health_path(directory: Path, account_name: str) -> Path:
    return directory / HEALTH_PATTERN.replace("*", quote(account_name, safe=""))


def get_backup_path(directory: Path, format_version: int) -> Path:
    return directory / BACKUP_PATTERN.replace("*", str(format_version))
