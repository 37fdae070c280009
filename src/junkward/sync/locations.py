"""Write an observation's mailboxes and locations, and collect what changed for each message."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from junkward.domain import events
from junkward.domain.decisions import Reason
from junkward.domain.detection import (
    MessageChanges,
    SyncConditions,
)
from junkward.domain.flags import DELETED, MOVED
from junkward.domain.mailboxes import FILING_ROLES, HAM_ROLES, Location, Mailbox, Role
from junkward.domain.messages import MoveOperation, MoveStatus
from junkward.storage.account_store import AccountStore
from junkward.storage.delivery_verdicts import DeliveryVerdictLog
from junkward.sync.deliveries import CLOCK_TOLERANCE_SECONDS, InboxCursor, assess_arrivals
from junkward.sync.matching import MessageMatcher
from junkward.sync.metadata import MessageMetadata
from junkward.sync.observe import Observation
from junkward.sync.scanner import INITIAL_SCAN_LIMITS, MailboxChanges


class LocationReconciler:
    def __init__(self, store: AccountStore, observation: Observation, *, can_move: bool) -> None:
        self.changes: defaultdict[int, MessageChanges] = defaultdict(MessageChanges)
        self._store, self._observation, self._can_move = store, observation, can_move
        self._filed_new_count = 0
        self._top_authserv_ids: list[str] = []
        self._moves_by_message: defaultdict[int, list[MoveOperation]] = defaultdict(list)
        for move in store.moves.get_operations():
            self._moves_by_message[move.message_id].append(move)
        all_metadata = [
            item for changes in observation.changes for item in changes.get_all_metadata()
        ]
        self._matcher = MessageMatcher(store.messages, all_metadata)
        replaced = observation.get_replaced_mailboxes()
        self._may_have_rename = bool(replaced)
        self._has_unobserved_junk = self._count_unobserved_messages(Role.JUNK) > 0 or any(
            mailbox.role is Role.JUNK for mailbox in replaced
        )

    @cached_property
    def _delivery_verdicts(self) -> set[str]:
        return DeliveryVerdictLog(self._store.database.directory).read_fingerprints()

    def update_locations(self) -> None:
        for mailbox in self._observation.removed_mailboxes:
            self._record_removals(mailbox, self._store.mailboxes.get_uids(mailbox))
            self._store.mailboxes.remove_mailbox(mailbox)
        for changes in self._observation.changes:
            self._apply_mailbox_changes(changes)
        if self._top_authserv_ids:
            self._store.authserv_ids.record_ids(self._top_authserv_ids)

    def get_conditions(self, *, is_initial_sync: bool) -> SyncConditions:
        previous_mailboxes = filter(None, (item.previous for item in self._observation.changes))
        junk_scans = [item.scanned_at for item in previous_mailboxes if item.role is Role.JUNK]
        return SyncConditions(
            self._observation.observed_at,
            is_initial_sync,
            self._count_unobserved_messages(Role.INBOX) > self._filed_new_count,
            self._has_unobserved_junk,
            min(junk_scans, default=0),
            has_trash=self._observation.roles.has_role(Role.TRASH),
        )

    def _count_unobserved_messages(self, role: Role) -> int:
        return sum(
            max(changes.unobserved_count, 0)
            for changes in self._observation.changes
            if changes.mailbox.role is role
        )

    def _record_removals(self, mailbox: Mailbox, uids: Collection[int]) -> None:
        for message_id in self._store.mailboxes.get_message_ids(mailbox, uids):
            self.changes[message_id].has_lost_location = True
        self._store.mailboxes.remove_locations(mailbox, uids)

    def _apply_mailbox_changes(self, changes: MailboxChanges) -> None:
        repository, previous = self._store.mailboxes, changes.previous
        mailbox, keep_reasons = self._assess_arrivals(changes)
        mailbox = repository.save_mailbox(mailbox)
        stale_locations = self._prepare_new_uidvalidity(changes)
        if changes.removed_uids:
            self._record_removals(mailbox, changes.removed_uids)
        if changes.changed_flags:
            repository.set_flags(mailbox, changes.changed_flags)
            for message_id in repository.get_message_ids(mailbox, changes.changed_flags):
                self.changes.setdefault(message_id, MessageChanges())
        if mailbox.role is Role.JUNK and previous and previous.role is not Role.JUNK:
            for message in self._store.messages.find_in_mailboxes([mailbox]):
                self.changes[message.id].has_mailbox_become_junk = True
        for metadata in changes.get_all_metadata():
            known_id, is_duplicate = self._matcher.find_match(metadata, mailbox.role)
            message_id = known_id or self._matcher.add_message(metadata)
            location = Location(0, mailbox, metadata.uid, metadata.flags, metadata.size)
            if stale_locations.get(message_id):
                stale = stale_locations[message_id].pop()
                location = location._replace(
                    id=stale.id, restore_candidate_at=stale.restore_candidate_at
                )
                repository.add_location(message_id, location)
                continue
            location_id = repository.add_location(message_id, location)
            if known_id is None:
                keep_reason = Reason.DUPLICATE if is_duplicate else keep_reasons.get(metadata.uid)
                self._record_first_observation(message_id, metadata, changes, keep_reason)
            elif self._resolve_own_move(message_id, location._replace(id=location_id)):
                continue
            self._record_new_location(message_id, location_id, metadata, changes)

    def _record_first_observation(
        self,
        message_id: int,
        metadata: MessageMetadata,
        scan: MailboxChanges,
        keep_reason: Reason | None,
    ) -> None:
        changes, role = self.changes[message_id], scan.mailbox.role
        changes.is_backfilled = metadata.uid in scan.backfilled
        if scan.previous and not changes.is_backfilled:
            if role is Role.INBOX:
                is_old = keep_reason is Reason.OLD_MESSAGE
                changes.is_newly_delivered = keep_reason is None
                changes.keep_reason = keep_reason or changes.keep_reason
            else:
                cutoff = scan.previous.scanned_at - CLOCK_TOLERANCE_SECONDS
                is_old = metadata.identity.received_at < cutoff
                changes.is_newly_delivered = role is Role.JUNK and not is_old
            max_tracked_count = max(len(scan.removed_uids), INITIAL_SCAN_LIMITS.get(role, 0))
            was_fully_tracked = scan.previous.status.message_count <= max_tracked_count
            changes.is_backfilled = is_old and scan.has_new_uidvalidity and not was_fully_tracked
        if role is Role.JUNK or MOVED in metadata.flags:
            changes.was_junked_at_delivery = (
                metadata.has_own_junk_verdict
                or metadata.identity.fingerprint in self._delivery_verdicts
            )
        if metadata.received_header_hashes and not metadata.is_self_authored:
            self._top_authserv_ids.append(metadata.top_authserv_id)
        if role in (*FILING_ROLES, Role.TRASH):
            self._filed_new_count += 1

    def _record_new_location(
        self, message_id: int, location_id: int, metadata: MessageMetadata, scan: MailboxChanges
    ) -> None:
        changes, moves = self.changes[message_id], self._moves_by_message.get(message_id, ())
        changes.is_self_authored |= metadata.is_self_authored
        changes.is_training_forward |= metadata.is_training_forward
        changes.had_pending_junk_move = any(move.is_to_junk for move in moves)
        # A mailbox that appears as another disappears is that one renamed: no message moved.
        if scan.previous is None and self._may_have_rename:
            changes.is_backfilled = True
        else:
            changes.new_location_ids.add(location_id)
        is_watched = scan.mailbox.role is Role.INBOX and scan.previous is not None
        is_backfilled = changes.is_backfilled or metadata.uid in scan.backfilled
        changes.has_entered_inbox |= is_watched and not is_backfilled
        if metadata.correspondence_hashes:
            self._store.correspondence.add_hashes(metadata.correspondence_hashes, message_id)

    def _prepare_new_uidvalidity(self, changes: MailboxChanges) -> dict[int, list[Location]]:
        """Return by message id the locations that get new UIDs. They keep their ids and moves."""
        if not changes.has_new_uidvalidity:
            return {}
        # If a move may have succeeded and been reversed unobserved, it must not be repeated.
        if self._has_unobserved_junk:
            self._store.moves.save_operations(
                move._replace(status=MoveStatus.CANCELLED)
                for moves in self._moves_by_message.values()
                for move in moves
                if move.is_to_junk and move.awaits_copy
            )
        return {
            message.id: [
                item for item in message.locations if item.mailbox.id == changes.mailbox.id
            ]
            for message in self._store.messages.find_in_mailboxes([changes.mailbox])
        }

    def _assess_arrivals(self, changes: MailboxChanges) -> tuple[Mailbox, Mapping[int, Reason]]:
        """Return the mailbox with its updated cursor, and by UID why a message may not move."""
        mailbox, previous, now = changes.mailbox, changes.previous, self._observation.observed_at
        if mailbox.role is not Role.INBOX:
            return mailbox, {}
        if changes.has_new_uidvalidity:
            mailbox = mailbox._replace(filtered_below_uid=0)
        has_unobserved_junk = self._has_unobserved_junk or mailbox.has_unobserved_junk
        has_deferred_arrivals = changes.deferred_count > 0
        mailbox = mailbox._replace(
            has_unobserved_junk=has_unobserved_junk and has_deferred_arrivals
        )
        cursor = InboxCursor(
            previous.scanned_at if previous else now,
            mailbox.newest_received_at,
            has_unobserved_junk,
            changes.has_new_uidvalidity,
            mailbox.filtered_below_uid,
        )
        keep_reasons, newest_received_at = assess_arrivals(changes.new_messages, cursor, now)
        # After a failed fetch the cursor stays, or the retried message would seem out of order.
        if mailbox.is_sync_complete:
            mailbox = mailbox._replace(newest_received_at=newest_received_at)
        return mailbox, keep_reasons

    def _resolve_own_move(self, message_id: int, location: Location) -> bool:
        """Update the move that explains `location`. Return True if it is junkward's own copy."""
        moves, mailbox = self._moves_by_message.get(message_id, []), location.mailbox
        for index, move in enumerate(moves):
            is_copy = not self._can_move or move.status is MoveStatus.COPY_SENT
            is_same_content = not is_copy or location.size == move.size
            if not move.awaits_copy or DELETED in location.flags or not is_same_content:
                continue
            if mailbox.name == move.target_name or (move.is_to_junk and mailbox.role is Role.JUNK):
                status = MoveStatus.COPIED
            elif is_copy and move.is_to_junk and mailbox.role in HAM_ROLES:
                status = MoveStatus.SUPERSEDED
            else:
                continue
            moves[index] = move._replace(status=status, copy_location_id=location.id)
            self._store.moves.save_operations([moves[index]])
            if status is MoveStatus.COPIED:
                messages = self._store.messages.find_by_ids([message_id])
                event = events.MoveCompleted(move.is_to_junk)
                self._store.commit_event(messages, event, self._observation.observed_at)
            return status is MoveStatus.COPIED
        return False
