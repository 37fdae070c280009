"""The IDLE command.

imapclient's own idle() fails if an untagged response precedes the continuation request, and its
idle_check() cannot be interrupted by another thread.
"""

import selectors
import socket
import ssl
import time

from imapclient import IMAPClient

DONE_TIMEOUT_SECONDS = 10


def run_idle(client: IMAPClient, wakeup_reader: socket.socket, timeout_seconds: float) -> bool:
    """Wait for an update, a wakeup or the timeout. Return False if the server rejects IDLE."""
    imap, connection = client._imap, client.socket()
    tag = client._idle_tag = imap._command("IDLE")
    has_update = False
    while imap._get_response() is not None:
        has_update = True
        if imap.tagged_commands[tag]:
            return False
    deadline = time.monotonic() + timeout_seconds
    with selectors.DefaultSelector() as selector:
        selector.register(wakeup_reader, selectors.EVENT_READ)
        selector.register(connection, selectors.EVENT_READ)
        while not has_update:
            if not _has_buffered_input(client):
                ready = selector.select(deadline - time.monotonic())
                if not ready or any(key.fileobj is wakeup_reader for key, _ in ready):
                    break
            has_update = not imap._get_response().startswith(b"* OK")
    read_timeout = connection.gettimeout()
    connection.settimeout(DONE_TIMEOUT_SECONDS)
    client.idle_done()
    connection.settimeout(read_timeout)
    return True


def _has_buffered_input(client: IMAPClient) -> bool:
    """Return True if a response is in a user-space buffer, which the selector cannot detect."""
    imap, connection = client._imap, client.socket()
    if hasattr(imap, "_readbuf"):  # from Python 3.14, imaplib has its own buffer
        return any(imap._readbuf)
    read_timeout = connection.gettimeout()
    connection.setblocking(False)
    try:
        return bool(imap.file.peek(1))
    except ssl.SSLWantReadError:
        return False
    finally:
        connection.settimeout(read_timeout)
