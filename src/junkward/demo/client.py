"""Simulates the mail provider and the user's mail client."""

import imaplib
import socket

from junkward.demo.samples import SampleMessage
from junkward.demo.server import EmbeddedServer


class MailClient:
    def __init__(self, server: EmbeddedServer) -> None:
        self._imap = imaplib.IMAP4("127.0.0.1", server.port, timeout=20)
        self._imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._imap.login(server.user, server.password)
        for mailbox in ("Junk", "Archive", "Sent", "Trash"):
            self._imap.create(mailbox)

    def append_message(
        self, sample: SampleMessage, mailbox: str = "INBOX", *, is_read: bool = False
    ) -> None:
        self._imap.append(mailbox, "(\\Seen)" if is_read else "", "", sample.raw)

    def move_message(self, sample: SampleMessage, mailbox: str) -> None:
        self._imap.uid("MOVE", self._search_uid("INBOX", sample), mailbox)

    def find_mailbox(self, sample: SampleMessage) -> str:
        return next(
            (mailbox for mailbox in ("INBOX", "Junk") if self._search_uid(mailbox, sample)), ""
        )

    def close(self) -> None:
        self._imap.logout()

    def _search_uid(self, mailbox: str, sample: SampleMessage) -> str:
        self._imap.select(mailbox)
        _, (uid,) = self._imap.uid("SEARCH", "HEADER", "Message-ID", f'"{sample.message_id}"')
        return bytes(uid).decode()
