"""Select the authserv-id whose Authentication-Results are trusted for an account."""

from junkward.config.settings import Account
from junkward.mail.domains import get_registrable_domain
from junkward.storage.accounts import AccountRepository
from junkward.storage.authserv_ids import AuthservRepository
from junkward.storage.database import Database


def get_trusted_authserv_id(database: Database, account: Account) -> str | None:
    """Return "" if the server writes no results, and None if that is not yet known."""
    if account.authserv_id:
        return get_registrable_domain(account.authserv_id)
    account_id = AccountRepository(database, account).get_state().id
    return AuthservRepository(database, account_id).get_trusted_id()
