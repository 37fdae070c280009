"""In any order of events, spam is moved and logged, no mail is lost, and no label is invented."""

import itertools
import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pytest
import time_machine
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from junkward.classifier.counts import TokenCounts
from junkward.config.loading import load_settings
from junkward.domain.decisions import Reason
from junkward.imap.errors import TransientServerError
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message
from junkward.services.application import Application
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.sync import unfiltered
from junkward.util.durations import DAY, HOUR
from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import ImapUser, get_server_time
from tests.support.installation import Installation
from tests.support.messages import create_ham, create_spam
from tests.support.stub_scorer import SPAM_WORD

IMPORT_MIN_COUNT = 4


def get_fingerprint(raw):
    return compute_fingerprint(Message(raw))


class AccountMachine(RuleBasedStateMachine):
    def __init__(self, installation, user, proxy, verified_moves):
        super().__init__()
        user.imap.create_folder("Shopping")
        installation.add_account(user, proxy).update_settings(digest="off").sync_accounts()
        self.clock = time_machine.travel(get_server_time())
        self.traveller, self.rename_count = self.clock.start(), 0
        self.user, self.proxy, self.verified_moves = user, proxy, verified_moves
        self.application = Application(
            installation.paths, load_settings(installation.paths.config_file)
        )
        self.account = self.application.settings.accounts[0]
        self.messages, self.tracked_messages = [], set()
        self.expected_mailboxes = {}  # of the tracked messages that the user moved
        self.untouched_spam = set()  # delivered since the last complete sync
        self.may_have_unobserved_restore = False
        self.is_synced = True
        self.delivered, self.imported = set(), set()  # the fingerprints of new mail in the Inbox
        self.left_junk = set()
        self.permitted_labels = defaultdict(set)  # by fingerprint, as (is_spam, is_explicit)

    def teardown(self):
        self.clock.stop()
        self.proxy.close()
        self.user.imap.logout()
        self.application.close()

    @rule(is_spam=st.booleans())
    def deliver_message(self, is_spam):
        self.messages.append(self.user.append_message(create_spam() if is_spam else create_ham()))
        self.delivered.add(get_fingerprint(self.messages[-1]))
        if is_spam:
            self.untouched_spam.add(self.messages[-1])

    @rule(is_spam=st.booleans(), mailbox=st.sampled_from(["Junk", "Shopping"]))
    def deliver_by_server_rule(self, is_spam, mailbox):
        raw = (create_spam if is_spam else create_ham)(X_Spam_Flag="YES")
        self.messages.append(self.user.append_message(raw, mailbox))
        self.expected_mailboxes[raw] = mailbox
        if mailbox == "Junk":
            self.permitted_labels[get_fingerprint(raw)].add((True, False))

    @precondition(lambda self: self.is_synced)
    @rule(mailbox=st.sampled_from(["Shopping", "Archive"]))
    def file_by_client_rule_before_the_move(self, mailbox):
        def intercept_command(line):
            if re.search(b"UID (MOVE|COPY)", line):
                self.proxy.accept_commands()
                self.user.move_message(raw, mailbox)

        self.messages.append(raw := self.user.append_message(create_spam()))
        self.proxy.intercept_command = intercept_command
        self.run_complete_sync(is_followed_by_quick_cycle=False)
        self.expected_mailboxes[raw] = mailbox

    @rule(count=st.sampled_from([1, IMPORT_MIN_COUNT]))
    def import_spam(self, count):
        for _ in range(count):
            self.messages.append(raw := self.user.append_message(create_spam(), age=timedelta(400)))
            self.expected_mailboxes[raw] = "INBOX"
            self.imported.add(get_fingerprint(raw))

    @precondition(lambda self: self.is_synced)
    @rule()
    def empty_junk(self):
        for message in self.user.list_messages("Junk"):
            self.messages.remove(message.raw)
            self.record_user_action(message.raw, "Junk")
        self.user.empty_mailbox("Junk")

    @precondition(lambda self: self.is_synced and self.rename_count < 2)
    @rule()
    def rename_junk(self):
        self.rename_count += 1
        for message in self.user.list_messages("Junk"):
            self.record_user_action(message.raw, "Junk")
        self.user.imap.select_folder("INBOX")
        self.user.imap.rename_folder("Junk", f"Old{self.rename_count}")

    @rule(seconds=st.sampled_from([0, -2 * HOUR, 2 * HOUR, -2 * DAY, 2 * DAY]))
    def skew_clock(self, seconds):
        self.traveller.move_to(get_server_time() + timedelta(seconds=seconds))

    @precondition(lambda self: self.messages)
    @rule(
        index=st.integers(0, 99),
        destination=st.sampled_from(["INBOX", "Junk", "Archive", "Shopping", "Trash"]),
        method=st.sampled_from(["move", "copy", "upload"]),
    )
    def move_message(self, index, destination, method):
        index %= len(self.messages)
        raw = self.messages[index]
        (source,) = self.user.find_mailboxes(raw)
        # An interrupted move has two copies until the next complete sync.
        if source == destination or " " in source:
            return
        self.messages[index] = moved = self.user.move_message(raw, destination, method)
        self.record_user_action(raw, source)
        fingerprint = get_fingerprint(raw)
        if destination == "Junk":
            self.permitted_labels[fingerprint] |= {(True, False), (True, True)}
        elif destination != "Trash" and fingerprint in self.left_junk:
            self.permitted_labels[fingerprint].add((False, True))
        if destination in ("Archive", "Shopping") and SPAM_WORD.encode() not in raw:
            self.permitted_labels[fingerprint].add((False, False))
        if raw in self.tracked_messages:
            self.tracked_messages.add(moved)
            self.expected_mailboxes[moved] = destination

    @precondition(lambda self: self.messages and self.is_synced)
    @rule(index=st.integers(0, 99))
    def expunge_message(self, index):
        raw = self.messages.pop(index % len(self.messages))
        self.record_user_action(raw, *self.user.find_mailboxes(raw))
        self.user.expunge_message(raw)

    @rule(is_followed_by_quick_cycle=st.booleans())
    def run_complete_sync(self, is_followed_by_quick_cycle):
        with self.application.open_session(self.account) as session:
            session.run_sync_cycle()
            if is_followed_by_quick_cycle:
                session.run_sync_cycle(is_quick=True)
        if not self.may_have_unobserved_restore:
            assert set(self.user.find_mailboxes(*self.untouched_spam)) <= {"Junk"}
            self.verified_moves += self.untouched_spam
        self.check_new_messages_are_logged()
        self.tracked_messages, self.untouched_spam = set(self.messages), set()
        self.is_synced, self.may_have_unobserved_restore = True, False

    @rule(command_count=st.integers(10, 30))
    def deliver_spam_and_drop_connection(self, command_count):
        self.deliver_message(is_spam=True)
        commands = itertools.count()
        self.proxy.intercept_command = lambda _: (
            self.proxy.drop_connections() if next(commands) == command_count else None
        )
        with suppress(TransientServerError), self.application.open_session(self.account) as session:
            session.run_sync_cycle()
        self.proxy.accept_commands()
        self.is_synced = False

    @rule()
    def restart_application(self):
        self.application.close()
        self.application = Application(self.application.paths, self.application.settings)

    @rule(mailbox=st.sampled_from(["INBOX", "Junk"]))
    def reset_uidvalidity(self, mailbox):
        self.user.reset_uidvalidity(mailbox)
        self.may_have_unobserved_restore |= mailbox == "Junk" and not self.is_synced

    def record_user_action(self, raw, source):
        self.expected_mailboxes.pop(raw, None)
        self.untouched_spam.discard(raw)
        self.delivered.discard(fingerprint := get_fingerprint(raw))
        self.imported.discard(fingerprint)
        if source == "Junk":
            self.left_junk.add(fingerprint)
            self.may_have_unobserved_restore |= not self.is_synced

    def check_new_messages_are_logged(self):
        entries = HistoryRepository(self.application.database).find_entries(HistoryQuery())
        logged = {entry.fingerprint for entry in entries}
        assert self.delivered <= logged
        assert self.imported <= logged or Reason.IMPORT in {entry.reason for entry in entries}

    @invariant()
    def check_every_label_follows_from_an_action(self):
        examples = self.application.get_model_cache(self.account).examples
        for fingerprint, label, *_ in examples.iterate_added_examples():
            assert (label.is_spam, label.source.is_explicit) in self.permitted_labels[fingerprint]

    @invariant()
    def check_no_message_is_lost_duplicated_read_or_moved_back(self):
        counts = self.user.count_messages()
        copy_counts = Counter(raw for _, raw, _ in counts.elements())
        assert copy_counts.keys() == set(self.messages)
        assert not self.is_synced or set(copy_counts.values()) <= {1}
        assert not any(is_read for _, _, is_read in counts)
        assert all((name, raw, False) in counts for raw, name in self.expected_mailboxes.items())

    @invariant()
    def check_incremental_counts_equal_a_rebuild(self):
        model = self.application.get_model_cache(self.account)
        incremental = model.get_scorer().compute_token_counts()
        rebuilt = TokenCounts.from_examples(list(model.examples.iterate_added_examples()))
        for name in ("tokens", "frequencies", "example_counts"):
            assert np.array_equal(getattr(incremental, name), getattr(rebuilt, name))


@pytest.mark.usefixtures("stub_installation")
@pytest.mark.parametrize(
    "capabilities", ["", UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS], ids=["move", "uidplus", "neither"]
)
def test_random_history_keeps_the_invariants(
    dovecot_factory, proxy_factory, tmp_path, monkeypatch, capabilities
):
    monkeypatch.setattr(unfiltered, "IMPORT_MIN_COUNT", IMPORT_MIN_COUNT)
    numbers, verified_moves = itertools.count(), []

    def create_machine():
        user = ImapUser(dovecot_factory(capabilities))
        installation = Installation(tmp_path / str(next(numbers)))
        return AccountMachine(installation, user, proxy_factory(user), verified_moves)

    history_count = int(os.environ.get("HISTORIES", 12))
    options = settings(
        max_examples=history_count,
        phases=[Phase.generate],  # shrinking takes many minutes
        stateful_step_count=40,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        seed(int(os.environ.get("SEED", 0)))(create_machine), settings=options
    )
    assert verified_moves
