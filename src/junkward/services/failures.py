"""Record an account's failure for `status`, and upload an alert once it has lasted."""

import time
from contextlib import closing, suppress

from junkward.config.paths import Paths
from junkward.config.settings import Account, Settings
from junkward.imap.errors import LoginError, TransientServerError, UnreachableServerError
from junkward.imap.login import connect_account
from junkward.reasons.digest import Digest
from junkward.storage.account_store import AccountStore
from junkward.storage.accounts import AccountRepository
from junkward.storage.database import Database
from junkward.storage.errors import StoreError
from junkward.sync.alerts import FailureMonitor
from junkward.sync.digest import upload_digest
from junkward.util.errors import describe_error


def report_failure(
    paths: Paths, settings: Settings, account: Account, error: Exception, database: Database | None
) -> str:
    """Return the error's message. `database` is None if the store cannot be opened."""
    message, now, store = describe_error(error), time.time(), None
    if not settings.find_account(account.name):
        return message  # `account remove` has deleted its state
    if database:
        with suppress(StoreError):
            AccountRepository(database, account).record_error(message)
            store = AccountStore(database, account)

    def upload_alert(alert: Digest) -> None:
        with closing(connect_account(account, paths.state_directory)) as client:
            upload_digest(client, store, account, alert, now)

    # Another login could lock the account, or prolong its throttling.
    is_throttled = isinstance(error, TransientServerError) and error.retry_after_seconds > 0
    is_reachable = not (is_throttled or isinstance(error, UnreachableServerError | LoginError))
    monitor = FailureMonitor(paths.state_directory, settings, account)
    monitor.record_outcome(message, now, is_failing=True, is_reachable=is_reachable)
    if is_reachable:
        monitor.upload_alert_if_due(upload_alert, message, now)
    return message
