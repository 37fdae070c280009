"""Open an authenticated connection."""

from pathlib import Path

from junkward.config.credentials import read_password
from junkward.config.settings import Account
from junkward.domain.choices import AuthMethod
from junkward.imap.client import ImapClient
from junkward.imap.errors import LoginError


def connect_account(
    account: Account, state_directory: Path, password: str | None = None
) -> ImapClient:
    if account.auth is AuthMethod.PASSWORD:
        return _connect_with_secret(account, password or read_password(account))
    from junkward.imap.oauth import create_provider

    provider = create_provider(account, state_directory)
    token = provider.get_access_token()
    try:
        return _connect_with_secret(account, token)
    except LoginError:
        return _connect_with_secret(account, provider.get_access_token(force_refresh=True))


def _connect_with_secret(account: Account, secret: str) -> ImapClient:
    client = ImapClient(account)
    try:
        client.log_in(account.user, secret, is_token=account.auth is not AuthMethod.PASSWORD)
    except BaseException:
        client.close_socket()
        raise
    return client
