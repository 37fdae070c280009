"""Serve spamd connections. Each has a thread, so a slow client blocks no other."""

import logging
import selectors
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import SpooledTemporaryFile

from junkward.config.settings import ServerSettings
from junkward.delivery.commands import LARGE_MESSAGE_BYTES, CommandExecutor
from junkward.delivery.marking import CHUNK_BYTES
from junkward.delivery.protocol import ProtocolError, Status, read_request
from junkward.services.application import Application
from junkward.util.errors import describe_error

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 100
IDLE_TIMEOUT_SECONDS, REQUEST_TIMEOUT_SECONDS = 10, 60
BUSY_ACCEPT_DELAY_SECONDS = 0.0005
ERROR_DRAIN_SECONDS = 1
STOP_TIMEOUT_SECONDS = 3


class ConnectionAcceptor:
    """`on_request` is told whether another request is being executed."""

    def __init__(
        self,
        application: Application,
        listeners: list[socket.socket],
        settings: ServerSettings,
        on_training: Callable[[], None] = lambda: None,
        on_request: Callable[[bool], None] = lambda _: None,
    ) -> None:
        self._settings, self._on_request = settings, on_request
        self._executor = CommandExecutor(application, on_training)
        self._connections: set[socket.socket] = set()
        self._executing: set[socket.socket] = set()
        self._pool = ThreadPoolExecutor(MAX_CONNECTIONS, "spamd")
        self._listeners, self._logged_error = listeners, ""
        stop_reader, self._stop_writer = socket.socketpair()
        self._thread = threading.Thread(
            target=self._accept_connections, args=[listeners, stop_reader], daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Requests in progress get STOP_TIMEOUT_SECONDS to finish."""
        self._stop_writer.close()
        self._thread.join()
        for listener in self._listeners:
            listener.close()
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        while self._connections and time.monotonic() < deadline:
            time.sleep(0.02)
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._pool.shutdown(wait=False)

    def _accept_connections(
        self, listeners: list[socket.socket], stop_reader: socket.socket
    ) -> None:
        with stop_reader, selectors.DefaultSelector() as selector:
            for listener in (*listeners, stop_reader):
                listener.setblocking(False)
                selector.register(listener, selectors.EVENT_READ, listener)
            while True:
                for key, _ in selector.select():
                    if key.data is stop_reader:
                        return
                    if self._connections:  # if the other process is idle, it accepts first
                        time.sleep(BUSY_ACCEPT_DELAY_SECONDS)
                    try:
                        self._dispatch_connection(key.data.accept()[0])
                    except BlockingIOError:  # the other process accepted it
                        pass
                    except (OSError, RuntimeError):  # such as a lack of descriptors or threads
                        time.sleep(0.05)

    def _dispatch_connection(self, connection: socket.socket) -> None:
        if len(self._connections) < MAX_CONNECTIONS:
            self._connections.add(connection)
            self._pool.submit(self._serve_connection, connection)
            return
        error = ProtocolError(Status.EX_TEMPFAIL, f"There are over {MAX_CONNECTIONS} connections.")
        with connection, suppress(OSError):
            connection.setblocking(False)
            connection.send(error.to_bytes())
            connection.recv(LARGE_MESSAGE_BYTES)

    def _serve_connection(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            try:
                self._serve_request(connection)
            except ProtocolError as error:
                _send_error(connection, error)
            finally:
                self._connections.discard(connection)

    def _serve_request(self, connection: socket.socket) -> None:
        deadline = time.monotonic() + REQUEST_TIMEOUT_SECONDS
        connection.settimeout(IDLE_TIMEOUT_SECONDS)

        def receive_bytes() -> bytes:
            with suppress(TimeoutError):
                if time.monotonic() < deadline:
                    return connection.recv(CHUNK_BYTES)
            raise ProtocolError(Status.EX_TIMEOUT, "The request was idle or slow for too long.")

        is_tcp = connection.family in (socket.AF_INET, socket.AF_INET6)
        may_train = self._settings.allow_tell or not is_tcp
        with SpooledTemporaryFile(LARGE_MESSAGE_BYTES) as message_file:
            try:
                request = read_request(receive_bytes, message_file)
                self._on_request(bool(self._executing))
                self._executing.add(connection)
                response = self._executor.execute_request(
                    request, message_file, may_train=may_train
                )
            except (ProtocolError, ConnectionError):
                raise
            except Exception as error:  # one request must never stop the server
                if (message := describe_error(error)) != self._logged_error:
                    log.error("A spamd request failed. %s", message)
                self._logged_error = message
                raise ProtocolError(Status.EX_UNAVAILABLE, "See the server's log.") from error
            finally:
                self._executing.discard(connection)
            with connection.makefile("wb", CHUNK_BYTES) as stream:
                for chunk in response:
                    if time.monotonic() > deadline + REQUEST_TIMEOUT_SECONDS:
                        break
                    stream.write(chunk)


def _send_error(connection: socket.socket, error: ProtocolError) -> None:
    """Closing with unread input would reset the connection, and discard the response."""
    connection.settimeout(ERROR_DRAIN_SECONDS)
    connection.sendall(error.to_bytes())
    connection.shutdown(socket.SHUT_WR)
    deadline = time.monotonic() + ERROR_DRAIN_SECONDS
    while time.monotonic() < deadline and connection.recv(CHUNK_BYTES):
        pass
