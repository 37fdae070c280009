"""An account's current failure. It is in a preallocated file, which a full disk does not affect."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from junkward.storage.paths import get_health_path
from junkward.util.files import open_private_file

# No account's name has a control character.
SPAMD_HEALTH_NAME, DASHBOARD_HEALTH_NAME = "\tserver", "\tdashboard"
_FILE_BYTES, _MAX_MESSAGE_CHARACTERS = 4096, 900


class Health(NamedTuple):
    error_message: str = ""
    failing_since: float = 0  # 0 while the only cause is that the server cannot be reached
    next_alert_at: float = 0


class HealthFile:
    def __init__(self, directory: Path, account_name: str) -> None:
        self._path = get_health_path(directory, account_name)

    def read_health(self) -> Health:
        try:
            return Health(*json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return Health()

    def remove_file(self) -> None:
        self._path.unlink(missing_ok=True)

    def write_health(self, health: Health) -> None:
        health = health._replace(error_message=health.error_message[:_MAX_MESSAGE_CHARACTERS])
        if self._path.exists() and health == self.read_health():
            return
        content = json.dumps(health, ensure_ascii=False).encode(errors="replace")
        with (
            suppress(OSError),
            open(open_private_file(self._path, os.O_CREAT | os.O_WRONLY), "wb") as file,
        ):
            file.write(content.ljust(_FILE_BYTES))
