"""Open and authenticate the connection that `client.py` sends its commands on."""

import imaplib
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient, SocketTimeout, imap_utf7

from junkward.config.settings import Account
from junkward.domain.choices import Security
from junkward.imap import errors
from junkward.imap.tls import get_tls_context
from junkward.util.text import sanitize_text

CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 15, 60
MAX_LINE_BYTES = 64 << 20
imaplib._MAXLINE = MAX_LINE_BYTES  # type: ignore[attr-defined]  # 1 MB is about 140,000 UIDs


class Connection(IMAPClient):  # type: ignore[misc]
    def __init__(self, account: Account) -> None:
        self.encoded_names: dict[str, bytes] = {}
        with _translate_connect_errors(account):
            is_encrypted = account.security is not Security.NONE
            context = get_tls_context(account.ca_file) if is_encrypted else None
            super().__init__(
                account.host,
                account.port,
                ssl=account.security is Security.TLS,
                ssl_context=context,
                timeout=SocketTimeout(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS),
            )
            self.normalise_times = False
            self._imap.debug = 0  # otherwise it formats every message for its debug log
            self._imap._get_response = self._read_response
            self.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if account.security is Security.STARTTLS:
                try:
                    self.starttls(context)
                except BaseException:
                    self.close_socket()
                    raise

    def log_in(self, user: str, secret: str, *, is_token: bool) -> None:
        try:
            if is_token:
                # After an invalid token, Gmail sends a challenge and expects an empty response.
                responses = iter([f"user={user}\1auth=Bearer {secret}\1\1"])
                self.sasl_login("XOAUTH2", lambda _: next(responses, ""))
            elif self.has_capability("AUTH=PLAIN"):
                self.plain_login(user, secret)
            elif (user + secret).isascii():
                self.login(user, secret)
            else:
                message = f"{self.host} accepts only ASCII passwords. Use an app password."
                raise errors.LoginError(message)
        except (IMAPClient.Error, OSError) as error:
            response = str(error).replace(secret, "…")
            default: errors.ServerError
            if isinstance(error, OSError) or isinstance(error.__context__, IMAPClient.AbortError):
                message = f"{self.host} closed the connection during login. Try again later."
                default = errors.TransientServerError(message)
            else:
                remediation = "Log in again" if is_token else "Check the user name and password"
                cause = sanitize_text(response, 200).rstrip(".")
                default = errors.LoginError(
                    f"{self.host} rejected the login of {user}: {cause}. "
                    f"{remediation} with `junkward setup`."
                )
            raise errors.classify_error(self.host, response, default) from None

    def encode_name(self, name: str) -> bytes:
        return self.encoded_names.get(name) or imap_utf7.encode(name)

    def quote_name(self, name: str) -> bytes:
        return b'"%s"' % re.sub(rb'["\\]', rb"\\\g<0>", self.encode_name(name))

    _normalise_folder = quote_name

    def close_socket(self) -> None:
        with suppress(OSError):
            self.shutdown()

    def _read_response(self) -> bytes | None:
        """Skip a line that is no response, for which imaplib would abort the connection."""
        try:
            return type(self._imap)._get_response(self._imap)  # type: ignore[no-any-return]
        except IMAPClient.AbortError as error:
            if str(error).startswith("unexpected response"):
                return b""
            raise
        except IMAPClient.Error as error:  # the rest of an overlong line is unread
            raise IMAPClient.AbortError(str(error)) from error


@contextmanager
def _translate_connect_errors(account: Account) -> Iterator[None]:
    endpoint = f"{account.host}:{account.port}"
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        cause = getattr(error, "verify_message", error)
        raise errors.UntrustedCertificateError(
            f"The TLS certificate of {endpoint} is not trusted ({cause}), so no password was "
            "sent. Check the host name; for a server with a private authority, set ca_file."
        ) from error
    except socket.gaierror as error:
        message = f"Cannot resolve {account.host}. Check its spelling, and that you are online."
        raise errors.UnreachableServerError(message) from error
    except (IMAPClient.Error, OSError) as error:
        is_tls_error = isinstance(error, ssl.SSLError)
        default = (errors.TlsHandshakeError if is_tls_error else errors.UnreachableServerError)(
            f"Cannot connect to {endpoint}: {sanitize_text(str(error), 200)}. Check that you are "
            f'online, and that the host, the port and security = "{account.security}" match the '
            "server."
        )
        raise errors.classify_error(account.host, str(error), default) from error
