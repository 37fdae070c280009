from datetime import timedelta

from junkward.util.durations import DAY
from tests.support.imap_user import SEEN
from tests.support.messages import create_ham, create_spam


def test_spam_is_moved_after_a_suspend_and_after_the_clock_jumps_back(
    synced_installation, imap_user, shift_clock
):
    for seconds in (3 * DAY, -3 * DAY):
        spam = imap_user.append_message(create_spam())
        shift_clock(seconds)
        synced_installation.sync_accounts()
        assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_spam_is_moved_once_a_fast_clock_is_detected(synced_installation, imap_user, shift_clock):
    imap_user.append_message(create_ham(), age=timedelta(minutes=1))
    synced_installation.sync_accounts()
    shift_clock(DAY)
    synced_installation.sync_accounts()
    imap_user.append_message(create_ham(), age=timedelta(seconds=30))
    synced_installation.sync_accounts()
    spam = imap_user.append_message(create_spam())
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_sync_with_the_clock_a_year_ahead_erases_nothing(
    synced_installation, imap_user, shift_clock
):
    imap_user.append_messages([create_spam(), create_ham()], flags=[SEEN])
    entries = synced_installation.sync_accounts().run_json("log")
    shift_clock(365 * DAY)
    synced_installation.sync_accounts().sync_accounts()
    shift_clock(-365 * DAY)
    assert synced_installation.sync_accounts().run_json("log") == entries != []
    assert synced_installation.count_examples() == (0, 0)
