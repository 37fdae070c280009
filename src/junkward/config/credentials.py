"""Read and store passwords. No error message contains one, or its command's output."""

import subprocess

from junkward.config.settings import Account
from junkward.config.system_keyring import CredentialError, read_secret, write_secret
from junkward.util.files import write_atomically

COMMAND_TIMEOUT_SECONDS = 120


def read_password(account: Account) -> str:
    if account.password_command:
        return _parse_first_line(
            _run_password_command(account.password_command), "password_command"
        )
    if account.password_file:
        try:
            return _parse_first_line(account.password_file.read_bytes(), "password_file")
        except OSError as error:
            raise CredentialError(
                f"Cannot read password_file {account.password_file}: {error.strerror}. "
                "Run `junkward setup` to store the password again."
            ) from error
    if not (password := read_secret(account.name)):
        raise CredentialError(
            f"The keyring has no password for {account.name}. "
            "Run `junkward setup` to store it, or set password_command."
        )
    return password


def store_password(account: Account, password: str) -> None:
    if account.password_file:
        with write_atomically(account.password_file) as file:
            file.write(password.encode() + b"\n")
    else:
        write_secret(account.name, password)


def _run_password_command(command: str) -> bytes:
    try:
        result = subprocess.run(  # noqa: S602 (the user's own command, written for their shell)
            command, shell=True, capture_output=True, timeout=COMMAND_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise CredentialError(
            f"password_command timed out after {COMMAND_TIMEOUT_SECONDS} s. "
            "Check that it does not prompt."
        ) from None
    if result.returncode:
        raise CredentialError(
            f"password_command exited with status {result.returncode}. "
            "Run it in a shell to see why, and give any file in it by its full path."
        )
    return result.stdout


def _parse_first_line(output: bytes, key: str) -> str:
    password = output.decode("utf-8-sig", "replace").partition("\n")[0].removesuffix("\r")
    if not password:
        raise CredentialError(f"{key} returned no password. Its first line must be the password.")
    return password
