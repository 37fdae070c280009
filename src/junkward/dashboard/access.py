"""Admit only requests that have the token, a loopback Host and the page's own Origin."""

import re
import secrets
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from junkward.dashboard.tokens import TokenStore

# Any port, because an SSH tunnel changes it. The name is what stops DNS rebinding.
_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
_SECURITY_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
_HOST_ERROR = (
    "The dashboard answers only as 127.0.0.1 or localhost. From another machine, use a tunnel: "
    "ssh -L LOCAL_PORT:127.0.0.1:PORT SERVER"
)
_TOKEN_ERROR = (
    "This address is incomplete or out of date. Run junkward dashboard for the right one."
)
_ORIGIN_ERROR = "This request came from another site, so it was refused."


class AccessGuard:
    """The token is in the path, because a cookie would also be sent to every other local port."""

    def __init__(self, get_app: Callable[[], WSGIApplication], tokens: TokenStore) -> None:
        self._get_app, self._tokens = get_app, tokens

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start_secure_response(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            others = [header for header in headers if header[0] != "Cache-Control"]
            return start_response(status, [*others, *_SECURITY_HEADERS], *rest)

        def refuse_request(message: str) -> list[bytes]:
            start_secure_response("403 Forbidden", [("Content-Type", "text/plain")])
            return [message.encode()]

        if not _LOOPBACK_HOST.fullmatch(environ.get("HTTP_HOST", "")):
            return refuse_request(_HOST_ERROR)
        if not _is_same_origin(environ):
            return refuse_request(_ORIGIN_ERROR)
        given_token, slash, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        token = self._tokens.get_token()
        is_valid = secrets.compare_digest(given_token.encode(), token.encode())
        if is_valid and slash:
            environ.update(SCRIPT_NAME=f"/{token}", PATH_INFO=f"/{path}")
            return self._get_app()(environ, start_secure_response)
        if is_valid or self._tokens.redeem_login_token(given_token):
            start_secure_response("303 See Other", [("Location", f"/{token}/")])
            return []
        return refuse_request(_TOKEN_ERROR)


def _is_same_origin(environ: WSGIEnvironment) -> bool:
    """A link on another site may open a page, but nothing there may change anything."""
    own_origin = f"http://{environ['HTTP_HOST']}"
    is_own_site = environ.get("HTTP_SEC_FETCH_SITE", "none") in ("same-origin", "none")
    return environ.get("HTTP_ORIGIN", own_origin) == own_origin and (
        is_own_site or environ["REQUEST_METHOD"] == "GET"
    )
