"""A junkward home directory, driven in this process or through the real command."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import tomlkit

from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.demo.samples import USER_ADDRESS
from junkward.filtering.model_cache import ModelCache
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message
from junkward.services.application import Application
from junkward.storage.database import Database
from tests.support.forked_commands import run_forked_command

PROJECT_ROOT = Path(__file__).parents[2]


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {timeout_seconds} s."
        time.sleep(0.05)
    return result


class Installation:
    def __init__(self, directory, *, copy_of=None, uses_stub_scorer=False):
        if copy_of:
            shutil.copytree(copy_of, directory)
        directory.mkdir(exist_ok=True)
        self.directory, self.paths = directory, Paths.from_directory(directory)
        self.config = {"account": []}
        module = "tests.support.stub_scorer" if uses_stub_scorer else "junkward"
        self.command = [sys.executable, "-m", module]
        self.environment = {
            **os.environ,
            "JUNKWARD_HOME": str(directory),
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "",
            "PYTHONPATH": os.pathsep.join([str(PROJECT_ROOT), os.environ.get("PYTHONPATH", "")]),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }
        self._initial_variables, self._uses_stub_scorer = set(self.environment), uses_stub_scorer

    def add_account(self, user, proxy=None, **settings):
        server, name = user.server, f"home{len(self.config['account']) or ''}"
        (self.directory / "secret").write_text(server.password, "utf-8")
        uses_tls = hasattr(server, "ca_file") and not proxy
        account = {"name": name, "user": user.name, "addresses": [USER_ADDRESS]}
        account |= {"host": "127.0.0.1", "port": (proxy or server).port, "password_file": "secret"}
        account |= {"ca_file": str(server.ca_file)} if uses_tls else {"security": "none"}
        account = {key: value for key, value in (account | settings).items() if value is not None}
        self.config["account"].append(account)
        return self.update_settings()

    def update_settings(self, **settings):
        self.config |= settings
        self.paths.config_file.write_text(tomlkit.dumps(self.config), "utf-8")
        return self

    def update_account(self, **settings):
        self.config["account"][0].update(settings)
        return self.update_settings()

    def open_application(self):
        return closing(Application(self.paths, load_settings(self.paths.config_file)))

    def sync_accounts(self):
        """Each call opens the store and the connections again, so it is also a restart."""
        with self.open_application() as application:
            for account in application.settings.accounts:
                application.sync_account(account)
        return self

    @contextmanager
    def open_model(self):
        with closing(Database(self.directory)) as database:
            yield ModelCache(database)

    def count_examples(self):
        """Return (spam, ham)."""
        with self.open_model() as model:
            return tuple(model.examples.count_examples())

    def get_label(self, raw):
        """Return the label of the message's example, such as "explicit ham", or None."""
        with self.open_model() as model:
            label = model.examples.get_label(compute_fingerprint(Message(raw)))
        strength = label and ("explicit" if label.source.is_explicit else "implicit")
        return label and f"{strength} {'spam' if label.is_spam else 'ham'}"

    def run_command(self, *arguments, status=0, input=""):
        arguments = list(map(str, arguments))
        # An added variable may be one that only a new interpreter reads.
        if self.environment.keys() == self._initial_variables:
            result = run_forked_command(
                arguments, self.environment, input, uses_stub_scorer=self._uses_stub_scorer
            )
        else:
            result = subprocess.run(
                [*self.command, *arguments],
                env=self.environment,
                input=input,
                capture_output=True,
                encoding="utf-8",
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def run_json(self, *arguments, status=0):
        output = self.run_command(*arguments, "--json", status=status).stdout
        return [json.loads(line) for line in output.splitlines()]

    def read_log(self):
        return (self.directory / "log").read_text("utf-8")

    def start_daemon(self):
        with (self.directory / "log").open("a") as log:
            return subprocess.Popen(
                [*self.command, "run"],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    @contextmanager
    def run_daemon(self, stop_signal=signal.SIGTERM):
        daemon = self.start_daemon()
        try:
            wait_until(lambda: "watching" in self.read_log() or daemon.poll() is not None)
            yield daemon
            daemon.send_signal(stop_signal)
            assert daemon.wait(15) == 0, self.read_log()
            assert "Traceback" not in self.read_log()
            assert "hit a bug" not in self.read_log()
        finally:
            daemon.kill()
            daemon.wait()
