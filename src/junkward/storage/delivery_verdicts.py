"""The fingerprints of recent mail that was called spam at delivery, so that a sync recognizes it.

They are appended to a file, because a commit would cost each request an fsync.
"""

import os
from contextlib import suppress
from pathlib import Path

from more_itertools import sliced

from junkward.storage.paths import DELIVERY_VERDICTS_PATTERN
from junkward.util.files import open_private_file

_FINGERPRINT_BYTES = 16
_MAX_FILE_BYTES = 50_000 * _FINGERPRINT_BYTES


class DeliveryVerdictLog:
    def __init__(self, directory: Path) -> None:
        self._current_path, self._previous_path = (
            directory / DELIVERY_VERDICTS_PATTERN.replace("*", name) for name in ("new", "old")
        )

    def add_fingerprint(self, fingerprint: str) -> None:
        with suppress(OSError):  # it must not fail a delivery; the headers also have the verdict
            flags = os.O_CREAT | os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
            with open(open_private_file(self._current_path, flags), "ab", buffering=0) as file:
                file.write(bytes.fromhex(fingerprint))
                size = file.tell()
            if size >= _MAX_FILE_BYTES or size % _FINGERPRINT_BYTES:
                self._current_path.replace(self._previous_path)

    def read_fingerprints(self) -> set[str]:
        fingerprints: set[str] = set()
        for path in (self._current_path, self._previous_path):
            with suppress(OSError):
                fingerprints.update(sliced(path.read_bytes().hex(), 2 * _FINGERPRINT_BYTES))
        return fingerprints
