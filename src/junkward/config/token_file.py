"""OAuth2 tokens in a private file. Windows' keyring is too small, so it holds only their key."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cryptography.fernet import Fernet, InvalidToken

from junkward.config.system_keyring import CredentialError, read_secret, write_secret
from junkward.util.files import write_atomically
from junkward.util.locks import create_lock

_ENCRYPTED_FIELD = "encrypted"


class TokenFile:
    def __init__(self, directory: Path, account_name: str) -> None:
        self.path = directory / f"token-{quote(account_name, safe='')}.json"
        self.key_name = f"{account_name} (token key)"
        self._key: str | None = None
        self._has_tried_keyring = False

    def load_tokens(self) -> dict[str, Any]:
        """Return {} if there are none. An unencrypted file is encrypted if a keyring works."""
        try:
            content = self.path.read_bytes()
            tokens: dict[str, Any] = dict(json.loads(content))
        except (OSError, ValueError, TypeError):
            return {}
        if _ENCRYPTED_FIELD not in tokens:
            if self._get_or_create_key():
                self.save_tokens(content.decode())
            return tokens
        try:
            self._key = self._key or read_secret(self.key_name)
        except CredentialError as error:
            raise CredentialError(
                "The key of the OAuth2 tokens is in the system keyring, which is missing or "
                "locked. Unlock it, or run `junkward setup` in a login session that has none."
            ) from error
        try:
            return dict(json.loads(Fernet(self._key or "").decrypt(tokens[_ENCRYPTED_FIELD])))
        except (InvalidToken, ValueError):
            return {}

    def save_tokens(self, tokens: str) -> None:
        if key := self._get_or_create_key():
            tokens = json.dumps({_ENCRYPTED_FIELD: Fernet(key).encrypt(tokens.encode()).decode()})
        with write_atomically(self.path) as file:
            file.write(tokens.encode())

    def _get_or_create_key(self) -> str | None:
        if not (self._key or self._has_tried_keyring):
            self._has_tried_keyring = True
            with suppress(CredentialError), create_lock(self.path.parent, "token-key"):
                if not (key := read_secret(self.key_name)):
                    write_secret(self.key_name, key := Fernet.generate_key().decode())
                self._key = key
        return self._key
