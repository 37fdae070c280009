"""The classes of server error. Each requires a different response."""

import re

from junkward.util.durations import MINUTE
from junkward.util.errors import JunkwardError
from junkward.util.text import sanitize_text

DEFAULT_THROTTLE_SECONDS, BANDWIDTH_THROTTLE_SECONDS = 30, 15 * MINUTE

# Only response codes and providers' known wordings: "try again" also follows a wrong password.
_TRANSIENT_ERROR_PATTERN = re.compile(
    r"\[(?:UNAVAILABLE|INUSE|LIMIT)\]|socket error"
    r"|(?:too many|maximum number of) (?:simultaneous )?connections|server (?:is )?unavailable"
    r"|temporary (?:authentication failure|system)",
    re.IGNORECASE,
)
# In response to a write, OVERQUOTA alone means that the mailbox is full.
_BANDWIDTH_PATTERN = re.compile(r"bandwidth limit|\b(?:fetch|select) failed: \[OVERQUOTA\]", re.I)
_BACKOFF_PATTERN = re.compile(r"backoff time: (\d{1,9}) milliseconds", re.IGNORECASE)


class ServerError(JunkwardError):
    pass


class TransientServerError(ServerError):
    """A retry should succeed, after `retry_after_seconds` if the server asked for a delay."""

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ConnectionLostError(TransientServerError):
    """An established connection closed, which providers cause routinely."""


class UnreachableServerError(TransientServerError):
    """No connection could be established."""


class UntrustedCertificateError(UnreachableServerError):
    """It is transient because a captive portal also causes it."""


class TlsHandshakeError(UnreachableServerError):
    """The port accepts connections, but does not speak TLS."""


class CommandRejectedError(ServerError):
    """The server rejected one command. The connection is still usable."""


class MoveRejectedError(CommandRejectedError):
    """A move was rejected. The rest of the sync cycle completed."""


class LoginError(ServerError):
    """The credentials were rejected. An early retry could lock the account."""


class UidValidityChangedError(ServerError):
    """The stored UIDs of a mailbox are invalid."""


def classify_error(host: str, response: str, default: ServerError) -> ServerError:
    """Return a TransientServerError if `response` describes one, and otherwise `default`."""
    quoted, lowercase = sanitize_text(response, 200), response.lower()
    if "[AUTHENTICATIONFAILED]" in response:
        return default
    is_over_quota = "[OVERQUOTA]" in response and not isinstance(default, CommandRejectedError)
    is_over_bandwidth = is_over_quota or _BANDWIDTH_PATTERN.search(response)
    if is_over_bandwidth or "throttl" in lowercase:
        delay: float = BANDWIDTH_THROTTLE_SECONDS if is_over_bandwidth else DEFAULT_THROTTLE_SECONDS
        if backoff := _BACKOFF_PATTERN.search(response):
            delay = max(int(backoff[1]) / 1000, 1)
        message = f"{host} is throttling this account: {quoted}. junkward waits and tries again."
        return TransientServerError(message, delay)
    if "authenticated but not connected" in lowercase:
        return TransientServerError(
            f"{host} accepted the login but gave no access ({quoted}). IMAP is off by default: in "
            "Outlook.com, switch it on under Settings, Mail, Forwarding and IMAP, or ask your "
            "administrator. If it is on, the account has too many connections."
        )
    is_server_bug = isinstance(default, LoginError) and "[SERVERBUG]" in response
    is_transient = is_server_bug or _TRANSIENT_ERROR_PATTERN.search(response)
    if not is_transient or isinstance(default, TransientServerError):
        return default
    return TransientServerError(f"{host} is busy or unavailable: {quoted}. Try again later.")
