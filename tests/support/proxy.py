"""An IMAP proxy for Dovecot that records each command and can inject failures."""

import queue
import re
import socket
import ssl
import threading
import time
from contextlib import suppress


class Proxy:
    """If `intercept_command` returns a response, the server does not receive the command."""

    host = "127.0.0.1"

    def __init__(self, server, *, round_trip_seconds=0.0, tls=False):
        self.commands, self.byte_count, self.connection_count = [], 0, 0
        # The longest chain of commands in which each was sent after a response to the one before.
        self.round_trip_count = self._answered_depth = self._forwarded_depth = 0
        self.accept_commands()
        self.rewrite_response = self.rewrite_command = lambda line: line
        self._server, self._delay, self._tls = server, round_trip_seconds / 2, tls
        self._sockets, self._discarding_sockets = set(), set()
        self._listener = socket.create_server((self.host, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def find_commands(self, pattern):
        return [command for command in self.commands if re.search(pattern, command)]

    def reject_commands(self, pattern, response):
        self.intercept_command = lambda line: re.search(pattern, line) and response

    def accept_commands(self):
        self.intercept_command = lambda line: None

    def drop_connections(self):
        for connection in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def discard_traffic(self):
        """Discard all traffic of the open connections, without closing them."""
        self._discarding_sockets |= self._sockets

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._relay_connection, args=[client], daemon=True).start()

    def _relay_connection(self, client):
        self.connection_count += 1
        self._forwarded_depth = self.round_trip_count = self.round_trip_count + 1  # the greeting
        with suppress(OSError), client:
            if self._tls:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(self._server.root / "server.pem")
                client = context.wrap_socket(client, server_side=True)
            with (
                client,
                socket.create_connection((self.host, self._server.starttls_port)) as server,
            ):
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets |= {client, server}
                response_thread = threading.Thread(
                    target=self._forward_lines, args=[server, client, False], daemon=True
                )
                response_thread.start()
                self._forward_lines(client, server, True)
                response_thread.join()
                self._sockets -= {client, server}

    def _forward_lines(self, source, target, is_client):
        delay_queue = queue.SimpleQueue()
        sender = threading.Thread(
            target=self._send_delayed, args=[delay_queue, target, is_client], daemon=True
        )
        sender.start()
        with suppress(OSError), source.makefile("rb") as lines:
            for line in lines:
                self.byte_count += len(line)
                if source in self._discarding_sockets:
                    continue
                if not is_client:
                    line, depth = self.rewrite_response(line), self._forwarded_depth
                else:
                    depth = self._answered_depth + 1
                    self.round_trip_count = max(self.round_trip_count, depth)
                    self.commands.append(line.decode(errors="replace").strip().partition(" ")[2])
                    if response := self.intercept_command(line):
                        source.sendall(response.replace(b"TAG", line.split()[0]) + b"\r\n")
                        continue
                    line = self.rewrite_command(line)
                delay_queue.put((time.monotonic() + self._delay, line, depth))
        delay_queue.put((0, None, 0))
        sender.join()

    def _send_delayed(self, delay_queue, target, is_client):
        with suppress(OSError):
            while (item := delay_queue.get())[1] is not None:
                if (delay_seconds := item[0] - time.monotonic()) > 0:
                    time.sleep(delay_seconds)
                if is_client:
                    self._forwarded_depth = item[2]
                else:
                    self._answered_depth = item[2]
                target.sendall(item[1])
        with suppress(OSError):
            socket.socket.shutdown(target, socket.SHUT_RDWR)
