"""One scenario on every real server, and on the imitation of every provider."""

import pytest

from junkward.reasons.digest import find_digest_entries
from junkward.services import corrections
from tests.support.courier import Courier
from tests.support.cyrus import Cyrus
from tests.support.imap_user import SEEN, ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_ham, create_many, create_spam, get_header
from tests.support.provider_profiles import PROFILES


def undo_move(installation, raw):
    with installation.open_application() as application:
        entries = find_digest_entries(application.database, 0, None)
        selected = [entry for entry in entries if entry.subject == get_header(raw, "Subject")]
        with application.open_session(application.settings.accounts[0]) as session:
            corrections.undo_decisions(session, selected, should_train=False)


def run_core_scenario(installation, user, proxy, junk_name):
    for _ in range(3):
        user.append_message(create_spam(), junk_name)
        user.append_message(create_ham(), flags=[SEEN])
    installation.add_account(user, proxy).sync_accounts()
    assert installation.count_examples() == (3, 3)

    ham, *spam = map(user.append_message, [create_ham(), *create_many(create_spam, 4)])
    installation.sync_accounts()
    assert user.find_mailboxes(ham, *spam) == ["INBOX"] + [junk_name] * 4

    restored, undone = spam[:2]
    user.move_message(restored, "INBOX")
    assert installation.sync_accounts().get_label(restored) == "explicit ham"
    undo_move(installation, undone)
    installation.sync_accounts()
    assert user.find_mailboxes(*spam) == ["INBOX"] * 2 + [junk_name] * 2

    for _ in range(2):
        user.append_message(create_spam(), junk_name)
        late_spam = user.append_message(create_spam())
        user.empty_mailbox(junk_name)
        installation.sync_accounts()
        assert user.find_mailboxes(restored, undone, late_spam) == ["INBOX", "INBOX", junk_name]
    assert installation.count_examples() == (3, 4)
    installation.run_command("status")


@pytest.mark.parametrize("name", PROFILES)
def test_core_scenario_on_a_provider(dovecot_factory, proxy_factory, stub_installation, name):
    capabilities, mailboxes, configure_proxy = PROFILES[name]
    user = ImapUser(dovecot_factory(capabilities, mailboxes=mailboxes))
    configure_proxy(proxy := proxy_factory(user))
    run_core_scenario(stub_installation, user, proxy, next(iter(mailboxes)))


def test_core_scenario_on_dovecot_and_pymap(stub_installation, imap_user_per_server):
    run_core_scenario(stub_installation, imap_user_per_server, None, "Junk")


@pytest.mark.parametrize("server_type", [Cyrus, Courier])
def test_core_scenario_and_idle_on_a_real_server(
    stub_installation, proxy_factory, skip_or_fail, server_type
):
    if not server_type.IS_INSTALLED:
        skip_or_fail(f"{server_type.__name__} is not installed; run scripts/install_servers.sh")
    with server_type(idle_poll_seconds=1) as server:
        proxy, junk_name = proxy_factory(user := ImapUser(server)), server.mailbox_names["Junk"]
        run_core_scenario(stub_installation, user, proxy, junk_name)
        with stub_installation.run_daemon():
            wait_until(lambda: proxy.find_commands("^IDLE"))
            spam = user.append_message(create_spam())
            wait_until(lambda: user.find_mailboxes(spam) == [junk_name])
            wait_until(lambda: proxy.commands[-1] == "IDLE")
