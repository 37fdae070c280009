"""Execute committed move operations, whether they are new or were interrupted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from junkward.domain import flags
from junkward.domain.decisions import Reason
from junkward.domain.labels import LabelSource, is_explicit_spam
from junkward.domain.mailboxes import FILING_ROLES, Location, Mailbox
from junkward.domain.messages import MessageState, MoveOperation, MoveStatus, TrackedMessage
from junkward.imap import modification
from junkward.imap.errors import CommandRejectedError, MoveRejectedError
from junkward.imap.fetch import MessageFetcher
from junkward.imap.uids import batch_uids
from junkward.storage.account_store import AccountStore
from junkward.sync.copies import CopiedBatch, ReadyMove, confirm_copies
from junkward.util.retry import process_with_bisection

# After this many rejected messages, the remaining moves wait for the next cycle.
MAX_REJECTED_MOVES = 10
# Such an error concerns a mailbox, so COPY is no fallback for the MOVE that caused it.
_MAILBOX_ERROR = re.compile(r"quota|TRYCREATE|NONEXISTENT|NOPERM|permission|read.?only", re.I)


class MoveExecutor:
    def __init__(
        self, fetcher: MessageFetcher, store: AccountStore, junk_name: str, *, may_move: bool
    ) -> None:
        self._fetcher, self._client, self._store = fetcher, fetcher.client, store
        self._junk_name, self._may_move = junk_name, may_move
        self._has_unconfirmed_copies = False
        self._copied_batches: list[CopiedBatch] = []
        self._marked_ids: set[int] = set()  # on a retry, these sources' markers are its own

    def execute_moves(self, resync_account: Callable[[], object]) -> None:
        """Raise MoveRejectedError if the server rejected a move, after executing the others."""
        if not (ready_moves := self._finalize_moves()):
            return
        rejections = list(islice(self._send_moves(ready_moves), MAX_REJECTED_MOVES))
        batches, self._copied_batches = self._copied_batches, []
        is_confirmed = confirm_copies(self._fetcher, self._store, batches)
        if rejections or self._has_unconfirmed_copies or not is_confirmed:  # MOVE can fail partway
            resync_account()
        if not (self._finalize_moves() and rejections):
            return
        if self._client.has_capability("MOVE") and not _MAILBOX_ERROR.search(str(rejections[-1])):
            self._client.disable_capability("MOVE")
            self.execute_moves(resync_account)
            return
        is_over_quota = "QUOTA" in str(rejections[-1]).upper()
        remediation = "Free some space" if is_over_quota else "Run `junkward doctor`"
        raise MoveRejectedError(
            f"{rejections[-1]}. The mail stays where it is. {remediation}; the move is retried."
        )

    def _finalize_moves(self) -> list[ReadyMove]:
        """Remove confirmed copies' sources, delete finished operations, and return the unsent."""
        if not (operations := self._store.moves.get_operations()):
            return []
        message_ids = {operation.message_id for operation in operations}
        messages = {item.id: item for item in self._store.messages.find_by_ids(message_ids)}
        mailboxes = self._store.mailboxes.get_mailboxes()
        incomplete_names = {name for name, item in mailboxes.items() if not item.is_sync_complete}
        ready_moves, finished_moves, cancelled_message_ids = [], [], []
        copied_sources: defaultdict[Mailbox, list[Location]] = defaultdict(list)
        for operation in operations:
            message = messages[operation.message_id]
            locations = {location.id: location for location in message.locations}
            source = locations.get(operation.source_location_id)
            copy = locations.get(operation.copy_location_id)
            if source and copy and copy.is_live:
                if not self._may_move:
                    continue
                copied_sources[source.mailbox].append(source)
            elif source and source.is_live:
                was_sent = operation.status is MoveStatus.COPY_SENT
                if was_sent and operation.target_name in incomplete_names:
                    continue  # its copy may be among the messages that could not be fetched
                if self._may_move and _is_still_valid(operation, message, source):
                    if operation.is_to_junk:
                        operation = operation._replace(target_name=self._junk_name)
                    ready_moves.append(ReadyMove(operation, message, source))
                    continue
                if operation.is_to_junk:
                    cancelled_message_ids.append(message.id)
            elif message.state is MessageState.RETAINED and message.get_locations(*FILING_ROLES):
                cancelled_message_ids.append(message.id)  # a client's rule filed it first
            finished_moves.append(operation)
        for mailbox, sources in copied_sources.items():
            self._client.select_mailbox(mailbox, writable=True)
            modification.remove_copied_messages(self._client, (item.uid for item in sources))
        if finished_moves:
            with self._store.begin_write():
                for mailbox, sources in copied_sources.items():
                    new_flags = {source.uid: source.flags | {flags.DELETED} for source in sources}
                    self._store.mailboxes.set_flags(mailbox, new_flags)
                for message_id in cancelled_message_ids:
                    self._store.history.retract_move(message_id, Reason.MOVE_CANCELLED)
                self._store.moves.remove_operations(finished_moves)
        return ready_moves

    def _send_moves(self, moves: Sequence[ReadyMove]) -> Iterator[CommandRejectedError]:
        """Yield the error of each message that is rejected. It does not block the others."""
        groups: defaultdict[tuple[Mailbox, str], dict[int, ReadyMove]] = defaultdict(dict)
        for move in moves:
            groups[move.source.mailbox, move.operation.target_name][move.source.uid] = move
        for group in groups.values():
            for uids in batch_uids(group):
                batch = [group[uid] for uid in uids]
                failures = process_with_bisection(self._send_batch, batch, CommandRejectedError)
                yield from (error for _, error in failures)

    def _send_batch(self, moves: Sequence[ReadyMove]) -> None:
        """`moves` must share their source and target mailboxes."""
        client, first_operation = self._client, moves[0].operation
        markers = [flags.MOVED] if first_operation.is_to_junk else [flags.RETURNED, flags.NOT_JUNK]
        move_by_uid = {move.source.uid: move for move in moves}
        can_move = client.has_capability("MOVE")
        client.select_mailbox(moves[0].source.mailbox, writable=True)
        if not can_move:
            sent = (move.operation._replace(status=MoveStatus.COPY_SENT) for move in moves)
            self._store.moves.save_operations(sent)
            # Two machines that both COPY would duplicate the message, so only the first to set
            # the marker proceeds.
            unsent = [
                source.uid
                for operation, message, source in moves
                if operation.status is MoveStatus.PENDING
                and source.id not in self._marked_ids
                and not _is_repeated_command(message, source, markers[0])
            ]
            with suppress(CommandRejectedError):  # the markers only inform other machines
                for uid in modification.claim_messages(client, unsent, markers[0]):
                    del move_by_uid[uid]
        self._marked_ids.update(move.source.id for move in move_by_uid.values())
        target_name, copies = first_operation.target_name, modification.Copies()
        if move_by_uid:
            copies = modification.move_or_copy_messages(
                client, [*move_by_uid], target_name, markers
            )
        target = self._store.mailboxes.get_mailboxes().get(target_name)
        if (
            len(copies.uids) < len(moves)
            or not target
            or target.status.uidvalidity != copies.uidvalidity
        ):
            self._has_unconfirmed_copies = True
            return
        set_markers = frozenset(filter(client.supports_keyword, markers))
        self._copied_batches.append(CopiedBatch(moves, target, copies.uids, set_markers, can_move))


def _is_repeated_command(message: TrackedMessage, source: Location, marker: str) -> bool:
    """Only this machine has a command's label, so the marker is from an earlier move."""
    is_command = message.label is not None and message.label.source is LabelSource.COMMAND
    return is_command and marker in source.flags


def _is_still_valid(operation: MoveOperation, message: TrackedMessage, source: Location) -> bool:
    """Return False if the user has restored or protected the message since the decision."""
    is_protected = flags.has_protective_flag(source.flags) and not is_explicit_spam(message.label)
    is_overruled = operation.is_to_junk and (message.is_restored or is_protected)
    return operation.awaits_copy and not is_overruled
