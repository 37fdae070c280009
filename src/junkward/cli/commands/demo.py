"""`demo`: the real daemon on an embedded server, in a temporary directory."""

import tempfile
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from junkward.cli.output import print_line, print_wrapped
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.config.writing import AccountValues, save_account
from junkward.daemon.supervisor import Supervisor
from junkward.demo.client import MailClient
from junkward.demo.samples import USER_ADDRESS, SampleGenerator, SampleMessage
from junkward.demo.server import EmbeddedServer
from junkward.reasons.history import describe_entries
from junkward.services.application import Application
from junkward.storage.accounts import AccountRepository
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.util.errors import JunkwardError
from junkward.util.locks import acquire_daemon_lock

TIMEOUT_SECONDS, POLL_INTERVAL_SECONDS = 60, 0.02


def run_demo(options: Namespace) -> None:
    print_line(
        "This runs the real daemon on a temporary IMAP server. All of the mail is synthetic."
    )
    with ExitStack() as stack:
        paths = Paths.from_directory(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        server = stack.enter_context(EmbeddedServer(USER_ADDRESS))
        client = stack.enter_context(closing(MailClient(server)))
        application = stack.enter_context(closing(_create_application(server, paths)))
        scenario = DemoScenario(client, application)
        scenario.populate_mailboxes()
        supervisor = Supervisor(application)
        thread = threading.Thread(target=supervisor.run)
        stack.enter_context(acquire_daemon_lock(paths.state_directory))
        thread.start()
        stack.callback(thread.join)
        stack.callback(supervisor.stop)
        scenario.run_steps()
        if options.dashboard:
            from junkward.cli.commands.dashboard import serve_dashboard

            borderline = scenario.generator.create_samples("borderline")
            scenario.deliver_messages("For the review queue:", borderline)
            serve_dashboard(application, options)
        else:
            print_line(
                "Your own mail and settings were not touched. To filter them: junkward setup"
            )


def _create_application(server: EmbeddedServer, paths: Paths) -> Application:
    (paths.state_directory / "password").write_text(server.password)
    values: AccountValues = {
        "name": "demo",
        "user": USER_ADDRESS,
        "host": "127.0.0.1",
        "port": server.port,
        "security": "none",
        "password_file": "password",
        "poll_seconds": 1,
    }
    save_account(paths.config_file, values)
    return Application(paths, load_settings(paths.config_file))


class DemoScenario:
    def __init__(self, client: MailClient, application: Application) -> None:
        self.generator = SampleGenerator()
        account = application.settings.accounts[0]
        self._client, self._history = client, HistoryRepository(application.database)
        self._database = application.database
        self._account = AccountRepository(application.database, account)
        self._examples = application.get_model_cache(account).examples

    def populate_mailboxes(self) -> None:
        spam, ham = (
            self.generator.create_samples("spam", 3),
            self.generator.create_samples("ham", 4),
        )
        for sample in spam:
            self._client.append_message(sample, "Junk")
        for index, sample in enumerate(ham):
            self._client.append_message(sample, "Archive" if index % 4 else "INBOX", is_read=True)
        print_line()
        print_line(
            f"1. The account has {len(spam)} spam in Junk and {len(ham)} ham (mail that is not "
            "spam), in English and Vietnamese."
        )

    def run_steps(self) -> None:
        create_samples = self.generator.create_samples
        _wait_until(lambda: self._account.get_state().has_inbox_report, "the initial sync")
        counts = self._examples.count_examples()
        print_line(
            f"   junkward trained on {counts.spam} spam and {counts.ham} ham, and moved none."
        )
        new_samples = create_samples("new_spam") + create_samples("new_ham")
        self.deliver_messages(
            "2. New mail arrives, with texts that it has never seen:", new_samples
        )
        self.deliver_messages(
            "3. A login code from a site that has never written before, and a fake of your bank:",
            create_samples("login_code") + create_samples("phishing"),
        )
        first, second = create_samples("campaign", 2)
        if self.deliver_messages("4. Then comes a more polite kind of spam:", [first]) == ["INBOX"]:
            print_line("   It was missed. You drag it to Junk, as you would in any mail client.")
            self._client.move_message(first, "Junk")
            _wait_until(lambda: self._examples.count_examples().spam > counts.spam, "training")
            print_line("   junkward observed the move and trained on it at once.")
        if self.deliver_messages("5. The next one like it arrives:", [second]) != ["Junk"]:
            raise JunkwardError(
                "The second message of the campaign was missed. Please report this."
            )
        print_line("   Caught, with no refit in between.")
        print_line()

    def deliver_messages(self, title: str, samples: Sequence[SampleMessage]) -> list[str]:
        """Return the mailbox in which the mail client finds each message after filtering."""
        print_line()
        print_line(title)
        return [self._deliver_message(sample) for sample in samples]

    def _deliver_message(self, sample: SampleMessage) -> str:
        query = HistoryQuery()
        entry_count = len(self._history.find_entries(query))
        self._client.append_message(sample)
        _wait_until(lambda: len(self._history.find_entries(query)) > entry_count, "a decision")
        entry = self._history.find_entries(query)[0]
        _wait_until(lambda: self._account.get_state().last_sync_at > entry.created_at, "the sync")
        mailbox = self._client.find_mailbox(sample)
        (described,) = describe_entries(self._database, [entry])
        print_line(f"   {sample.subject}")
        print_wrapped(described.description.summary, "      ")
        return mailbox


def _wait_until(condition: Callable[[], object], description: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise JunkwardError(
                f"The demo timed out after {TIMEOUT_SECONDS} s waiting for {description}. "
                "Please report this."
            )
        time.sleep(POLL_INTERVAL_SECONDS)
