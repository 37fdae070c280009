"""One account's repositories, and the only code that commits a message's transitions."""

from collections.abc import Iterable, Sequence

from junkward.config.settings import Account
from junkward.domain import effects
from junkward.domain.events import Event
from junkward.domain.labels import is_implicit_ham
from junkward.domain.mailboxes import HAM_ROLES, Location, Role
from junkward.domain.messages import MoveOperation, MoveStatus, TrackedMessage
from junkward.domain.transitions import apply_events
from junkward.storage.accounts import AccountRepository, CorrespondenceRepository
from junkward.storage.authserv_ids import AuthservRepository
from junkward.storage.database import Database
from junkward.storage.examples import ExampleRepository
from junkward.storage.history import HistoryRepository
from junkward.storage.label_changes import LabelChangeRepository
from junkward.storage.mailboxes import MailboxRepository
from junkward.storage.messages import MessageRepository
from junkward.storage.moves import MoveRepository

MessageEvents = tuple[TrackedMessage, Sequence[Event]]


class AccountStore:
    """Create it while holding the account lock: `forget --all` deletes the account's row."""

    def __init__(self, database: Database, account: Account) -> None:
        self.begin_write = database.begin_write
        self.account_name = account.name
        self.account = AccountRepository(database, account)
        self.account_id = self.account.get_or_create_id()
        self.authserv_ids = AuthservRepository(database, self.account_id)
        self.correspondence = CorrespondenceRepository(database, self.account_id)
        self.examples = ExampleRepository(database, account.model_name)
        self.history = HistoryRepository(database)
        self.label_changes = LabelChangeRepository(database, self.account_id)
        self.mailboxes = MailboxRepository(database, self.account_id)
        self.messages = MessageRepository(database, self.account_id)
        self.moves = MoveRepository(database, self.account_id)
        self.database = database

    def commit_events(
        self, message_events: Iterable[MessageEvents], now: float
    ) -> list[TrackedMessage]:
        """Apply each message's events, and write the states and effects in one transaction."""
        transitions = [
            (message, apply_events(message, events, now)) for message, events in message_events
        ]
        changed = [new.message for old, new in transitions if new.message is not old]
        if changed or any(transition.effects for _, transition in transitions):
            with self.begin_write():
                self.messages.save_states(changed)
                moves: list[MoveOperation] = []
                for _, (message, message_effects) in transitions:
                    for effect in message_effects:
                        moves += self._write_effect(message, effect, now)
                self.moves.save_operations(moves)
        return [transition.message for _, transition in transitions]

    def commit_event(
        self, messages: Iterable[TrackedMessage], event: Event, now: float
    ) -> list[TrackedMessage]:
        return self.commit_events(((message, [event]) for message in messages), now)

    def _write_effect(
        self, message: TrackedMessage, effect: effects.Effect, now: float
    ) -> list[MoveOperation]:
        """Return the move operations of `effect`, which the caller writes in bulk."""
        execute, fingerprint = self.database.execute, message.identity.fingerprint
        match effect:
            case effects.CancelJob(kind):
                self.messages.complete_jobs(kind, [message])
            case effects.EnqueueJob(kind, argument):
                query = """INSERT OR REPLACE INTO jobs (message_id, kind, argument, created_at)
                    VALUES (?, ?, ?, ?)"""
                execute(query, [message.id, kind, argument, now])
            case effects.EnqueueMoveToJunk():
                return _create_moves(message, message.get_locations(*HAM_ROLES), "")
            case effects.EnqueueMoveFromJunk(target_name):
                return _create_moves(message, message.get_locations(Role.JUNK), target_name)
            case effects.CancelMoves():
                return [
                    move._replace(status=MoveStatus.CANCELLED)
                    for move in self.moves.get_operations()
                    if move.message_id == message.id and move.awaits_copy
                ]
            case effects.RecordLabelChange(change):
                self.label_changes.save_change(message.id, change)
            case effects.ClearLabelChange():
                self.label_changes.remove_change(message.id)
            case effects.RevertExampleLabel(applied_label, previous_label):
                is_trained = self.examples.get_label(fingerprint) == applied_label
                if is_trained and previous_label:
                    self.examples.relabel_example(fingerprint, previous_label)
                elif is_trained:
                    self.examples.remove_example(fingerprint)
            case effects.RemoveImplicitHamExample():
                if is_implicit_ham(self.examples.get_label(fingerprint)):
                    self.examples.remove_example(fingerprint)
            case _:
                raise NotImplementedError(f"No write is defined for {effect!r}.")
        return []


def _create_moves(
    message: TrackedMessage, sources: list[Location], target_name: str
) -> list[MoveOperation]:
    return [
        MoveOperation(source.id, message.id, target_name, not target_name, source.size)
        for source in sources
    ]
