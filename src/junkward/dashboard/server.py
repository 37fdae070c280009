"""Serve the dashboard on loopback."""

import socket
import threading
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import create_server, wasyncore

from junkward.dashboard.access import AccessGuard
from junkward.dashboard.tokens import TokenStore
from junkward.services.application import Application
from junkward.util.errors import UsageError

THREAD_COUNT = 8  # an action on a hung mail server occupies one
MAX_REQUEST_BYTES = 64 << 10
IDLE_WAKEUP_SECONDS, STOP_TIMEOUT_SECONDS = 30, 2


class DashboardServer:
    """It listens from its construction until `close`."""

    def __init__(
        self, application: Application, tokens: TokenStore, port: int, port_option: str
    ) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(
                f"The dashboard cannot listen on port {port}: {error.strerror}. "
                f"Choose another {port_option}."
            ) from error
        self.port: int = listener.getsockname()[1]
        self._application, self._app_lock = application, threading.Lock()
        self._app: WSGIApplication | None = None
        self._channels: dict[int, Any] = {}
        self._server = create_server(
            AccessGuard(self._get_app, tokens),
            self._channels,
            sockets=[listener],
            threads=THREAD_COUNT,
            ident="",
            max_request_body_size=MAX_REQUEST_BYTES,
            max_request_header_size=MAX_REQUEST_BYTES,
            asyncore_loop_timeout=IDLE_WAKEUP_SECONDS,
            asyncore_use_poll=True,
        )
        self._thread = threading.Thread(target=self._server.run, name="dashboard", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.task_dispatcher.shutdown(timeout=STOP_TIMEOUT_SECONDS)
        # The sockets belong to the server's thread, whose loop ends when none is left.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join(STOP_TIMEOUT_SECONDS)

    def _get_app(self) -> WSGIApplication:
        """Flask is imported at the first authorized request, so that a daemon at rest is small."""
        with self._app_lock:
            if self._app is None:
                from junkward.dashboard.app import create_app

                self._app = create_app(self._application)
            return self._app
