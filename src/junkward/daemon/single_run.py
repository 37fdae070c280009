"""`run --once`: sync every account once, without the scheduler."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from junkward.config.settings import Account
from junkward.services.application import Application
from junkward.sync.training import ProgressCallback

log = logging.getLogger(__name__)

ProgressFactory = Callable[[Account], ProgressCallback | None]


def sync_all_accounts(
    application: Application, create_progress: ProgressFactory
) -> list[Exception]:
    """Sync each account, and run any fit that is due. Return the errors."""

    def sync_and_refit(account: Account) -> Exception | None:
        try:
            application.sync_account(account, create_progress(account))
            application.refit_runner.refit_if_due(application.get_model_cache(account))
        except Exception as error:  # one account must never block the others
            log.error("%s: %s", account.name, application.record_error(account, error))
            return error
        return None

    accounts = application.settings.accounts
    if len(accounts) == 1:  # in the main thread, a signal interrupts it
        return list(filter(None, map(sync_and_refit, accounts)))
    with ThreadPoolExecutor(len(accounts)) as pool:
        return list(filter(None, pool.map(sync_and_refit, accounts)))
