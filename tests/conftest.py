import os
import re
import socket
import time
from contextlib import ExitStack

import pytest
import time_machine
from hypothesis import settings

from junkward.demo.samples import USER_ADDRESS
from junkward.demo.server import EmbeddedServer
from tests.support.dovecot import DOVECOT_PATH, Dovecot
from tests.support.imap_user import ImapUser
from tests.support.installation import Installation
from tests.support.messages import write_messages
from tests.support.proxy import Proxy
from tests.support.samples import TRAINING_HAM, TRAINING_SPAM, SampleFactory
from tests.support.stub_scorer import install_stub_scorer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def samples():
    return SampleFactory(seed=2)


@pytest.fixture(scope="session")
def skip_or_fail():
    """For a test whose program is not installed. It fails if REQUIRE_PROGRAMS is set, as in CI."""
    return pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip


@pytest.fixture(scope="session")
def dovecot_factory(skip_or_fail):
    """Returns one running Dovecot for each distinct set of options."""
    if not DOVECOT_PATH:
        skip_or_fail("Dovecot is not installed")
    servers = {}
    with ExitStack() as stack:

        def get_server(*arguments, **options):
            key = repr((arguments, options))
            if key not in servers:
                servers[key] = stack.enter_context(Dovecot(*arguments, **options))
            return servers[key]

        yield get_server


@pytest.fixture(scope="session")
def trained_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    spam = write_messages(directory / "spam", TRAINING_SPAM)
    ham = write_messages(directory / "ham", TRAINING_HAM)
    Installation(directory / "home").run_command("train", "--spam", spam, "--ham", ham)
    return directory / "home"


@pytest.fixture
def empty_installation(tmp_path):
    return Installation(tmp_path / "empty")


@pytest.fixture
def trained_installation(tmp_path, trained_directory):
    return Installation(tmp_path / "trained", copy_of=trained_directory)


@pytest.fixture
def stub_installation(tmp_path, monkeypatch):
    """It has no examples, and scores the mail of `tests.support.messages` by its marker word."""
    install_stub_scorer(monkeypatch)
    return Installation(tmp_path / "stub", uses_stub_scorer=True)


@pytest.fixture
def synced_installation(stub_installation, imap_user, proxy):
    """A `stub_installation` after the initial sync of the user's empty account."""
    return stub_installation.add_account(imap_user, proxy).sync_accounts()


@pytest.fixture
def imap_user(dovecot_factory):
    return ImapUser(dovecot_factory())


@pytest.fixture(params=["dovecot", "pymap"])
def imap_user_per_server(request):
    if request.param == "dovecot":
        yield request.getfixturevalue("imap_user")
        return
    with EmbeddedServer(USER_ADDRESS) as server:
        user = ImapUser(server)
        for mailbox in ("Junk", "Archive", "Trash", "Sent"):
            user.imap.create_folder(mailbox)
        yield user


@pytest.fixture
def proxy_factory():
    """Creates proxies, and afterwards asserts that their traffic had no unsafe command."""
    proxies = []

    def create_proxy(user):
        proxies.append(Proxy(user.server))
        return proxies[-1]

    yield create_proxy
    for proxy in proxies:
        proxy.close()
        assert not proxy.find_commands(r"^(EXPUNGE|CLOSE|DELETE|RENAME)\b")
        assert not proxy.find_commands(r"FETCH .*(BODY\[|RFC822(?!\.SIZE))")
        assert not proxy.find_commands(r"(?i)STORE .*\\Seen")
        assert all(len(line) < 1000 for line in proxy.commands if not re.search(r"\.MIME\]", line))


@pytest.fixture
def proxy(proxy_factory, imap_user):
    return proxy_factory(imap_user)


@pytest.fixture
def closed_port():
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        yield unlistening_socket.getsockname()[1]


@pytest.fixture
def shift_clock():
    """Shifts this process's wall clock by a number of seconds. The server's clock is unchanged."""
    with time_machine.travel(time.time()) as traveller:
        yield traveller.shift


@pytest.fixture(scope="session")
def corpus_index(tmp_path_factory):
    """The index of 300 synthetic messages. Every third is spam, starting with the first."""
    directory, factory = tmp_path_factory.mktemp("corpus"), SampleFactory(seed=7)
    messages = [factory.create_ham(n) if n % 3 else factory.create_spam(n) for n in range(300)]
    write_messages(directory / "data", messages)
    lines = [f"{'ham' if n % 3 else 'spam'} data/{n:05}.eml\n" for n in range(300)]
    (directory / "index").write_text("".join(lines))
    return directory / "index"
