"""The secret in the dashboard's URL."""

import secrets
from contextlib import suppress
from pathlib import Path

from itsdangerous import BadSignature, TimestampSigner

from junkward.util.files import write_atomically

LOGIN_TIMEOUT_SECONDS = 300
_TOKEN_BYTES = 24


class TokenStore:
    """With a `directory` the token is kept there. Without one, it ends with the process."""

    def __init__(self, directory: Path | None = None) -> None:
        self._path = directory and directory / "dashboard-token"
        self._token = ""
        self._used_login_tokens: set[str] = set()
        self.get_token()

    def get_token(self) -> str:
        if self._path:  # another process may have reset it
            self._token = ""
            with suppress(FileNotFoundError):
                self._token = self._path.read_text("ascii", "ignore").strip()
        if len(self._token) < _TOKEN_BYTES:
            self.reset_token()
        return self._token

    def reset_token(self) -> None:
        self._token = secrets.token_urlsafe(_TOKEN_BYTES)
        if self._path:
            with write_atomically(self._path) as file:
                file.write(self._token.encode())

    def create_login_token(self) -> str:
        """It works once. It is for the browser's command line, which other users can read."""
        return TimestampSigner(self.get_token()).sign(secrets.token_urlsafe(8)).decode()

    def redeem_login_token(self, text: str) -> bool:
        try:
            nonce = TimestampSigner(self.get_token()).unsign(text, LOGIN_TIMEOUT_SECONDS).decode()
        except BadSignature:
            return False
        is_unused = nonce not in self._used_login_tokens
        self._used_login_tokens.add(nonce)
        return is_unused


def format_url(port: int, token: str) -> str:
    return f"http://127.0.0.1:{port}/{token}/"
