"""Write the config and the state to one ZIP file, and restore them from it."""

import json
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from junkward import __version__
from junkward.config.loading import ConfigError, read_config
from junkward.config.paths import Paths
from junkward.config.writing import ConfigDocument, check_config_writable, write_config
from junkward.storage.copying import copy_filtered_uids, copy_store
from junkward.storage.database import Database
from junkward.storage.errors import DamagedStoreError, NewerStoreError
from junkward.storage.paths import (
    DATABASE_NAME,
    DELIVERY_VERDICTS_PATTERN,
    HEALTH_PATTERN,
    REPLACED_STATE_PATTERN,
)
from junkward.storage.repair import check_integrity, rename_damaged_store
from junkward.util.errors import JunkwardError, UsageError
from junkward.util.files import create_private_directory, remove_files, write_atomically
from junkward.util.locks import acquire_daemon_lock, create_account_lock

BACKUP_FORMAT = 1
MAX_EXPANDED_BYTES = 16 << 30

_MANIFEST_NAME, _CONFIG_NAME = "junkward-backup.json", "config.toml"
_MAX_MANIFEST_BYTES = 4096
# An allowlist, because the state directory also has passwords and tokens.
_STATE_PATTERNS = ("model-*.npz", DELIVERY_VERDICTS_PATTERN)
_SECRET_KEY = "client_secret"
_READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError)


class Backup(NamedTuple):
    """A backup that is unpacked and verified."""

    directory: Path
    created_at: float
    config: ConfigDocument


def create_backup(paths: Paths, path: Path) -> None:
    if not (paths.config_file.exists() or (paths.state_directory / DATABASE_NAME).exists()):
        raise UsageError(f"There is nothing to back up: {paths.config_file} does not exist.")
    if not path.parent.is_dir():
        raise UsageError(f"The directory {path.parent} does not exist. Create it first.")
    if path.exists() and (not path.is_file() or (path.stat().st_size and not _is_backup(path))):
        raise UsageError(f"{path} exists and is no junkward backup. Give another file name.")
    config = _parse_config(paths.config_file)
    for name in config.get_account_names():
        config.set_value(_SECRET_KEY, None, name)
    _write_archive(paths, path, config.format_text())


@contextmanager
def open_backup(paths: Paths, path: Path) -> Iterator[Backup]:
    """Raise an error unless every part of the backup is intact and of a known format."""
    with _create_work_directory(paths) as directory:
        try:
            with path.open("rb") as file, zipfile.ZipFile(file) as archive:
                created_at = _unpack_archive(archive, directory)
            config = _parse_config(directory / _CONFIG_NAME)
            if not ((directory / DATABASE_NAME).stat().st_size and check_integrity(directory)):
                raise DamagedStoreError("its store fails the integrity check")
            Database(directory).close()  # it checks the format, and upgrades an older one
        except NewerStoreError:
            raise JunkwardError(
                f"{path} is from a newer junkward. Upgrade junkward first; nothing was changed."
            ) from None
        except (
            *_READ_ERRORS,
            NotImplementedError,
            RuntimeError,
            DamagedStoreError,
            ConfigError,
        ) as error:
            raise JunkwardError(
                f"{path} is damaged, or is no junkward backup. Use another copy; nothing was "
                "changed."
            ) from error
        yield Backup(directory, created_at, config)


def restore_backup(paths: Paths, backup: Backup) -> Path | None:
    """Return the file that has what was replaced, if there was anything."""
    directory = paths.state_directory
    with ExitStack() as locks:
        locks.enter_context(acquire_daemon_lock(directory))
        for name in backup.config.get_account_names():
            locks.enter_context(create_account_lock(directory, name))
        check_config_writable(paths.config_file)
        replaced_path = _save_replaced_state(paths)
        _keep_client_secrets(paths, backup.config)
        if (directory / DATABASE_NAME).exists():  # older lists must not junk mail that was kept
            copy_filtered_uids(directory / DATABASE_NAME, backup.directory / DATABASE_NAME)
        # Without model files, any store is consistent: its models are fitted again.
        remove_files(directory, HEALTH_PATTERN, *_STATE_PATTERNS)
        copy_store(backup.directory / DATABASE_NAME, directory / DATABASE_NAME)
        for path in _find_state_files(backup.directory):
            path.replace(directory / path.name)
        write_config(paths.config_file, backup.config.format_text())
    return replaced_path


def _write_archive(paths: Paths, path: Path, config_text: str) -> None:
    manifest = {"format": BACKUP_FORMAT, "version": __version__, "created_at": time.time()}
    with (
        _create_work_directory(paths) as directory,
        closing(Database(paths.state_directory)) as database,
        write_atomically(path.resolve()) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST_NAME, json.dumps(manifest))
        archive.writestr(_CONFIG_NAME, config_text)
        # Before the store: a model that is older than its store is refitted, but a newer one
        # would count examples that the store lacks.
        for state_path in _find_state_files(paths.state_directory):
            archive.writestr(state_path.name, state_path.read_bytes())
        copy_store(database.path, directory / DATABASE_NAME)
        if not check_integrity(directory):
            raise DamagedStoreError(f"{database.path} is damaged. Run `junkward repair` first.")
        archive.write(directory / DATABASE_NAME, DATABASE_NAME)


def _unpack_archive(archive: zipfile.ZipFile, directory: Path) -> float:
    """Return the time of the backup. Reading a member verifies its checksum."""
    with archive.open(_MANIFEST_NAME) as file:
        manifest = json.loads(file.read(_MAX_MANIFEST_BYTES))
    if manifest["format"] > BACKUP_FORMAT:
        raise NewerStoreError
    if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED_BYTES:
        raise ValueError(f"It expands to over {MAX_EXPANDED_BYTES} bytes.")
    for name in {_CONFIG_NAME, DATABASE_NAME, *archive.namelist()} - {_MANIFEST_NAME}:
        patterns = (_CONFIG_NAME, DATABASE_NAME, *_STATE_PATTERNS)
        if Path(name).name != name or not any(fnmatchcase(name, item) for item in patterns):
            raise ValueError("It has an unknown member.")
        with archive.open(name) as source, write_atomically(directory / name) as target:
            shutil.copyfileobj(source, target)
    return float(manifest["created_at"])


def _save_replaced_state(paths: Paths) -> Path | None:
    directory, damaged_path = paths.state_directory, None
    if not check_integrity(directory):
        damaged_path = rename_damaged_store(directory)
    if not (paths.config_file.exists() or (directory / DATABASE_NAME).exists()):
        return damaged_path
    # The config is copied as it is: it may be invalid, and this file stays on the machine.
    path = directory / REPLACED_STATE_PATTERN.replace("*", f"{datetime.now():%Y%m%d-%H%M%S-%f}")
    _write_archive(paths, path, read_config(paths.config_file))
    return damaged_path or path


def _keep_client_secrets(paths: Paths, restored: ConfigDocument) -> None:
    try:
        current = _parse_config(paths.config_file)
    except ConfigError:
        return
    for name in set(current.get_account_names()).intersection(restored.get_account_names()):
        is_same_client = current.get_value("client_id", name) == restored.get_value(
            "client_id", name
        )
        if is_same_client and (secret := current.get_value(_SECRET_KEY, name)):
            restored.set_value(_SECRET_KEY, str(secret), name)


def _parse_config(path: Path) -> ConfigDocument:
    """Its values are not validated: a file that it names may not be on this machine yet."""
    try:
        document = ConfigDocument(read_config(path))
        document.get_account_names()
    except (TOMLKitError, AttributeError, TypeError) as error:
        raise ConfigError(f"{path} is not valid. `junkward doctor` names the error.") from error
    return document


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST_NAME in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _find_state_files(directory: Path) -> list[Path]:
    return [path for pattern in _STATE_PATTERNS for path in directory.glob(pattern)]


@contextmanager
def _create_work_directory(paths: Paths) -> Iterator[Path]:
    """It is in the state directory, which is private and has room for a store."""
    create_private_directory(paths.state_directory)
    with tempfile.TemporaryDirectory(".tmp", "backup-", paths.state_directory) as directory:
        yield Path(directory)
