"""The settings of a long-running process, which follow the config file."""

import logging
import threading
from pathlib import Path

from junkward.config.loading import ConfigError, get_file_version, load_settings
from junkward.config.settings import FileVersion, Settings

log = logging.getLogger(__name__)


class ConfigReloader:
    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._settings, self._version = path, settings, settings.file_version
        self._error: ConfigError | None = None
        self._lock = threading.Lock()

    def get_settings(self) -> Settings:
        """Return the last valid settings. They are the same object until the file changes."""
        self._reload_if_changed()
        return self._settings

    def get_error(self) -> ConfigError | None:
        self._reload_if_changed()
        return self._error

    def _reload_if_changed(self) -> None:
        with self._lock:
            # Some editors remove the file before they save it.
            if (version := get_file_version(self._path)) in (self._version, FileVersion()):
                return
            self._version = version
            try:
                self._settings, self._error = load_settings(self._path), None
            except ConfigError as error:
                self._error = error
                log.error(
                    "The changed config is invalid, so the previous one stays in use. %s", error
                )
            else:
                log.info("Reloaded the config.")
