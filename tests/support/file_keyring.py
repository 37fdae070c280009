"""A keyring that several processes can share, kept outside the junkward home."""

import os
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        path = Path(os.environ["TEST_KEYRING"], f"{service}-{username}")
        return path.read_text("utf-8") if path.exists() else None

    def set_password(self, service, username, password):
        Path(os.environ["TEST_KEYRING"], f"{service}-{username}").write_text(password, "utf-8")
