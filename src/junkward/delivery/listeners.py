"""Open the sockets that the spamd server listens on."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from junkward.util.errors import JunkwardError

BACKLOG = 256


@contextmanager
def listen_on_port(host: str, port: int) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise JunkwardError(
            f"Cannot listen on {host}:{port}: {cause}. Stop the program that uses it, or choose "
            "another address or port."
        ) from error
    with listener:
        yield listener


@contextmanager
def listen_on_path(path: Path) -> Iterator[socket.socket]:
    """Only its owner can connect to the socket. It is removed afterwards."""
    if not hasattr(socket, "AF_UNIX"):
        raise JunkwardError("This system has no Unix sockets. Give a port instead.")
    if is_listening(path):
        raise JunkwardError(f"A server already listens on {path}. Stop it, or give another path.")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if path.is_socket():  # left by a killed server
                path.unlink()
            listener.bind(str(path))
        except OSError as error:
            raise JunkwardError(
                f"Cannot listen on {path}: {error.strerror or error}. Give an unused path of "
                "under 100 bytes, in a directory that you can write to."
            ) from error
        try:
            path.chmod(0o600)  # until `listen`, nobody can connect
            listener.listen(BACKLOG)
            yield listener
        finally:
            path.unlink(missing_ok=True)


def is_listening(path: Path) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(str(path))
        return True
    return False
