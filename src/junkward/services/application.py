"""The state that the accounts of one process share, and the ways to sync an account with it."""

import threading

from junkward.config.paths import Paths
from junkward.config.reloading import ConfigReloader
from junkward.config.settings import Account, Settings
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.refit_process import RefitRunner
from junkward.imap.errors import ConnectionLostError, UidValidityChangedError
from junkward.imap.fetch import FetchFailures
from junkward.imap.login import connect_account
from junkward.services.failures import report_failure
from junkward.storage.database import Database
from junkward.sync.session import AccountSession
from junkward.sync.training import ProgressCallback

MAX_RECONNECTS = 7


class Application:
    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths, self.config = paths, ConfigReloader(paths.config_file, settings)
        self.database = Database(paths.state_directory)
        self.refit_runner = RefitRunner()
        self._model_caches: dict[str, ModelCache] = {}
        self._lock = threading.Lock()

    @property
    def settings(self) -> Settings:
        return self.config.get_settings()

    def get_model_cache(self, account: Account) -> ModelCache:
        with self._lock:
            if (name := account.model_name) not in self._model_caches:
                self._model_caches[name] = ModelCache(self.database, name)
            return self._model_caches[name]

    def open_session(
        self, account: Account, failures: FetchFailures | None = None, password: str | None = None
    ) -> AccountSession:
        client = connect_account(account, self.paths.state_directory, password)
        model_cache = self.get_model_cache(account)
        return AccountSession(account, self.config.get_settings, model_cache, client, failures)

    def sync_account(
        self, account: Account, report_progress: ProgressCallback | None = None
    ) -> None:
        """Connect and call `complete_sync`, reconnecting up to MAX_RECONNECTS times."""
        failures = FetchFailures()
        for remaining_attempts in reversed(range(MAX_RECONNECTS + 1)):
            try:
                with self.open_session(account, failures) as session:
                    self.complete_sync(session, report_progress)
            except (ConnectionLostError, UidValidityChangedError):
                if not remaining_attempts:
                    raise
            else:
                return

    def complete_sync(
        self, session: AccountSession, report_progress: ProgressCallback | None = None
    ) -> None:
        """Sync until no work remains, fitting the first model if classification waits for it."""
        session.sync_until_idle(self.refit_runner.refit_if_due, report_progress=report_progress)

    def record_error(self, account: Account, error: Exception) -> str:
        return report_failure(self.paths, self.settings, account, error, self.database)

    def close(self) -> None:
        self.database.close()
