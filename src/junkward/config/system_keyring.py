"""Use the system keyring through a subprocess.

The keyring library selects its backend once per process, so a daemon would never find a keyring
that starts after it. A locked keyring also prompts, and waits with no timeout.
"""

import json
import subprocess
import sys
from typing import Any

from junkward.util.errors import JunkwardError

SERVICE_NAME = "junkward"
TIMEOUT_SECONDS = 60


class CredentialError(JunkwardError):
    pass


def read_secret(name: str) -> str | None:
    secret: str | None = _call_keyring("read", name)
    return secret


def write_secret(name: str, secret: str) -> None:
    # Some backends silently discard writes.
    if _call_keyring("write", name, secret) != secret:
        raise CredentialError("The keyring did not store the secret. Set password_command instead.")


def delete_secret(name: str) -> None:
    _call_keyring("delete", name)


def has_keyring() -> bool:
    return bool(_call_keyring("probe"))


def _call_keyring(*request: str) -> Any:
    try:
        result = subprocess.run(  # noqa: S603
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        value, cause = json.loads(result.stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        value, cause = None, f"no response in {TIMEOUT_SECONDS} s"
    except (IndexError, ValueError):
        value, cause = None, f"exit status {result.returncode}"
    if cause:
        raise CredentialError(
            f"The system keyring is missing or locked ({cause}). Unlock it, or set "
            "password_command to a command that prints the password."
        )
    return value


def _execute_request(operation: str, name: str = "", secret: str = "") -> tuple[object, str]:
    """Return the result, and the type of the error if there is one."""
    import keyring

    try:
        if operation == "probe":
            return keyring.get_keyring().priority > 0, ""
        if operation == "write":
            keyring.set_password(SERVICE_NAME, name, secret)
        if operation == "delete" and keyring.get_password(SERVICE_NAME, name) is not None:
            keyring.delete_password(SERVICE_NAME, name)
        return keyring.get_password(SERVICE_NAME, name), ""
    except Exception as error:  # backends raise their platform's own errors
        return None, type(error).__name__


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(_execute_request(*json.load(sys.stdin)))}")
