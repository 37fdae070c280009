"""The dashboard's label and undo, in other modes and on other servers."""

import pytest

from junkward.services import labeling
from junkward.storage.history import HistoryQuery, HistoryRepository
from tests.support.dovecot import UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS
from tests.support.imap_user import ImapUser
from tests.support.messages import create_ham, create_spam


def apply_to_latest(installation, function, *arguments, **options):
    with (
        installation.open_application() as application,
        application.open_session(application.settings.accounts[0]) as session,
    ):
        entry = HistoryRepository(application.database).find_entries(HistoryQuery(limit=1))[0]
        return function(session, entry, *arguments, **options)


@pytest.mark.parametrize("capabilities", [UIDPLUS_ONLY, WITHOUT_MOVE_OR_UIDPLUS])
def test_each_label_and_undo_moves_at_once_without_move(
    dovecot_factory, stub_installation, capabilities
):
    user = ImapUser(dovecot_factory(capabilities))
    stub_installation.add_account(user).sync_accounts()
    spam = user.append_message(create_spam())
    stub_installation.sync_accounts()
    for is_spam, expected in ((False, "INBOX"), (True, "Junk"), (False, "INBOX")):
        result = apply_to_latest(stub_installation, labeling.label_message, is_spam=is_spam)
        assert user.find_mailboxes(spam) == [expected]
    apply_to_latest(stub_installation, labeling.revert_label, result.reversal)
    assert user.find_mailboxes(spam) == ["Junk"]
    assert stub_installation.sync_accounts().get_label(spam) == "explicit spam"


def test_flag_mode_leaves_only_the_keyword_of_the_last_label(synced_installation, imap_user):
    message = imap_user.append_message(create_ham())
    synced_installation.update_account(mode="flag").sync_accounts()
    for is_spam, expected in ((True, "$Junk"), (False, "$NotJunk"), (True, "$Junk")):
        apply_to_latest(synced_installation, labeling.label_message, is_spam=is_spam)
        assert imap_user.get_flags(message) == {expected}


def test_rejected_restore_is_reported_and_its_undo_keeps_the_history(
    synced_installation, imap_user, proxy
):
    spam = imap_user.append_message(create_spam())
    log = synced_installation.sync_accounts().run_json("log")
    proxy.reject_commands(b"UID (MOVE|COPY)", b"TAG NO [OVERQUOTA] Full")
    result = apply_to_latest(synced_installation, labeling.label_message, is_spam=False)
    assert "Free some space" in result.error_message
    summary = synced_installation.run_json("log")[0]["summary"]
    assert summary.startswith("Moved to Junk. You marked it as not spam. It is still in Junk.")
    proxy.accept_commands()
    apply_to_latest(synced_installation, labeling.revert_label, result.reversal)
    assert synced_installation.sync_accounts().run_json("log") == log
    assert imap_user.find_mailboxes(spam) == ["Junk"]
