"""Remove an account's settings, secrets and state. Its mail is not touched."""

from collections.abc import Iterator
from contextlib import closing

from junkward.config.paths import Paths
from junkward.config.settings import Account, Settings
from junkward.config.system_keyring import CredentialError, delete_secret, has_keyring
from junkward.config.token_file import TokenFile
from junkward.config.writing import edit_config
from junkward.domain.choices import AuthMethod
from junkward.storage.database import Database
from junkward.storage.erasure import erase_account
from junkward.util.locks import create_account_lock


def remove_account(paths: Paths, name: str) -> list[str]:
    """Return a notice for each secret that remains."""
    # The config changes last, so that the command can be repeated after an interruption.
    with (
        closing(Database(paths.state_directory)) as database,
        create_account_lock(paths.state_directory, name),
        edit_config(paths.config_file) as (document, settings),
    ):
        (account,) = settings.select_accounts(name)
        erase_account(database, name)
        notices = [
            *_remove_password_file(paths, settings, account),
            *_clear_keyring(paths, account),
        ]
        document.remove_account(name)
    return notices


def _remove_password_file(paths: Paths, settings: Settings, account: Account) -> Iterator[str]:
    if not (path := account.password_file):
        return
    others = (item.password_file for item in settings.accounts if item is not account)
    own_directories = (paths.state_directory.resolve(), paths.config_file.parent.resolve())
    if path.resolve() in [other.resolve() for other in others if other]:
        yield f"{path} remains, because another account uses it."
    elif path.parent.resolve() in own_directories:
        path.unlink(missing_ok=True)
    elif path.exists():
        yield f"{path} remains, because other programs may use it. If none does, delete it."


def _clear_keyring(paths: Paths, account: Account) -> Iterator[str]:
    """Also remove the secrets of a login method that the account used earlier."""
    token_file = TokenFile(paths.state_directory, account.name)
    token_file.path.unlink(missing_ok=True)
    has_other_source = account.password_command or account.password_file
    try:
        if has_keyring():
            delete_secret(account.name)
            delete_secret(token_file.key_name)
            return
    except CredentialError:
        pass
    if account.auth is AuthMethod.PASSWORD and not has_other_source:
        yield (
            f"The keyring is missing or locked, so it may still have the password. Delete the "
            f"entry {account.name!r} of the service junkward there."
        )
