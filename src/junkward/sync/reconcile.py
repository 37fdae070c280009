"""Commit an observation: update the locations, then apply the events that they imply."""

import logging

from junkward.domain import events
from junkward.domain.detection import (
    MessageChanges,
    SyncConditions,
    detect_events,
    may_change_label,
)
from junkward.domain.labels import is_implicit_ham
from junkward.domain.mailboxes import FILING_ROLES, HAM_ROLES, Role
from junkward.domain.messages import JUNK_STATES, JobKind
from junkward.storage.account_store import AccountStore, MessageEvents
from junkward.sync.locations import LocationReconciler
from junkward.sync.observe import Observation

log = logging.getLogger(__name__)


def reconcile_changes(store: AccountStore, observation: Observation, *, can_move: bool) -> bool:
    """Commit `observation` in one transaction. After a crash, the next scan observes it again.

    Return True if only half of a move out of Junk was observed, so that a rescan may complete it.
    """
    now, name = observation.observed_at, store.account_name
    with store.begin_write():
        is_initial_sync = not store.account.get_state().initial_sync_at
        _remove_labels_of_excluded_mailboxes(store, observation)
        reconciler = LocationReconciler(store, observation, can_move=can_move)
        reconciler.update_locations()
        conditions = reconciler.get_conditions(is_initial_sync=is_initial_sync)
        message_events, has_restore_candidates = _detect_all_events(
            store, reconciler.changes, conditions
        )
        store.commit_events(message_events, now)
        if is_initial_sync:
            store.account.record_initial_sync(now)
            log.info("%s: initial sync. Training on its mailboxes; none of that mail moves.", name)
    return has_restore_candidates or any(
        message.state in JUNK_STATES and events.Removed() in sequence
        for message, sequence in message_events
    )


def _remove_labels_of_excluded_mailboxes(store: AccountStore, observation: Observation) -> None:
    """A setting or a new release has made these mailboxes Trash or ignored."""
    roles = observation.roles
    excluded = {
        mailbox.id: mailbox
        for mailbox in store.mailboxes.get_mailboxes().values()
        if mailbox.role in FILING_ROLES
        and (mailbox.name in roles.ignored_names or roles.by_name.get(mailbox.name) is Role.TRASH)
    }
    messages = [
        message
        for message in (store.messages.find_in_mailboxes(excluded.values()) if excluded else ())
        if is_implicit_ham(message.label)
        and all(location.mailbox.id in excluded for location in message.get_locations(*HAM_ROLES))
    ]
    event = events.DeletionConfirmed(has_ham_copy=False)
    store.commit_event(messages, event, observation.observed_at)


def _detect_all_events(
    store: AccountStore, changes_by_id: dict[int, MessageChanges], conditions: SyncConditions
) -> tuple[list[MessageEvents], bool]:
    """Return each message's events, and whether any message has a restore candidate."""
    message_events: list[MessageEvents] = []
    has_restore_candidates = False
    messages = store.messages.find_by_ids(changes_by_id)
    in_junk = [message for message in messages if message.state in JUNK_STATES]
    target_ids = {
        item.mailbox.id for message in in_junk for item in message.get_locations(Role.USER)
    }
    arriving_ids = [message.id for message in in_junk if changes_by_id[message.id].new_location_ids]
    ham_mailbox_ids = store.mailboxes.find_ham_mailboxes(target_ids, arriving_ids)
    conditions = conditions._replace(ham_mailbox_ids=ham_mailbox_ids)
    for message_id in store.label_changes.find_former_ham(arriving_ids):
        changes_by_id[message_id].was_recently_ham = True
    for message in messages:
        changes = changes_by_id[message.id]
        if not conditions.is_initial_sync and may_change_label(message, changes):
            changes.example_label = store.examples.get_label(message.identity.fingerprint)
            changes.has_training_job = store.messages.has_job(JobKind.TRAIN, message.id)
        detected, candidate_ids = detect_events(message, changes, conditions)
        if candidate_ids != {item.id for item in message.locations if item.restore_candidate_at}:
            store.mailboxes.set_restore_candidates(message.id, candidate_ids, conditions.now)
        has_restore_candidates |= bool(candidate_ids)
        message_events.append((message, detected))
    return message_events, has_restore_candidates
