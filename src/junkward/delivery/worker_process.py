"""A second process that accepts on the server's sockets under load, to use a second CPU core."""

import gc
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

from junkward.config.settings import Account, ServerSettings
from junkward.delivery.connections import STOP_TIMEOUT_SECONDS, ConnectionAcceptor
from junkward.mail.domains import load_suffix_list
from junkward.services.application import Application

MIN_CONCURRENT_REQUESTS = 20
IDLE_EXIT_SECONDS = 60
_IS_SUPPORTED = sys.platform != "win32" and (os.cpu_count() or 1) > 1


class WorkerProcess:
    """The process exits when its standard input closes, so it never outlives the server."""

    def __init__(
        self, application: Application, listeners: list[socket.socket], settings: ServerSettings
    ) -> None:
        self._application, self._listeners, self._server_settings = application, listeners, settings
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._concurrent_count, self._requested_at = 0, 0.0

    def record_request(self, is_concurrent: bool) -> None:
        self._concurrent_count += is_concurrent
        self._requested_at = time.monotonic()
        if self._concurrent_count >= MIN_CONCURRENT_REQUESTS and not self._process:
            self._start_process()

    def stop_if_obsolete(self) -> None:
        is_idle = time.monotonic() - self._requested_at > IDLE_EXIT_SECONDS
        has_exited = self._process is not None and self._process.poll() is not None
        if is_idle or has_exited:
            self.close()

    def close(self) -> None:
        with self._lock:
            if self._process:
                with suppress(subprocess.TimeoutExpired):
                    self._process.communicate(timeout=STOP_TIMEOUT_SECONDS + 1)
                self._process.kill()
                self._process.wait()
            self._process, self._concurrent_count = None, 0

    def _start_process(self) -> None:
        with self._lock, suppress(OSError):
            if self._process or not _IS_SUPPORTED:
                return
            descriptors = [listener.fileno() for listener in self._listeners]
            self._process = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                pass_fds=descriptors,
                start_new_session=True,
            )
            if pipe := self._process.stdin:
                paths, settings = self._application.paths, self._application.settings
                pickle.dump((paths, settings, self._server_settings, descriptors), pipe)
                pipe.flush()


def _serve_in_subprocess() -> None:
    paths, settings, server_settings, descriptors = pickle.load(sys.stdin.buffer)  # noqa: S301
    application = Application(paths, settings)
    # Load everything before accepting, so that no request waits for it.
    application.get_model_cache(Account()).get_scorer()
    load_suffix_list()
    gc.freeze()
    listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors]
    with closing(ConnectionAcceptor(application, listeners, server_settings)):
        sys.stdin.buffer.read()


if __name__ == "__main__":
    _serve_in_subprocess()
