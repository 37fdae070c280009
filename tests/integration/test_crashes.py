"""Crash a sync at every step, restart, and require the result of an uninterrupted sync."""

import imaplib
import itertools
import os
import shutil
from contextlib import contextmanager, suppress

import pytest

from junkward.storage.database import Database
from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import ImapUser
from tests.support.installation import Installation, wait_until
from tests.support.messages import create_ham, create_sent_message, create_spam


class SimulatedCrash(BaseException):
    """Like SIGKILL, it is caught by no handler."""


@contextmanager
def crash_at_step(crash_step):
    """The steps are before and after each commit, and three points in each IMAP command."""
    steps = itertools.count()

    def advance_step():
        if next(steps) == crash_step:
            raise SimulatedCrash

    def wrap_function(function):
        def call_between_steps(*arguments, **options):
            advance_step()
            result = function(*arguments, **options)
            advance_step()
            return result

        return call_between_steps

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in ((imaplib.IMAP4, "_command_complete"), (Database, "_commit")):
            patch.setattr(owner, name, wrap_function(getattr(owner, name)))
        create_tag = imaplib.IMAP4._new_tag  # it is called before a command is sent
        patch.setattr(imaplib.IMAP4, "_new_tag", lambda self: advance_step() or create_tag(self))
        yield


def get_outcome(installation, user):
    with installation.open_model() as model:
        labels = {item.fingerprint: item.label for item in model.examples.iterate_added_examples()}
    return user.count_messages(), labels


def restore_mail_directory(directory, snapshot):
    owner = directory.stat()
    wait_until(lambda: not shutil.rmtree(directory, ignore_errors=True) and not directory.exists())
    shutil.copytree(snapshot, directory)
    for path in (directory, *directory.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)


@pytest.mark.parametrize(
    "capabilities", ["", UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS], ids=["move", "uidplus", "neither"]
)
def test_crash_at_any_step_gives_the_uninterrupted_result(
    dovecot_factory, stub_installation, tmp_path, capabilities
):
    user = ImapUser(server := dovecot_factory(capabilities))
    stub_installation.add_account(user, port=server.starttls_port, security="none", ca_file=None)
    stub_installation.sync_accounts()
    restored, missed, forwarded = user.append_messages([create_spam(), create_ham(), create_spam()])
    stub_installation.sync_accounts()
    user.move_message(restored, "INBOX")
    user.move_message(missed, "Junk")
    user.append_message(create_sent_message("me+ham@example.org", attached=forwarded), "Sent")
    new_messages = user.append_messages([create_spam(), create_ham(), create_spam()])
    user.imap.logout()
    mail_directory, expected = server.root / "mail" / user.name, None
    snapshot = shutil.copytree(mail_directory, tmp_path / "snapshot")

    for step in itertools.count(-1):
        restore_mail_directory(mail_directory, snapshot)
        installation = Installation(tmp_path / "attempt", copy_of=stub_installation.directory)
        has_crashed = True
        with suppress(SimulatedCrash), crash_at_step(step):
            installation.sync_accounts()
            has_crashed = False
        installation.sync_accounts()
        user.connect()
        expected = expected or get_outcome(installation, user)
        assert get_outcome(installation, user) == expected, f"crashed at step {step}"
        if step == -1:
            mailboxes = user.find_mailboxes(restored, missed, forwarded, *new_messages)
            assert mailboxes == ["INBOX", "Junk", "INBOX", "Junk", "INBOX", "Junk"]
        user.imap.logout()
        shutil.rmtree(installation.directory)
        if step >= 0 and not has_crashed:
            break
    assert step > 80
