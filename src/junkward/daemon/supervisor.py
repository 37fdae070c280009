"""Run the workers and the servers as the config requires, and schedule polls and refits."""

import logging
import signal
import time
from contextlib import suppress
from datetime import UTC
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from apscheduler.schedulers.background import BackgroundScheduler

from junkward.config.settings import Account, ServerSettings
from junkward.daemon.server_host import ServerHost
from junkward.daemon.single_run import ProgressFactory
from junkward.daemon.worker import Worker
from junkward.filtering.trainer import Trainer
from junkward.services.application import Application
from junkward.storage.health import DASHBOARD_HEALTH_NAME, SPAMD_HEALTH_NAME, HealthFile
from junkward.storage.pause import PauseFile, describe_pause
from junkward.util.errors import JunkwardError
from junkward.util.memory import release_memory

if TYPE_CHECKING:
    from junkward.dashboard.server import DashboardServer
    from junkward.delivery.server import SpamdServer

log = logging.getLogger(__name__)

TICK_SECONDS = 2
REFIT_CHECK_SECONDS = 60
CLOCK_JUMP_SECONDS = 30
STOP_TIMEOUT_SECONDS = 3

_IMMEDIATE_REFIT_JOB = "immediate refit"


class Supervisor:
    def __init__(
        self,
        application: Application,
        create_progress: ProgressFactory = lambda _: None,
        *,
        standalone_server: ServerSettings | None = None,
    ) -> None:
        """With `standalone_server`, it runs only that server and the refits."""
        self._standalone_server = standalone_server
        directory = application.paths.state_directory
        self._spamd_host = ServerHost(self._start_spamd, HealthFile(directory, SPAMD_HEALTH_NAME))
        self._dashboard_host = ServerHost(
            self._start_dashboard, HealthFile(directory, DASHBOARD_HEALTH_NAME)
        )
        self._application, self._create_progress = application, create_progress
        self._workers: dict[str, Worker] = {}
        self._is_stopping = False
        # Unlike an Event, a SimpleQueue is safe to use in a signal handler.
        self._stop_requests: SimpleQueue[None] = SimpleQueue()
        self._settings = application.settings
        self._pause, self._pause_end_time = PauseFile(directory), 0.0
        # By default, a job that starts a second late is dropped, as all are after a suspend.
        self._scheduler: Any = BackgroundScheduler(
            timezone=UTC,
            job_defaults={"misfire_grace_time": None},
            executors={"default": {"type": "threadpool", "max_workers": 2}},
        )

    def run(self) -> None:
        """Filter until `stop` is called."""
        self._scheduler.add_job(self._refit_models, "interval", seconds=REFIT_CHECK_SECONDS)
        self._scheduler.start()
        try:
            if self._standalone_server:
                self._spamd_host.start_server(self._standalone_server)
                self._schedule_refit()
            self._update_workers()
            self._update_servers()
            last_tick_at = time.time()
            while self._wait_for_tick():
                if abs(time.time() - last_tick_at - TICK_SECONDS) > CLOCK_JUMP_SECONDS:
                    self._resume_after_clock_jump()
                self._apply_changed_settings()
                self._apply_changed_pause()
                self._update_servers()
                last_tick_at = time.time()
        finally:
            self._spamd_host.stop_server()
            self._dashboard_host.stop_server()
            self._application.refit_runner.stop()
            self._scheduler.shutdown(wait=False)
            _stop_workers(list(self._workers.values()))

    def run_until_signal(self) -> None:
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: self.stop())
        self.run()

    def stop(self) -> None:
        self._is_stopping = True
        self._stop_requests.put(None)

    def _wait_for_tick(self) -> bool:
        with suppress(Empty):
            self._stop_requests.get(timeout=TICK_SECONDS)
        return not self._is_stopping

    def _schedule_refit_if_due(self, account: Account) -> None:
        if Trainer(self._application.get_model_cache(account)).is_fit_due():
            self._schedule_refit()

    def _schedule_refit(self) -> None:
        if not self._is_stopping:
            self._scheduler.add_job(
                self._refit_models, id=_IMMEDIATE_REFIT_JOB, replace_existing=True
            )

    def _update_servers(self) -> None:
        settings = self._settings
        if spamd := self._spamd_host.server:
            spamd.worker.stop_if_obsolete()
        if self._standalone_server:
            return
        self._spamd_host.apply_settings(settings.server if settings.server.is_in_daemon else None)
        self._dashboard_host.apply_settings(
            settings.dashboard_port if settings.has_dashboard else None
        )

    def _start_spamd(self, settings: ServerSettings) -> "SpamdServer":
        from junkward.delivery.server import SpamdServer

        return SpamdServer(self._application, settings, self._schedule_refit)

    def _start_dashboard(self, port: int) -> "DashboardServer":
        from junkward.dashboard.server import DashboardServer
        from junkward.dashboard.tokens import TokenStore

        tokens = TokenStore(self._application.paths.state_directory)
        server = DashboardServer(self._application, tokens, port, "dashboard_port")
        log.info("Serving the dashboard on port %d. `junkward dashboard` prints its URL.", port)
        return server

    def _refit_models(self) -> None:
        runner = self._application.refit_runner
        accounts = self._application.settings.accounts
        # The server gives the shared model to unknown users.
        for account in (*accounts, Account()) if self._spamd_host.server else accounts:
            model_cache = self._application.get_model_cache(account)
            try:
                was_fitted = model_cache.get_scorer().model.is_fitted
                if not runner.is_in_backoff() and runner.refit_if_due(model_cache):
                    release_memory()
                if not was_fitted and model_cache.get_scorer().model.is_fitted:
                    self._poll_all_accounts()
            except (JunkwardError, OSError) as error:
                log.error("%s", error)
                return

    def _poll_all_accounts(self) -> None:
        for worker in list(self._workers.values()):
            worker.request_poll()

    def _update_workers(self) -> None:
        accounts = () if self._standalone_server else self._settings.accounts
        # A failing worker restarts too, because the new config may resolve its error.
        outdated = [
            worker
            for worker in self._workers.values()
            if worker.account not in accounts or worker.error_message
        ]
        for worker in outdated:
            self._scheduler.remove_job(f"poll {worker.account.name}")
            del self._workers[worker.account.name]
        _stop_workers(outdated)
        for account in accounts:
            if account.name not in self._workers:
                self._start_worker(account)

    def _start_worker(self, account: Account) -> None:
        progress = self._create_progress(account)
        worker = Worker(self._application, account, self._schedule_refit_if_due, progress)
        self._workers[account.name] = worker
        self._scheduler.add_job(
            worker.request_poll, "interval", seconds=account.poll_seconds, id=f"poll {account.name}"
        )
        log.info("%s: watching %s, in %s mode.", account.name, account.login, account.mode)
        worker.start()

    def _resume_after_clock_jump(self) -> None:
        log.info("The clock jumped, or the machine was suspended. Syncing now.")
        for job in self._scheduler.get_jobs():
            if job.id != _IMMEDIATE_REFIT_JOB:
                job.reschedule("interval", seconds=job.trigger.interval.total_seconds())
        self._poll_all_accounts()

    def _apply_changed_settings(self) -> None:
        if (settings := self._application.settings) is not self._settings:
            self._settings = settings
            self._update_workers()

    def _apply_changed_pause(self) -> None:
        if (end_time := self._pause.get_end_time()) == self._pause_end_time:
            return
        self._pause_end_time = end_time
        log.info("%s", describe_pause(end_time) if end_time else "Filtering is resumed.")
        self._poll_all_accounts()


def _stop_workers(workers: list[Worker]) -> None:
    """A worker that is blocked on a server is abandoned. A cycle is safe to interrupt anywhere."""
    for worker in workers:
        worker.stop()
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
