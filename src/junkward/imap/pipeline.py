"""Send commands without waiting for the responses to earlier ones (RFC 3501, section 5.5)."""

import imaplib
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from junkward.util.durations import HOUR

SERIAL_FALLBACK_SECONDS = HOUR


@dataclass(slots=True)
class Command:
    """`untagged` may belong to a later command, up to the next one that selects a mailbox."""

    line: bytes
    tag: bytes = b""
    status: str = ""  # empty until it completes
    text: str = ""
    untagged: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.line.removeprefix(b"UID ").partition(b" ")[0].decode()

    @property
    def is_selection(self) -> bool:
        return self.line.startswith((b"SELECT", b"EXAMINE"))

    def check_status(self) -> None:
        if self.status != "OK":
            name = "select" if self.is_selection else self.name.lower()
            raise imaplib.IMAP4.error(f"{name} failed: {self.text}")


@dataclass
class _ServerSupport:
    """No capability announces it, so a server that mishandles it is recognized by the result."""

    has_succeeded: bool = False
    serial_until: float = 0


@cache
def _get_server_support(_host: str, _port: int) -> _ServerSupport:
    return _ServerSupport()


class Pipeline:
    def __init__(self, imap: Any) -> None:
        self._imap, self._support = imap, _get_server_support(imap.host, imap.port)
        self._pending: deque[Command] = deque()
        self._is_overlapping = False

    @property
    def is_idle(self) -> bool:
        return not self._pending

    @property
    def is_enabled(self) -> bool:
        return time.monotonic() >= self._support.serial_until

    def submit_commands(self, commands: Iterable[Command]) -> None:
        if self.is_idle:
            self._take_untagged()  # what is unsolicited
        self._pending += commands
        if self.is_enabled:
            self._is_overlapping |= len(self._pending) > 1
            self._send_commands([command for command in self._pending if not command.tag])

    def wait_for(self, command: Command) -> None:
        try:
            while not command.status:
                self._complete_next()
        except (imaplib.IMAP4.abort, OSError):
            if self._is_overlapping and not self._support.has_succeeded:
                self._disable_pipelining()
            raise
        if self.is_idle:
            self._support.has_succeeded |= self._is_overlapping
            self._is_overlapping = False

    def wait_until_idle(self) -> None:
        if self._pending:
            self.wait_for(self._pending[-1])

    def _send_commands(self, commands: list[Command]) -> None:
        for command in commands:
            command.tag = self._imap._new_tag()
        self._imap.send(b"".join(b"%s %s\r\n" % (item.tag, item.line) for item in commands))

    def _complete_next(self) -> None:
        command = self._pending[0]
        if not command.tag:
            self._send_commands([command])
        try:
            command.status, (text,) = self._imap._command_complete(command.name, command.tag)
            command.text = text.decode(errors="replace")
        except imaplib.IMAP4.abort:
            raise
        except imaplib.IMAP4.error as error:
            command.status, command.text = "BAD", str(error)
        command.untagged = self._take_untagged()
        self._pending.popleft()
        if self._pending:
            self._check_order(command, self._pending[0])

    def _check_order(self, completed: Command, following: Command) -> None:
        """If a command overtakes a selection or the reverse, its mailbox is not known."""
        result = self._imap.tagged_commands.get(following.tag)
        has_overtaken = result and result[0] == "OK" and completed.status == "OK"
        if has_overtaken and (completed.is_selection or following.is_selection):
            self._disable_pipelining()
            raise imaplib.IMAP4.abort("it executed commands out of order")

    def _take_untagged(self) -> dict[str, list[Any]]:
        self._imap._check_bye()
        untagged, self._imap.untagged_responses = self._imap.untagged_responses, {}
        return dict(untagged)

    def _disable_pipelining(self) -> None:
        self._support.serial_until = time.monotonic() + SERIAL_FALLBACK_SECONDS
