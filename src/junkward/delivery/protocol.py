"""Read a request of SpamAssassin's spamd protocol 1.5, within limits, and format the response."""

import re
import zlib
from collections.abc import Callable, Iterator
from enum import IntEnum, StrEnum
from typing import IO, NamedTuple

from junkward.delivery.marking import CHUNK_BYTES
from junkward.domain.points import REQUIRED_POINTS, DeliveryVerdict
from junkward.util.text import sanitize_text

MAX_MESSAGE_BYTES = 128 << 20
MAX_REQUEST_HEADER_BYTES = 16 << 10
_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d\.\d+)\r?\n")
_HEADER_END = re.compile(rb"\n\r?\n")

Receiver = Callable[[], bytes]  # returns b"" at the end of the stream


class Command(StrEnum):
    CHECK = "CHECK"
    SYMBOLS = "SYMBOLS"
    REPORT = "REPORT"
    REPORT_IFSPAM = "REPORT_IFSPAM"
    PROCESS = "PROCESS"
    HEADERS = "HEADERS"
    TELL = "TELL"
    PING = "PING"
    SKIP = "SKIP"


_WITHOUT_MESSAGE = (Command.PING, Command.SKIP)


class Status(IntEnum):
    """The codes of sysexits.h."""

    EX_OK = 0
    EX_USAGE = 64
    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77
    EX_TIMEOUT = 79


class ProtocolError(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status

    def to_bytes(self) -> bytes:
        text = sanitize_text(str(self), 200)
        return f"SPAMD/1.0 {self.status:d} {self.status.name}: {text}\r\n".encode()


class Request(NamedTuple):
    command: Command
    version: float
    headers: dict[str, str]  # the names are in lower case


def read_request(receive_bytes: Receiver, message_file: IO[bytes]) -> Request:
    """Write the request's message, if it has one, to `message_file`."""
    data = b""
    while not (end := _HEADER_END.search(data, 0, MAX_REQUEST_HEADER_BYTES)):
        if b"\n" in data and (request := _parse_request_line(data)).command in _WITHOUT_MESSAGE:
            return request  # before version 1.5, no blank line follows
        if len(data) >= MAX_REQUEST_HEADER_BYTES:
            message = f"The request's header exceeds {MAX_REQUEST_HEADER_BYTES} bytes."
            raise ProtocolError(Status.EX_PROTOCOL, message)
        if not (chunk := receive_bytes()):
            raise ProtocolError(Status.EX_PROTOCOL, "The request ends before its blank line.")
        data += chunk
    fields = (
        line.partition(":") for line in data[: end.start()].decode(errors="replace").split("\n")[1:]
    )
    request = _parse_request_line(data)
    request.headers.update((name.lower(), value.strip()) for name, _, value in fields)
    if request.command not in _WITHOUT_MESSAGE:
        chunks = _read_body(data[end.end() :], receive_bytes, request.headers.get("content-length"))
        if compression := request.headers.get("compress"):
            chunks = _decompress_chunks(chunks, compression)
        for chunk in chunks:
            _check_size(message_file.tell() + len(chunk))
            message_file.write(chunk)
    return request


def format_response(*header_lines: str) -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *header_lines, "", ""]).encode()


def format_verdict_response(verdict: DeliveryVerdict, body_size: int | None = None) -> bytes:
    length_lines = [] if body_size is None else [f"Content-length: {body_size}"]
    spam_line = f"Spam: {verdict.is_spam} ; {verdict.points:.1f} / {REQUIRED_POINTS}"
    return format_response(*length_lines, spam_line)


def format_report(verdict: DeliveryVerdict) -> str:
    """It quotes nothing from the message, because servers copy it into a header."""
    content_points = verdict.points - sum(symbol.points for symbol in verdict.symbols)
    rows = [*verdict.symbols, ("CONTENT", content_points, "Its words, links and headers.")]
    lines = [
        f"junkward classifies this message as {'spam' if verdict.is_spam else 'not spam'}.",
        "",
        f"Content analysis details: ({verdict.points:.1f} points, {REQUIRED_POINTS} required)",
        "",
        *(f"{points:6.1f} {name:24} {description}" for name, points, description in rows),
    ]
    return "\n".join(lines) + "\n"


def _parse_request_line(data: bytes) -> Request:
    match = _REQUEST_LINE.match(data[:100].decode("latin-1"))
    if not match or match[1] not in Command.__members__:
        message = "Bad header line. Start with a command, as in CHECK SPAMC/1.5."
        raise ProtocolError(Status.EX_PROTOCOL, message)
    return Request(Command(match[1]), float(match[2]), {})


def _read_body(
    chunk: bytes, receive_bytes: Receiver, content_length: str | None
) -> Iterator[bytes]:
    """Without `content_length`, read to the end of the stream."""
    if content_length is not None and not re.fullmatch(r"[0-9]{1,18}", content_length):
        raise ProtocolError(Status.EX_PROTOCOL, "Content-length must be a number of bytes.")
    expected_size, size = None if content_length is None else int(content_length), 0
    _check_size(expected_size or 0)
    while expected_size is None or size + len(chunk) < expected_size:
        _check_size(size := size + len(chunk))
        yield chunk
        if not (chunk := receive_bytes()):
            if expected_size is None:
                return
            message = f"Content-length is {expected_size}, but the message has {size} bytes."
            raise ProtocolError(Status.EX_PROTOCOL, message)
    yield chunk[: expected_size - size]


def _decompress_chunks(chunks: Iterator[bytes], compression: str) -> Iterator[bytes]:
    if compression.lower() != "zlib":
        raise ProtocolError(Status.EX_PROTOCOL, "Compress must be zlib.")
    decompressor = zlib.decompressobj()
    try:
        for chunk in chunks:
            pending = chunk
            while not decompressor.eof and (
                output := decompressor.decompress(pending, CHUNK_BYTES)
            ):
                yield output
                pending = decompressor.unconsumed_tail
    except zlib.error as error:
        raise ProtocolError(Status.EX_DATAERR, "The zlib data is invalid.") from error
    if not decompressor.eof:
        raise ProtocolError(Status.EX_DATAERR, "The zlib data is incomplete.")


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        message = f"The message exceeds {MAX_MESSAGE_BYTES >> 20} MiB."
        raise ProtocolError(Status.EX_DATAERR, message)
