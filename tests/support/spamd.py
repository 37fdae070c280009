"""Run `junkward serve`, and send it requests."""

import re
import signal
import socket
import subprocess
from contextlib import contextmanager

from junkward.delivery.listeners import is_listening
from tests.support.installation import PROJECT_ROOT, wait_until


@contextmanager
def run_server(installation, *arguments):
    command = [*installation.command, "serve", *map(str, arguments)]
    with (installation.directory / "serve.log").open("w") as log:
        server = subprocess.Popen(command, env=installation.environment, stderr=log)
    try:
        wait_until(
            lambda: is_listening(installation.paths.socket_path) or server.poll() is not None
        )
        yield server
        server.send_signal(signal.SIGTERM)
        assert server.wait(15) == 0
        assert "Traceback" not in (installation.directory / "serve.log").read_text()
    finally:
        server.kill()
        server.wait()


def open_connection(address):
    """`address` is a port or a path."""
    if isinstance(address, int):
        return socket.create_connection(("127.0.0.1", address), timeout=30)
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(30)
    connection.connect(str(address))
    return connection


def send_bytes(address, data):
    with open_connection(address) as connection, connection.makefile("rb") as response:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return response.read()


def send_request(address, command, raw, *header_lines):
    lines = [f"{command} SPAMC/1.5", f"Content-length: {len(raw)}", *header_lines, "", ""]
    return send_bytes(address, "\r\n".join(lines).encode() + raw)


def run_filter(installation, raw, *arguments):
    command = [*installation.command, "filter", *arguments]
    return subprocess.run(
        command, env=installation.environment, input=raw, capture_output=True, check=True
    )


def read_recipe(language):
    """Return a code block of the manual, so that the tests run what it shows."""
    manual = (PROJECT_ROOT / "docs/delivery.md").read_text("utf-8")
    return re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1]
