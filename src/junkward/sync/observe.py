"""Scan the server for changes since the last sync. Nothing is written."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from junkward.config.settings import Account
from junkward.domain.mailboxes import INBOX, Mailbox, MailboxStatus, Role
from junkward.imap import snapshots
from junkward.imap.errors import (
    CommandRejectedError,
    ConnectionLostError,
    ServerError,
    TransientServerError,
)
from junkward.imap.roles import MailboxRoles
from junkward.storage.account_store import AccountStore
from junkward.sync.loader import MessageLoader
from junkward.sync.metadata import MetadataParser
from junkward.sync.scanner import (
    INITIAL_SCAN_LIMITS,
    MailboxChanges,
    MailboxScanner,
)
from junkward.util.text import sanitize_text

log = logging.getLogger(__name__)

# The mailboxes that can affect the decision on a new message.
QUICK_SCAN_ROLES = (Role.INBOX, Role.JUNK, Role.SENT)
INITIAL_SCAN_LIMIT_FOR_OTHER_ROLES = 3000  # shared between those mailboxes
_UNKNOWN_UID = 0


@dataclass
class Observation:
    changes: list[MailboxChanges]
    removed_mailboxes: list[Mailbox]
    inbox_status: MailboxStatus
    observed_at: float
    roles: MailboxRoles
    error_messages: list[str]  # about watched mailboxes

    @property
    def needs_another_scan(self) -> bool:
        """True if new mail remains, and this scan has made progress on it."""
        return any(changes.deferred_count and changes.new_messages for changes in self.changes)

    def get_replaced_mailboxes(self) -> list[Mailbox]:
        rebuilt = (changes.mailbox for changes in self.changes if changes.has_new_uidvalidity)
        return [*self.removed_mailboxes, *rebuilt]


class AccountObserver:
    """One scan. Each step is one pipeline for all mailboxes."""

    def __init__(
        self, loader: MessageLoader, store: AccountStore, account: Account, roles: MailboxRoles
    ) -> None:
        self._loader, self._client = loader, loader.fetcher.client
        self._store, self._account, self._roles = store, account, roles
        self._known = store.mailboxes.get_mailboxes()
        self._scanners: dict[str, MailboxScanner] = {}
        self._error_messages: list[str] = []
        self._pending_move_uids: defaultdict[str, set[int]] = defaultdict(set)
        for message in store.messages.find_messages_with_pending_moves():
            for location in message.locations:
                self._pending_move_uids[location.mailbox.name].add(location.uid)

    def observe_account(
        self,
        now: float,
        *,
        is_quick: bool = False,
        scan_whole_inbox: bool = False,
        will_classify: bool = False,
    ) -> Observation:
        self._create_scanners(now, is_quick=is_quick, will_classify=will_classify)
        # A quick scan follows a notification, so the Inbox is read before its status is known.
        inbox_query = (
            self._scanners[INBOX].plan_snapshot(None, 0)
            if is_quick
            else snapshots.SnapshotQuery(INBOX)
        )
        names = [name for name in self._scanners if name != INBOX]
        with self._record_preview_failure([inbox_query]):
            inbox, statuses = snapshots.read_inbox_and_statuses(self._client, inbox_query, names)
        statuses[INBOX] = inbox.get_status()
        for name in names:
            if name not in statuses:
                with self._skip_mailbox_on_error(name):
                    statuses[name] = snapshots.read_status(self._client, name)
        self._scan_mailboxes(statuses, {INBOX: inbox} if is_quick else {}, scan_whole_inbox)
        self._execute_fetches()
        for name, scanner in self._scanners.items():
            scanner.finish_scan()
            mailbox = scanner.changes.mailbox
            if mailbox.role is Role.INBOX and not mailbox.is_sync_complete:
                self._error_messages.append(describe_unreadable_mail(name))
        return Observation(
            [scanner.changes for scanner in self._scanners.values()],
            [mailbox for name, mailbox in self._known.items() if name not in self._roles.by_name],
            statuses[INBOX],
            now,
            self._roles,
            self._error_messages,
        )

    def _create_scanners(self, now: float, *, is_quick: bool, will_classify: bool) -> None:
        is_initial_sync = not self._store.account.get_state().initial_sync_at
        authserv_id = self._loader.get_authserv_id()
        for name, role in self._roles.by_name.items():
            is_scanned = not is_quick or role in QUICK_SCAN_ROLES or name in self._pending_move_uids
            if is_initial_sync if role is Role.ALL else is_scanned:
                previous = self._known.get(name)
                mailbox = previous or Mailbox(0, name, role, all_flags_fetched_at=now)
                self._scanners[name] = MailboxScanner(
                    self._loader.fetcher,
                    self._store.mailboxes,
                    MetadataParser(self._account, role, authserv_id),
                    MailboxChanges(previous, mailbox._replace(role=role, scanned_at=now)),
                    self._pending_move_uids[name],
                    self._loader if will_classify else None,
                )

    def _scan_mailboxes(
        self,
        statuses: dict[str, MailboxStatus],
        snapshot_by_name: dict[str, snapshots.Snapshot],
        scan_whole_inbox: bool,
    ) -> None:
        roles = self._roles.by_name
        new_sizes = [
            status.message_count
            for name, status in statuses.items()
            if name not in self._known and roles[name] not in INITIAL_SCAN_LIMITS
        ]
        quota = compute_mailbox_quota(new_sizes, INITIAL_SCAN_LIMIT_FOR_OTHER_ROLES)
        limits = {
            name: INITIAL_SCAN_LIMITS.get(roles[name], quota)
            for name, scanner in self._scanners.items()
            if scanner.is_scan_due(statuses[name])
            or (scan_whole_inbox and roles[name] is Role.INBOX)
        }
        queries = [
            self._scanners[name].plan_snapshot(statuses[name], limit)
            for name, limit in limits.items()
            if name not in snapshot_by_name
        ]
        with self._record_preview_failure(queries):
            results = snapshots.read_snapshots(self._client, queries)
        snapshot_by_name |= zip((query.name for query in queries), results, strict=True)
        move_count = sum(map(len, self._pending_move_uids.values()))
        for name, limit in limits.items():
            scanner, snapshot = self._scanners[name], snapshot_by_name[name]
            with self._skip_mailbox_on_error(name):
                scanner.scan_snapshot(snapshot, statuses[name], limit, move_count)
                if scan_whole_inbox and roles[name] is Role.INBOX:
                    scanner.scan_all_messages(snapshot)

    def _execute_fetches(self) -> None:
        def handle_error(mailbox: Mailbox, error: ServerError) -> None:
            with self._skip_mailbox_on_error(mailbox.name):
                raise error

        while fetches := [item for s in self._scanners.values() for item in s.take_fetches()]:
            requests = [request for request, _ in fetches]
            results = self._loader.fetcher.fetch_requests(requests, handle_error)
            for (_, handle_result), result in zip(fetches, results, strict=True):
                handle_result(result)

    @contextmanager
    def _record_preview_failure(self, queries: list[snapshots.SnapshotQuery]) -> Iterator[None]:
        """A server may drop the connection at one message. The next scan then isolates it."""
        try:
            yield
        except TransientServerError:
            for query in queries:
                if query.preview_count:
                    self._loader.fetcher.failures.record_failure(query.name, [_UNKNOWN_UID])
            raise

    @contextmanager
    def _skip_mailbox_on_error(self, name: str) -> Iterator[None]:
        try:
            yield
        except (CommandRejectedError, TransientServerError) as error:
            affects_connection = isinstance(error, TransientServerError) and (
                isinstance(error, ConnectionLostError) or error.retry_after_seconds > 0
            )
            if affects_connection or name in (INBOX, self._roles.junk_name):
                raise
            if self._scanners.pop(name, None):
                log.warning("%s: %s", self._account.name, error)
                if self._roles.by_name[name] is Role.INBOX:
                    self._error_messages.append(f"{error}. The other mailboxes are still filtered.")


def describe_unreadable_mail(mailbox_name: str) -> str:
    return (
        f"Some new mail in {sanitize_text(mailbox_name)} cannot be read, so it is not filtered. "
        "It is retried; the log has the cause. If this lasts, move that mail to another mailbox."
    )


def compute_mailbox_quota(sizes: list[int], total: int) -> int:
    """Divide `total` evenly. What the small mailboxes do not use goes to the large ones."""
    for index, size in enumerate(sorted(sizes)):
        if size > (quota := total // (len(sizes) - index)):
            return max(1, quota)
        total -= size
    return max(sizes, default=1) + 100  # with room for mail that arrives during the scan
