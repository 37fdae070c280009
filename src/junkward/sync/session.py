"""One connected account. It owns the account lock and the order of the steps of a sync cycle."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from junkward.config.settings import Account, Settings
from junkward.domain.choices import Mode
from junkward.domain.mailboxes import INBOX, MailboxStatus, Role
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import Trainer
from junkward.imap.client import ImapClient
from junkward.imap.errors import CommandRejectedError, MoveRejectedError
from junkward.imap.fetch import FetchFailures, MessageFetcher
from junkward.imap.roles import MailboxRoles, discover_mailbox_roles
from junkward.storage.account_store import AccountStore
from junkward.storage.pause import PauseFile, describe_pause
from junkward.sync import classification, holds, maintenance, sent, training
from junkward.sync.alerts import FailureMonitor, upload_hold_alert_if_due
from junkward.sync.digest import upload_digest, upload_digest_if_due
from junkward.sync.forwards import ForwardProcessor
from junkward.sync.keywords import process_keyword_jobs
from junkward.sync.loader import MessageLoader
from junkward.sync.moves import MoveExecutor
from junkward.sync.observe import AccountObserver, Observation, describe_unreadable_mail
from junkward.sync.reconcile import reconcile_changes
from junkward.sync.training import ProgressCallback
from junkward.sync.unfiltered import log_unfiltered_messages
from junkward.util.durations import HOUR
from junkward.util.errors import UsageError
from junkward.util.locks import create_account_lock

log = logging.getLogger(__name__)

MAINTENANCE_INTERVAL_SECONDS = HOUR


class AccountSession:
    def __init__(
        self,
        account: Account,
        get_settings: Callable[[], Settings],
        model_cache: ModelCache,
        client: ImapClient,
        fetch_failures: FetchFailures | None = None,
    ) -> None:
        self.account, self._get_settings = account, get_settings
        self.model_cache, self.client = model_cache, client
        self.roles = MailboxRoles({}, "")
        self.is_waiting_for_fit = False  # classification is deferred until the first fit
        self._fetcher = MessageFetcher(client, fetch_failures or FetchFailures())
        self.loader = MessageLoader(self._fetcher, model_cache.examples.database, account)
        self._trainer = Trainer(model_cache)
        self._pause = PauseFile(model_cache.examples.database.directory)
        self._are_roles_current = False
        self._maintained_at = 0.0
        self._logged_shortfall = ""
        self._inbox_status = MailboxStatus()
        self._error_messages: list[str] = []  # of this cycle; they affect only some of the mail

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.loader.close()
        if error_type:
            self.client.close_socket()
        else:
            self.client.close()

    @property
    def settings(self) -> Settings:
        return self._get_settings()

    @property
    def message_filter(self) -> MessageFilter:
        return MessageFilter(self.model_cache, self.settings, self.account)

    @contextmanager
    def lock_and_sync(
        self, *, is_quick: bool = False, **scan_options: bool
    ) -> Iterator[AccountStore]:
        """Hold the account lock, and yield the store after reconciling it with the server."""
        database = self.model_cache.examples.database
        with create_account_lock(database.directory, self.account.name):
            if not self.settings.find_account(self.account.name):
                raise UsageError(f"The config no longer has the account {self.account.name}.")
            store = AccountStore(database, self.account)
            is_quick &= self._are_roles_current and bool(store.account.get_state().initial_sync_at)
            self._are_roles_current = False  # after an error, the next cycle lists the mailboxes
            if not is_quick:
                self.roles = self._discover_roles()
            if self._sync_store(store, is_quick=is_quick, **scan_options):
                self._sync_store(store)
            yield store
            self._are_roles_current = True

    def run_sync_cycle(
        self,
        *,
        is_quick: bool = False,
        is_training_only: bool = False,
        report_progress: ProgressCallback | None = None,
    ) -> bool:
        """Run each step once. Return True if work remains, so that another cycle should follow."""
        will_classify = not (
            is_training_only or self.is_waiting_for_fit or self._pause.get_end_time()
        )
        with self.lock_and_sync(is_quick=is_quick, will_classify=will_classify) as store:
            now = time.time()
            maintenance.record_clock_jump(store, now)
            if not is_quick:
                self._run_maintenance(store, now)
            forwards = ForwardProcessor(
                store, self._trainer, self.message_filter, self.account, now
            )
            forwards.process_jobs(self._fetcher)
            sent.record_sent_messages(store, self.loader, now)
            has_more = self.process_training_jobs(store, report_progress)
            scorer = self.model_cache.get_scorer()
            is_fit_due = not scorer.is_ready and scorer.example_counts.is_sufficient
            self.is_waiting_for_fit = is_fit_due or (has_more and not scorer.model.is_fitted)
            if is_training_only:
                return has_more
            has_more |= self._classify_messages(store, now)
            move_error = self._act_on_decisions(store, now)
            if not is_quick:
                frequency = self.settings.digest_frequency
                upload_digest_if_due(self.client, store, self.account, frequency, now)
            if not (is_quick or has_more):
                training.update_outdated_examples(store, self.loader, self._trainer)
            if not has_more:
                self._log_training_state(store, now)
            error_messages = [
                str(move_error or ""),
                self.roles.error_message,
                *self._error_messages,
            ]
            self._record_outcome(store, next(filter(None, error_messages), ""), now)
        if not has_more:
            self.loader.close()
        if move_error and not has_more:
            raise move_error
        return has_more

    def sync_until_idle(self, fit_model: Callable[[ModelCache], object], **options: Any) -> None:
        """Run cycles with `options`, and call `fit_model` if they wait for the first fit."""
        while self.run_sync_cycle(**options):
            pass
        if self.is_waiting_for_fit:
            fit_model(self.model_cache)
            while self.run_sync_cycle(**options):
                pass

    def process_training_jobs(
        self, store: AccountStore, report_progress: ProgressCallback | None = None
    ) -> bool:
        holds.hold_bulk_moves(store, self.loader, self.message_filter, time.time())
        return training.process_training_jobs(
            store, self.loader, self._trainer, self.message_filter, time.time(), report_progress
        )

    def execute_operations(self, store: AccountStore, *, ignore_mode: bool = False) -> None:
        """Execute the committed moves, then set keywords. Only `undo` uses `ignore_mode`."""
        if move_error := self._try_operations(
            store, Mode.MOVE if ignore_mode else self.account.mode
        ):
            raise move_error

    def has_inbox_changed(self, status: MailboxStatus) -> bool:
        """IDLE does not report a message that arrived during the preceding cycle.

        Its own moves count too: scanning them now saves round trips when the next spam arrives.
        """
        previous = self._inbox_status
        return (
            status.uidvalidity != previous.uidvalidity
            or status.uidnext > previous.uidnext
            or status.message_count != previous.message_count
        )

    def _sync_store(self, store: AccountStore, **scan_options: Any) -> bool:
        """Observe a whole backlog before any of it is filtered: a restore may be at its end."""
        should_rescan, has_more = self._scan_and_reconcile(store, **scan_options)
        while has_more:
            should_rescan, has_more = self._scan_and_reconcile(
                store, **scan_options | {"will_classify": False}
            )
        return should_rescan

    def _scan_and_reconcile(self, store: AccountStore, **scan_options: Any) -> tuple[bool, bool]:
        def observe_server(**options: Any) -> Observation:
            observer = AccountObserver(self.loader, store, self.account, self.roles)
            return observer.observe_account(time.time(), **options)

        observation = observe_server(**scan_options)
        # A new UIDVALIDITY can be half of a rename, which must be reconciled together.
        if observation.get_replaced_mailboxes():
            self.roles = self._discover_roles()
            if self.roles.by_name != observation.roles.by_name or scan_options.get("is_quick"):
                observation = observe_server(**scan_options | {"is_quick": False})
        self._inbox_status, self._error_messages = (
            observation.inbox_status,
            observation.error_messages,
        )
        can_move = self.client.has_capability("MOVE")
        should_rescan = reconcile_changes(store, observation, can_move=can_move)
        return should_rescan, observation.needs_another_scan

    def _classify_messages(self, store: AccountStore, now: float) -> bool:
        """Return True if more are pending. During a pause, they all stay pending."""
        if self.is_waiting_for_fit or self._pause.get_end_time():
            return False
        failed, has_more = classification.classify_new_messages(
            store, self.loader, self.message_filter, self.account.mode, now
        )
        if failed:
            name = next((item.mailbox.name for item in failed.locations), INBOX)
            self._error_messages.append(describe_unreadable_mail(name))
        return has_more

    def _act_on_decisions(self, store: AccountStore, now: float) -> MoveRejectedError | None:
        """Return a move's error instead of raising it, so that the cycle completes first."""
        mode, message_filter = self.account.mode, self.message_filter
        if self._pause.get_end_time():
            return None
        move_error = self._try_operations(store, mode)
        if self.is_waiting_for_fit:
            return move_error
        log_unfiltered_messages(store, self.loader, message_filter, now)
        may_restore = self.account.restore_from_junk and mode.may_move
        if classification.review_junk_messages(
            store, self.loader, message_filter, self._trainer, now, may_restore=may_restore
        ):
            return self._try_operations(store, mode)
        return move_error

    def _try_operations(self, store: AccountStore, mode: Mode) -> MoveRejectedError | None:
        executor = MoveExecutor(self._fetcher, store, self.roles.junk_name, may_move=mode.may_move)
        move_error = None
        try:
            executor.execute_moves(lambda: self._resync_store(store))
        except MoveRejectedError as error:
            move_error = error
        is_flag_mode = self.account.mode is Mode.FLAG
        process_keyword_jobs(
            self.client, store, may_set_keywords=mode.may_set_keywords, is_flag_mode=is_flag_mode
        )
        return move_error

    def _resync_store(self, store: AccountStore) -> None:
        # A delivery that this scan finds is classified by the next cycle, which must not be idle.
        inbox_status, error_messages = self._inbox_status, self._error_messages
        self._sync_store(store, is_quick=True)
        self._inbox_status = inbox_status
        self._error_messages += error_messages

    def _discover_roles(self) -> MailboxRoles:
        roles, name = discover_mailbox_roles(self.client, self.account), self.account.name
        for message in filter(None, (roles.error_message, *roles.warning_messages)):
            if message not in (self.roles.error_message, *self.roles.warning_messages):
                log.warning("%s: %s", name, message)
        if roles.has_junk or not self.account.mode.may_move:
            return roles
        try:
            self.client.create_mailbox(roles.junk_name)
        except CommandRejectedError as error:
            message = f"{error}. Create a mailbox for spam, and name it in junk_folder."
            raise CommandRejectedError(message) from error
        log.warning(
            "%s: created the mailbox %s. If your spam is in another one, name it in junk_folder.",
            name,
            roles.junk_name,
        )
        return replace(roles, by_name=roles.by_name | {roles.junk_name: Role.JUNK})

    def _run_maintenance(self, store: AccountStore, now: float) -> None:
        training.remove_deleted_ham_labels(store, now, has_all_mail=self.roles.has_role(Role.ALL))
        holds.release_reversed_holds(store, now)
        fitted_at = self.model_cache.get_scorer().model.fitted_at
        is_due = abs(now - self._maintained_at) >= MAINTENANCE_INTERVAL_SECONDS
        if is_due or self._maintained_at < fitted_at <= now:
            maintenance.run_maintenance(store, self.settings.history_days, fitted_at, now)
            self._maintained_at = now

    def _record_outcome(self, store: AccountStore, error_message: str, now: float) -> None:
        error_message = error_message or maintenance.describe_clock_error(store)
        store.account.record_sync(time.time(), error_message)
        counts = self.model_cache.get_scorer().example_counts
        # `status` finds a shortfall itself, so that it ends with `train`.
        cause = error_message or ("" if counts.has_enough_ham else counts.describe_shortfall())
        if not cause and math.isinf(end_time := self._pause.get_end_time()):
            cause = describe_pause(end_time)  # the user may have forgotten it
        monitor = FailureMonitor(store.database.directory, self.settings, self.account)
        monitor.record_outcome(error_message, now, is_failing=bool(cause))
        monitor.upload_alert_if_due(
            lambda alert: upload_digest(self.client, store, self.account, alert, now), cause, now
        )
        upload_hold_alert_if_due(self.client, store, self.settings, self.account, now)

    def _log_training_state(self, store: AccountStore, now: float) -> None:
        scorer = self.model_cache.get_scorer()
        shortfall = scorer.example_counts.describe_shortfall()
        if shortfall and shortfall != self._logged_shortfall:
            remediation = "Move spam to Junk and file the rest, or use `junkward train`."
            log.warning("%s: %s %s", self.account.name, shortfall, remediation)
        self._logged_shortfall = shortfall
        if scorer.is_ready:
            classification.log_inbox_report(store, self.loader, self.message_filter, now)
