"""OAuth2 login and unattended refresh, for Microsoft and Google."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from junkward.config.settings import Account
from junkward.config.token_file import TokenFile
from junkward.domain.choices import AuthMethod
from junkward.imap.errors import LoginError, UnreachableServerError
from junkward.util.browsers import has_browser
from junkward.util.errors import UsageError
from junkward.util.text import sanitize_text

TIMEOUT_SECONDS = 30
BROWSER_TIMEOUT_SECONDS = 300

Printer = Callable[[str], None]


class OAuthProvider:
    def __init__(self, account: Account, state_directory: Path) -> None:
        self._account = account
        self._file = TokenFile(state_directory, account.name)

    def log_in(self, print_line: Printer, *, use_device_code: bool = False) -> None:
        raise NotImplementedError

    def get_access_token(self, *, force_refresh: bool = False) -> str:
        raise NotImplementedError

    def _create_login_error(self, reason: object) -> LoginError:
        return LoginError(
            f"{self._account.user} must log in again ({sanitize_text(str(reason), 200)}). "
            "Run `junkward setup` with this address."
        )

    def _create_transient_error(self, reason: object) -> UnreachableServerError:
        return UnreachableServerError(
            f"The OAuth2 service for {self._account.user} cannot be reached "
            f"({sanitize_text(str(reason), 100)}). Check that you are online, and try again later."
        )


class Microsoft(OAuthProvider):
    SCOPES = ("https://outlook.office.com/IMAP.AccessAsUser.All",)

    def log_in(self, print_line: Printer, *, use_device_code: bool = False) -> None:
        with self._open_application(ignore_cache=True) as application:
            if use_device_code:
                result = application.initiate_device_flow(list(self.SCOPES))
                if "user_code" in result:
                    print_line(sanitize_text(result["message"]))
                    result = application.acquire_token_by_device_flow(result)
            else:
                print_line(
                    "Log in with the browser that opens. On a machine without one, use "
                    "--device-code."
                )
                result = application.acquire_token_interactive(
                    list(self.SCOPES),
                    login_hint=self._account.user,
                    timeout=BROWSER_TIMEOUT_SECONDS,
                )
            self._get_token(result)

    def get_access_token(self, *, force_refresh: bool = False) -> str:
        if not self._file.load_tokens():
            raise self._create_login_error("no token is stored")
        with self._open_application() as application:
            cached_account = next(iter(application.get_accounts()), None)
            return self._get_token(
                application.acquire_token_silent_with_error(
                    list(self.SCOPES), cached_account, force_refresh=force_refresh
                )
            )

    def _get_token(self, result: dict[str, Any] | None) -> str:
        result = result or {"error": "no token is stored"}
        if "access_token" in result:
            return str(result["access_token"])
        if result.get("error") in ("temporarily_unavailable", "server_error"):
            raise self._create_transient_error(result["error"])
        raise self._create_login_error(result.get("error_description") or result.get("error"))

    @contextmanager
    def _open_application(self, *, ignore_cache: bool = False) -> Iterator[Any]:
        import msal

        cache = msal.SerializableTokenCache()
        cache.deserialize(None if ignore_cache else json.dumps(self._file.load_tokens()))
        try:
            yield msal.PublicClientApplication(
                self._account.client_id,
                authority=self._account.oauth_url or "https://login.microsoftonline.com/common",
                instance_discovery=False,
                token_cache=cache,
                timeout=TIMEOUT_SECONDS,
            )
        except (requests.RequestException, ValueError, RuntimeError) as error:
            raise self._create_transient_error(type(error).__name__) from None
        if cache.has_state_changed:
            self._file.save_tokens(cache.serialize())


class Google(OAuthProvider):
    SCOPES = ("https://mail.google.com/",)

    def log_in(self, print_line: Printer, *, use_device_code: bool = False) -> None:
        from google_auth_oauthlib.flow import InstalledAppFlow
        from oauthlib.oauth2 import OAuth2Error

        if use_device_code:
            raise UsageError("Google issues no device codes for mail. Omit --device-code.")
        base_url = self._account.oauth_url
        client = {
            "client_id": self._account.client_id,
            "client_secret": self._account.client_secret,
            "auth_uri": f"{base_url or 'https://accounts.google.com/o/oauth2'}/auth",
            "token_uri": self._get_token_url(),
        }
        flow = InstalledAppFlow.from_client_config({"installed": client}, list(self.SCOPES))
        print_line("Log in with the browser that opens.")
        try:
            credentials = flow.run_local_server(
                host="127.0.0.1",
                port=0,
                open_browser=has_browser(),
                timeout_seconds=BROWSER_TIMEOUT_SECONDS,
                login_hint=self._account.user,
                prompt="consent",
            )
        except OAuth2Error as error:
            raise self._create_login_error(error.error) from None
        except (requests.RequestException, AttributeError) as error:  # the latter on a timeout
            raise self._create_transient_error(type(error).__name__) from None
        self._file.save_tokens(credentials.to_json())

    def get_access_token(self, *, force_refresh: bool = False) -> str:
        from google.auth.exceptions import RefreshError, TransportError
        from google.auth.transport.requests import Request
        from google.oauth2.credentials import Credentials

        try:
            credentials = Credentials.from_authorized_user_info(self._file.load_tokens())  # type: ignore[no-untyped-call]
        except ValueError:
            raise self._create_login_error("no token is stored") from None
        if force_refresh or not credentials.valid:
            credentials = credentials.with_token_uri(self._get_token_url())
            try:
                with requests.Session() as session:
                    credentials.refresh(Request(session))
            except TransportError:
                raise self._create_transient_error("no response") from None
            except RefreshError as error:
                if error.retryable:
                    raise self._create_transient_error(error.args[0]) from None
                raise self._create_login_error(error.args[0]) from None
            self._file.save_tokens(credentials.to_json())
        return str(credentials.token)

    def _get_token_url(self) -> str:
        return f"{self._account.oauth_url or 'https://oauth2.googleapis.com'}/token"


def create_provider(account: Account, state_directory: Path) -> OAuthProvider:
    return (Microsoft if account.auth is AuthMethod.MICROSOFT else Google)(account, state_directory)
