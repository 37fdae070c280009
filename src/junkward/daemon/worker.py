"""The thread of one account: sync, wait for a change, and reconnect after an error."""

import logging
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from junkward.config.credentials import read_password
from junkward.config.settings import Account
from junkward.domain.choices import AuthMethod
from junkward.domain.mailboxes import INBOX
from junkward.imap.errors import (
    ConnectionLostError,
    LoginError,
    MoveRejectedError,
    TransientServerError,
)
from junkward.imap.fetch import FetchFailures
from junkward.services.application import Application
from junkward.sync.session import AccountSession
from junkward.sync.training import ProgressCallback
from junkward.util.durations import DAY, HOUR, MINUTE
from junkward.util.errors import JunkwardError
from junkward.util.memory import release_memory
from junkward.util.retry import Backoff

log = logging.getLogger(__name__)

# A silently dropped connection is detected only at the next IDLE renewal.
IDLE_RENEWAL_SECONDS = 5 * MINUTE
RECONNECT_BACKOFF = Backoff(1, 5 * MINUTE)
MAX_REQUESTED_DELAY_SECONDS = HOUR
# Providers lock an account after a few quick failures, but Yahoo rejects valid passwords at times.
LOGIN_BACKOFF = Backoff(30 * MINUTE, DAY)
PASSWORD_CHECK_SECONDS = 5 * MINUTE
MAX_NEW_PASSWORD_ATTEMPTS = 2
CONFIG_CHECK_SECONDS = 1
LARGE_CYCLE_CPU_SECONDS = 0.05


class Worker(threading.Thread):
    def __init__(
        self,
        application: Application,
        account: Account,
        on_cycle_end: Callable[[Account], None],
        report_progress: ProgressCallback | None,
    ) -> None:
        super().__init__(name=account.name, daemon=True)
        self.account = account
        self.error_message = ""
        self._application, self._on_cycle_end = application, on_cycle_end
        self._report_progress = report_progress
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_writer.setblocking(False)
        self._is_poll_due = self._is_stopping = False
        self._failure_count = self._new_password_count = 0
        self._fetch_failures = FetchFailures()
        self._password: str | None = None

    def request_poll(self) -> None:
        self._is_poll_due = True
        self._send_wakeup()

    def stop(self) -> None:
        self._is_stopping = True
        self._send_wakeup()

    def run(self) -> None:
        login_failure_count = 0
        with self._wakeup_reader, self._wakeup_writer:
            while not self._is_stopping:
                try:
                    with self._open_session() as session:
                        login_failure_count = self._new_password_count = 0
                        self._sync_until_stopped(session)
                except LoginError as error:
                    if not self._reload_password():
                        self._report_error(error)
                        login_failure_count += 1
                        self._wait_for_new_password(
                            LOGIN_BACKOFF.compute_delay(login_failure_count)
                        )
                except Exception as error:  # one account must never stop the daemon
                    self._back_off(error)

    def _open_session(self) -> AccountSession:
        if self.account.auth is AuthMethod.PASSWORD:
            self._password = self._password or read_password(self.account)
        return self._application.open_session(self.account, self._fetch_failures, self._password)

    def _sync_until_stopped(self, session: AccountSession) -> None:
        self._is_poll_due = True
        while not self._is_stopping:
            if self.account not in self._application.settings.accounts:
                self._sleep(CONFIG_CHECK_SECONDS)  # until the supervisor replaces this worker
                continue
            is_quick, self._is_poll_due = not self._is_poll_due, False
            cpu_start = time.thread_time()
            try:
                has_more = session.run_sync_cycle(
                    is_quick=is_quick, report_progress=self._report_progress
                )
            except MoveRejectedError as error:
                # The connection works, and a full mailbox is no reason to stop classifying.
                self._report_error(error)
                has_more = False
            else:
                if self.error_message:
                    log.info("%s: working again.", self.account.name)
                self.error_message, self._failure_count = "", 0
            if time.thread_time() - cpu_start > LARGE_CYCLE_CPU_SECONDS:
                release_memory()
            if session.is_waiting_for_fit or not has_more:
                self._on_cycle_end(self.account)
            if not has_more:
                self._report_progress = None
                self._wait_for_change(session)

    def _wait_for_change(self, session: AccountSession) -> None:
        client = session.client
        if not client.has_capability("IDLE"):
            select.select([self._wakeup_reader], [], [])
        elif not self._is_poll_due and not session.has_inbox_changed(client.examine_mailbox(INBOX)):
            client.wait_in_idle(self._wakeup_reader, IDLE_RENEWAL_SECONDS)
        self._drain_wakeups()

    def _back_off(self, error: Exception) -> None:
        self._failure_count += 1
        if self._failure_count > 1 or not isinstance(error, ConnectionLostError):
            self._report_error(error)
        delay_seconds = RECONNECT_BACKOFF.compute_delay(self._failure_count)
        if isinstance(error, TransientServerError):
            requested_seconds = min(error.retry_after_seconds, MAX_REQUESTED_DELAY_SECONDS)
            delay_seconds = max(delay_seconds, requested_seconds)
        self._sleep(delay_seconds)

    def _report_error(self, error: Exception) -> None:
        if self._is_stopping:
            return
        message = self._application.record_error(self.account, error)
        if message != self.error_message:
            log.error("%s: %s", self.account.name, message)
        self.error_message = message

    def _reload_password(self) -> bool:
        """Return True if it changed. A source that changes on every read is soon ignored."""
        rejected_password = self._password
        if rejected_password and self._new_password_count < MAX_NEW_PASSWORD_ATTEMPTS:
            with suppress(JunkwardError):
                self._password = read_password(self.account)
        if self._password == rejected_password:
            return False
        self._new_password_count += 1
        return True

    def _wait_for_new_password(self, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        interval_seconds = min(max(self.account.poll_seconds, 1), PASSWORD_CHECK_SECONDS)
        while not self._is_stopping and (remaining_seconds := deadline - time.monotonic()) > 0:
            self._sleep(min(remaining_seconds, interval_seconds))
            if self._reload_password():
                return
        self._password = None

    def _sleep(self, seconds: float) -> None:
        """A stop request ends the sleep, but a poll request does not."""
        deadline = time.monotonic() + seconds
        while not self._is_stopping and (remaining_seconds := deadline - time.monotonic()) > 0:
            select.select([self._wakeup_reader], [], [], remaining_seconds)
            self._drain_wakeups()

    def _send_wakeup(self) -> None:
        with suppress(OSError):
            self._wakeup_writer.send(b"!")

    def _drain_wakeups(self) -> None:
        if select.select([self._wakeup_reader], [], [], 0)[0]:
            self._wakeup_reader.recv(4096)
