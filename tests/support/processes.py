"""Runs an IMAP server that scripts/install_servers.sh unpacked, in a temporary directory."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.dovecot import find_free_port

SERVERS_DIRECTORY = Path(__file__).resolve().parents[2] / ".servers"
_START_TIMEOUT_SECONDS = 20


def _kill_process_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class UnpackedServer:
    """A subclass defines `_start_server`, and registers any other cleanup on `_exit_stack`."""

    host, password = "127.0.0.1", "s3cret-password"

    def __enter__(self):
        # Cyrus refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.port = self.starttls_port = find_free_port()
        with ExitStack() as self._exit_stack:
            self.root = Path(tempfile.mkdtemp(prefix=f"{type(self).__name__.lower()}-"))
            self._exit_stack.callback(shutil.rmtree, self.root, ignore_errors=True)
            self._set_owner(self.root)
            self._log_file = self._exit_stack.enter_context((self.root / "log").open("ab"))
            self._start_server()
            self._exit_stack = self._exit_stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit_stack.close()

    def _set_owner(self, path):
        if os.geteuid() == 0:
            for item in (path, *path.rglob("*")):
                os.chown(item, self._owner.pw_uid, self._owner.pw_gid)

    def _copy_binaries(self, source_directory, *patterns):
        """Copy programs and libraries to bin/: the user nobody may be unable to read the source."""
        (self.root / "bin").mkdir()
        for pattern in patterns:
            for path in source_directory.glob(pattern):
                shutil.copy(path, self.root / "bin")

    def _get_process_options(self, environment=None):
        options = {
            "cwd": self.root,
            "env": {"LD_LIBRARY_PATH": str(self.root / "bin"), **(environment or {})},
            "stdout": self._log_file,
            "stderr": self._log_file,
        }
        if os.geteuid() == 0:
            options |= {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        return options

    def _run_program(self, name, *arguments, stdin_bytes=b""):
        command = [self.root / "bin" / name, *arguments]
        result = subprocess.run(command, input=stdin_bytes, **self._get_process_options())
        if result.returncode:
            raise RuntimeError(f"{name} exited with {result.returncode}:\n{self.read_log()}")

    def _start_process(self, name, *arguments, environment=None):
        process = subprocess.Popen(
            [self.root / "bin" / name, *arguments],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **self._get_process_options(environment),
        )
        self._exit_stack.callback(_kill_process_group, process)
        return process

    def _wait_for_greeting(self, process):
        address = (self.host, self.port)
        for _ in range(_START_TIMEOUT_SECONDS * 50):
            if process.poll() is not None:
                break
            with suppress(ConnectionError), socket.socket() as connection:
                connection.settimeout(_START_TIMEOUT_SECONDS)
                connection.connect(address)
                if connection.recv(1024).startswith(b"* OK"):
                    return
            time.sleep(0.02)
        raise RuntimeError(
            f"{type(self).__name__} sent no greeting on port {self.port} "
            f"(exit status {process.returncode}):\n{self.read_log()}"
        )

    def read_log(self):
        return (self.root / "log").read_text("utf-8", "replace")
