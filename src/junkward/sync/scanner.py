"""Find the changes in one mailbox. It plans its reads, so that all mailboxes share round trips."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from junkward.domain.flags import Flags
from junkward.domain.mailboxes import Mailbox, MailboxStatus, Role
from junkward.imap import fetch
from junkward.imap.fetch import FetchRequest, FetchResult, MessageFetcher, MessageSummary
from junkward.imap.responses import parse_flags
from junkward.imap.snapshots import Snapshot, SnapshotQuery
from junkward.mail.fingerprint import FINGERPRINT_BODY_BYTES, requires_body
from junkward.mail.mime import MAX_HEADER_BYTES, Message
from junkward.storage.mailboxes import MailboxRepository
from junkward.sync.deliveries import MAX_DELIVERY_DELAY_SECONDS
from junkward.sync.loader import MessageLoader
from junkward.sync.metadata import MessageMetadata, MetadataParser
from junkward.util.durations import DAY, HOUR

# The number of newest messages that the first scan of a mailbox fetches.
INITIAL_SCAN_LIMITS = {Role.INBOX: 3000, Role.JUNK: 2000, Role.SENT: 2000, Role.TRASH: 100}
MAX_TRACKED_PER_MAILBOX = 10_000
MAX_INBOX_BACKLOG = 100_000
# These bound the memory, and what a disconnection loses. A larger backlog takes several scans.
MAX_ARRIVALS_PER_SCAN, MAX_BODY_BYTES_PER_SCAN = 8000, 64 << 20
# Without CONDSTORE, each scan fetches the flags of this many, and those of all once per interval.
RECENT_FLAGS_COUNT, ALL_FLAGS_INTERVAL_SECONDS = 300, DAY
USER_FLAGS_INTERVAL_SECONDS = HOUR

_PREFIX_BYTES, _FLAGS_BYTES = MAX_HEADER_BYTES // 2 + FINGERPRINT_BODY_BYTES, 100

PlannedFetch = tuple[FetchRequest, Callable[[FetchResult], None]]


@dataclass
class MailboxChanges:
    previous: Mailbox | None  # None if the mailbox is new
    mailbox: Mailbox
    new_messages: list[MessageMetadata] = field(default_factory=list)
    backfilled: dict[int, MessageMetadata] = field(default_factory=dict)  # below the tracked UIDs
    removed_uids: set[int] = field(default_factory=set)
    changed_flags: dict[int, Flags] = field(default_factory=dict)
    unobserved_count: int = 0  # untracked messages that left since the previous scan
    deferred_count: int = 0  # new messages that the next scan fetches

    @property
    def has_new_uidvalidity(self) -> bool:
        previous = self.previous or self.mailbox
        return previous.status.uidvalidity != self.mailbox.status.uidvalidity

    def get_all_metadata(self) -> list[MessageMetadata]:
        return [*self.new_messages, *self.backfilled.values()]


class MailboxScanner:
    """Fills in `changes`. Call the public methods in the order of their definitions."""

    def __init__(
        self,
        fetcher: MessageFetcher,
        repository: MailboxRepository,
        parser: MetadataParser,
        changes: MailboxChanges,
        pending_move_uids: set[int],
        loader: MessageLoader | None,
    ) -> None:
        """With `loader`, new deliveries are fetched whole and given to it."""
        self.changes, self._fetcher, self._repository = changes, fetcher, repository
        self._parser, self._pending_move_uids = parser, pending_move_uids
        # After a failure, the headers are fetched and committed first: a body may be the cause.
        self._loader = None if fetcher.failures.get_counts(changes.mailbox.name) else loader
        self._is_inbox = changes.mailbox.role is Role.INBOX
        self._unread_flags: dict[int, Flags] = {}
        self._new_uids: set[int] = set()
        self._body_bytes = 0
        self._fetches: list[PlannedFetch] = []

    def is_scan_due(self, status: MailboxStatus) -> bool:
        self._unread_flags = self._select_unread_flags_to_refresh(status)
        if not (previous := self.changes.previous) or self._pending_move_uids or self._unread_flags:
            return True
        has_same_uids = previous.status._replace(modseq=0) == status._replace(modseq=0)
        has_same_flags = not self._is_inbox or 0 < status.modseq == previous.status.modseq
        return not (previous.is_sync_complete and has_same_uids and has_same_flags)

    def plan_snapshot(self, status: MailboxStatus | None, initial_limit: int) -> SnapshotQuery:
        """Without `status`, plan for new mail."""
        name, previous = self.changes.mailbox.name, self.changes.previous
        if status and not status.message_count:
            return SnapshotQuery(name)
        if previous is None:
            start = max(1, status.message_count - initial_limit + 1) if status else 0
            return SnapshotQuery(name, first_sequence_number=start)
        old, min_uid = previous.status, self._repository.get_min_uid(previous)
        has_only_arrivals = status is None or (
            previous.is_sync_complete
            and status.message_count - old.message_count == status.uidnext - old.uidnext
        )
        query = SnapshotQuery(name, old.uidnext if has_only_arrivals else min(min_uid, old.uidnext))
        if not self._is_inbox:
            return query
        if self._loader and (status is None or status.uidnext > old.uidnext):
            query = query._replace(
                first_preview_uid=old.uidnext, preview_count=MAX_ARRIVALS_PER_SCAN
            )
        has_modseq = old.modseq and self._fetcher.client.has_capability("CONDSTORE")
        return query._replace(changed_since=(old.modseq, min_uid)) if has_modseq else query

    def scan_snapshot(
        self,
        snapshot: Snapshot,
        listed: MailboxStatus,
        initial_limit: int,
        move_count: int,
    ) -> None:
        """Each of the account's `move_count` pending moves may have a copy in this mailbox."""
        changes, previous, status = self.changes, self.changes.previous, snapshot.get_status(listed)
        changes.mailbox = changes.mailbox._replace(status=status, is_sync_complete=True)
        if previous is None or changes.has_new_uidvalidity:
            changes.removed_uids = self._repository.get_uids(changes.mailbox)
            if previous:
                growth = min(
                    status.message_count - previous.status.message_count, MAX_INBOX_BACKLOG
                )
                initial_limit = len(changes.removed_uids) + INITIAL_SCAN_LIMITS[Role.INBOX]
                initial_limit += max(growth, 0) if self._is_inbox else 0
            self._new_uids = set(snapshot.find_newest_uids(1, initial_limit))
            self._plan_summaries(self._new_uids, {})
            return
        first_new_uid = previous.status.uidnext
        limit = MAX_INBOX_BACKLOG if self._is_inbox else MAX_TRACKED_PER_MAILBOX + move_count
        new_uids = snapshot.find_newest_uids(first_new_uid, limit)
        own_copy_uids = self._repository.get_uids(previous, first_new_uid)
        changes.unobserved_count = (
            status.uidnext - first_new_uid - len(own_copy_uids.union(new_uids))
        )
        changes.removed_uids = own_copy_uids.difference(new_uids)
        expected_count = previous.status.message_count + len(new_uids)
        may_have_removals = not previous.is_sync_complete or status.message_count != expected_count
        if may_have_removals and (tracked := self._repository.get_uids(previous)):
            changes.removed_uids = tracked.difference(
                snapshot.find_uids(min(tracked), max(tracked))
            )
        if self._is_inbox and previous.is_sync_complete:
            removed_count = expected_count - status.message_count
            changes.unobserved_count += max(removed_count - len(changes.removed_uids), 0)
        stored_flags = self._repository.get_flags(previous, self._pending_move_uids)
        if self._is_inbox:
            stored_flags |= self._select_flags_to_refresh(snapshot, previous)
        self._plan_arrivals(snapshot, previous, new_uids, own_copy_uids)
        self._plan_flags(stored_flags | self._unread_flags)

    def scan_all_messages(self, snapshot: Snapshot) -> None:
        """Also fetch all flags, and the metadata of the messages below the tracked UID range."""
        changes, known_uids = self.changes, set(self._new_uids)
        if not changes.has_new_uidvalidity:
            stored_flags = self._repository.get_newest_flags(changes.mailbox)
            known_uids |= stored_flags.keys()
            self._plan_flags(stored_flags)
        uids = set(snapshot.find_newest_uids(1, MAX_INBOX_BACKLOG)) - known_uids
        # A later UID is a new delivery, which the next scan must find.
        self._plan_summaries((uid for uid in uids if uid < changes.mailbox.status.uidnext), {})

    def take_fetches(self) -> list[PlannedFetch]:
        """The handler of one fetch may plan another."""
        fetches, self._fetches = self._fetches, []
        return fetches

    def finish_scan(self) -> None:
        changes = self.changes
        changes.new_messages.sort(key=lambda item: item.uid)
        if not (missing_uids := self._new_uids.difference(m.uid for m in changes.new_messages)):
            return
        mailbox = changes.mailbox._replace(is_sync_complete=False)
        if changes.previous and not changes.has_new_uidvalidity:
            # Rewind the cursor to the first failure, so that the next scan retries it.
            mailbox = mailbox._replace(
                status=mailbox.status._replace(uidnext=min(missing_uids)),
                scanned_at=max(changes.previous.scanned_at, mailbox.scanned_at - DAY),
            )
        changes.mailbox = mailbox

    def _plan_arrivals(
        self, snapshot: Snapshot, previous: Mailbox, new_uids: list[int], tracked_uids: set[int]
    ) -> None:
        uids, body_sizes = [uid for uid in new_uids if uid not in tracked_uids], {}
        if self._is_inbox and len(uids) > MAX_ARRIVALS_PER_SCAN:
            uids, first_deferred_uid = uids[:MAX_ARRIVALS_PER_SCAN], uids[MAX_ARRIVALS_PER_SCAN]
            self._defer_arrivals(previous, [uid for uid in new_uids if uid >= first_deferred_uid])
        elif self._loader:
            body_sizes = self._select_bodies(snapshot, previous, uids)
        self._new_uids = set(uids)
        self._plan_summaries(uids, body_sizes)

    def _select_bodies(
        self, snapshot: Snapshot, previous: Mailbox, uids: list[int]
    ) -> dict[int, int]:
        """Return the size of each message to fetch whole. Older mail is an import."""
        scanned_at = min(previous.scanned_at, self.changes.mailbox.scanned_at)
        sizes, total_bytes = {}, 0
        for uid in filter(snapshot.previews.__contains__, uids):
            size, received_at = snapshot.previews[uid]
            is_recent = received_at >= scanned_at - MAX_DELIVERY_DELAY_SECONDS
            if is_recent and size <= fetch.MAX_WHOLE_MESSAGE_BYTES:
                if (total_bytes := total_bytes + size) > MAX_BODY_BYTES_PER_SCAN:
                    break
                sizes[uid] = size
        return sizes

    def _defer_arrivals(self, previous: Mailbox, uids: list[int]) -> None:
        """Set the cursor as if `uids` had not arrived yet."""
        mailbox, self.changes.deferred_count = self.changes.mailbox, len(uids)
        message_count = mailbox.status.message_count - len(uids)
        status = mailbox.status._replace(uidnext=uids[0], message_count=message_count)
        self.changes.mailbox = mailbox._replace(status=status, scanned_at=previous.scanned_at)

    def _plan_summaries(self, uids: Iterable[int], body_sizes: dict[int, int]) -> None:
        self._body_bytes += sum(body_sizes.values())
        requests = self._fetcher.plan_summaries(self.changes.mailbox, uids, body_sizes)
        self._fetches += ((request, self._receive_summaries) for request in requests)

    def _receive_summaries(self, result: FetchResult) -> None:
        incomplete: dict[int, MessageSummary] = {}
        items = dict(result.parse_items())
        bodies = {uid: raw for uid, data in items.items() if (raw := fetch.get_prefix(data))}
        if self._loader and bodies:
            self._loader.cache_messages(result.request.mailbox, bodies, self._body_bytes)
        for uid, data in items.items():
            if not (summary := fetch.parse_summary(uid, data)):
                continue
            if requires_body(message := Message(summary.header)):
                incomplete[uid] = summary
            else:
                self._add_metadata(summary, message)
        sizes = {uid: min(summary.size, _PREFIX_BYTES) for uid, summary in incomplete.items()}
        item, handler = (
            fetch.format_prefix_item(_PREFIX_BYTES),
            partial(self._receive_prefixes, incomplete),
        )
        requests = self._fetcher.plan_fetch(self.changes.mailbox, sizes, [item])
        self._fetches += ((request, handler) for request in requests)

    def _receive_prefixes(self, summaries: dict[int, MessageSummary], result: FetchResult) -> None:
        for uid, data in result.parse_items():
            if (raw := fetch.get_prefix(data, _PREFIX_BYTES)) is not None:
                self._add_metadata(summaries[uid], Message(raw))

    def _add_metadata(self, summary: MessageSummary, message: Message) -> None:
        metadata = self._parser.parse_metadata(summary, message)
        if summary.uid in self._new_uids:
            self.changes.new_messages.append(metadata)
        else:
            self.changes.backfilled[summary.uid] = metadata

    def _plan_flags(self, stored_flags: dict[int, Flags]) -> None:
        def receive_flags(result: FetchResult) -> None:
            for uid, data in result.parse_items():
                if b"FLAGS" in data and (flags := parse_flags(data[b"FLAGS"])) != stored_flags[uid]:
                    self.changes.changed_flags[uid] = flags

        sizes = dict.fromkeys(stored_flags.keys() - self.changes.removed_uids, _FLAGS_BYTES)
        requests = self._fetcher.plan_fetch(self.changes.mailbox, sizes, ["FLAGS"])
        self._fetches += ((request, receive_flags) for request in requests)

    def _select_flags_to_refresh(self, snapshot: Snapshot, previous: Mailbox) -> dict[int, Flags]:
        mailbox = self.changes.mailbox
        if previous.status.modseq and mailbox.status.modseq:
            if mailbox.status.modseq == previous.status.modseq:
                return {}
            min_uid = self._repository.get_min_uid(previous)
            if (uids := snapshot.find_changed_uids(previous.status.modseq, min_uid)) is not None:
                return self._repository.get_flags(previous, uids)
        if abs(mailbox.scanned_at - previous.all_flags_fetched_at) <= ALL_FLAGS_INTERVAL_SECONDS:
            return self._repository.get_newest_flags(previous, RECENT_FLAGS_COUNT)
        self.changes.mailbox = mailbox._replace(all_flags_fetched_at=mailbox.scanned_at)
        return self._repository.get_newest_flags(previous)

    def _select_unread_flags_to_refresh(self, status: MailboxStatus) -> dict[int, Flags]:
        """Mail that a server rule delivered to a user mailbox is labeled once it is read."""
        changes, previous = self.changes, self.changes.previous
        if previous is None or changes.mailbox.role is not Role.USER:
            return {}
        now = changes.mailbox.scanned_at
        if status.modseq:
            if status.modseq == previous.status.modseq:
                return {}
        elif abs(now - previous.all_flags_fetched_at) <= USER_FLAGS_INTERVAL_SECONDS:
            return {}
        changes.mailbox = changes.mailbox._replace(all_flags_fetched_at=now)
        return self._repository.get_unread_flags(previous)
