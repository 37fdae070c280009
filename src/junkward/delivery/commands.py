"""Execute the commands of the spamd protocol."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import lru_cache
from itertools import chain
from typing import IO

from junkward.delivery import marking, protocol
from junkward.delivery.protocol import Command, ProtocolError, Request, Status
from junkward.domain.points import DeliveryVerdict
from junkward.services.application import Application
from junkward.services.delivery import DeliveryService

# Parsing takes several times a message's size in memory, so larger messages are serialized.
LARGE_MESSAGE_BYTES = 1 << 20


class CommandExecutor:
    def __init__(self, application: Application, on_training: Callable[[], None]) -> None:
        self._application, self._on_training = application, on_training
        self._large_message_lock = threading.Lock()
        self._get_service = lru_cache(maxsize=64)(self._create_service)

    def execute_request(
        self, request: Request, message_file: IO[bytes], *, may_train: bool
    ) -> Iterable[bytes]:
        """Return the response. `message_file` must be positioned at its end."""
        command, size = request.command, message_file.tell()
        if command in (Command.PING, Command.SKIP):
            return [b"SPAMD/1.5 0 PONG\r\n"] if command is Command.PING else []
        if command is Command.TELL and not may_train:
            message = "TELL is disabled over TCP. Use the Unix socket, or set serve_allow_tell."
            raise ProtocolError(Status.EX_NOPERM, message)
        service = self._get_service(request.headers.get("user"), int(time.monotonic()))
        with self._large_message_lock if size > LARGE_MESSAGE_BYTES else nullcontext():
            message_file.seek(0)
            raw = message_file.read(min(size, marking.MAX_CLASSIFIED_BYTES))
            if command is Command.TELL:
                return [self._execute_tell(service, request, raw)]
            verdict = service.classify_message(raw)
        if command in (Command.PROCESS, Command.HEADERS):
            return _mark_message(verdict, message_file, size, has_body=command is Command.PROCESS)
        if command is Command.CHECK:
            return [protocol.format_verdict_response(verdict)]
        if command is Command.SYMBOLS:
            body = ",".join(symbol.name for symbol in verdict.symbols)
        else:
            has_report = command is Command.REPORT or verdict.is_spam
            body = protocol.format_report(verdict) if has_report else ""
        # Exim sends version 1.2, and cannot parse a response that has both headers.
        body_size = len(body) if request.version >= 1.3 else None
        return [protocol.format_verdict_response(verdict, body_size) + body.encode()]

    def _create_service(self, user: str | None, _timestamp_seconds: int) -> DeliveryService:
        """`_timestamp_seconds` is part of the cache key, so that changed settings take effect."""
        return DeliveryService(self._application.settings, self._application.get_model_cache, user)

    def _execute_tell(self, service: DeliveryService, request: Request, raw: bytes) -> bytes:
        """`remote` is ignored: junkward has no remote database."""
        should_set, should_remove = (
            "local" in request.headers.get(name, "").lower() for name in ("set", "remove")
        )
        message_class = request.headers.get("message-class", "").lower()
        if should_set and (should_remove or message_class not in ("spam", "ham")):
            message = "Give either Remove: local, or Set: local with Message-class: spam or ham."
            raise ProtocolError(Status.EX_USAGE, message)
        if not raw.strip():
            raise ProtocolError(Status.EX_DATAERR, "The message is empty.")
        if should_set and service.label_message(raw, is_spam=message_class == "spam"):
            result_line = "DidSet: local"
        elif should_remove and service.forget_message(raw):
            result_line = "DidRemove: local"
        else:
            return protocol.format_response()
        self._on_training()
        return protocol.format_response(result_line)


def _mark_message(
    verdict: DeliveryVerdict, message_file: IO[bytes], size: int, *, has_body: bool
) -> Iterable[bytes]:
    header_lines = marking.format_headers(verdict, has_ham_flag=False)
    message_file.seek(0)
    header_size = sum(map(len, marking.mark_header(header_lines, message_file)))
    header_end = message_file.tell()
    body_size = (size if has_body else _find_spamc_header_end(message_file)) - header_end
    message_file.seek(0)
    return chain(
        [protocol.format_verdict_response(verdict, header_size + body_size)],
        marking.mark_header(header_lines, message_file),
        (
            message_file.read(min(marking.CHUNK_BYTES, remaining_size))
            for remaining_size in range(body_size, 0, -marking.CHUNK_BYTES)
        ),
    )


def _find_spamc_header_end(message_file: IO[bytes]) -> int:
    """spamc appends what follows this offset. With mixed line endings, it is within the body."""
    message_file.seek(0)
    tail = b""
    while line := message_file.readline(marking.CHUNK_BYTES):
        if (tail := (tail + line)[-4:]).endswith((b"\n\n", b"\r\n\r\n")):
            break
    return message_file.tell()
