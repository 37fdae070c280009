"""Add the verdict's headers to a message that is streamed through. All other bytes stay."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from junkward import __version__
from junkward.domain.points import REQUIRED_POINTS, VERSION_PREFIX, DeliveryVerdict

CHUNK_BYTES = 1 << 16
MAX_CLASSIFIED_BYTES = 8 << 20
_SYMBOLS_PER_LINE = 3
_ENVELOPE_LINE = re.compile(rb"From (?![ \t]*:).*\n")
_VERDICT_HEADER = re.compile(rb"\A(X-Spam-)(?=(?:Flag|Status)[ \t]*:)", re.IGNORECASE)


def format_headers(verdict: DeliveryVerdict, *, has_ham_flag: bool) -> list[str]:
    """Return the lines. spamass-milter takes any X-Spam-Flag for spam, so spamd omits it on ham."""
    answer = "Yes" if verdict.is_spam else "No"
    names = [symbol.name for symbol in verdict.symbols] or ["none"]
    groups = range(0, len(names), _SYMBOLS_PER_LINE)
    tests = ",\n\t".join(",".join(names[start : start + _SYMBOLS_PER_LINE]) for start in groups)
    status = (
        f"X-Spam-Status: {answer}, score={verdict.points:.1f} required={REQUIRED_POINTS} "
        f"tests={tests}\n\tautolearn=no {VERSION_PREFIX}-{__version__}"
    )
    flag = [f"X-Spam-Flag: {answer.upper()}"] if verdict.is_spam or has_ham_flag else []
    return flag + status.split("\n")


def mark_header(header_lines: list[str], *streams: IO[bytes]) -> Iterator[bytes]:
    """Yield the marked header of the concatenated `streams`, and leave its body unread."""
    lines = chain.from_iterable(iter(partial(item.readline, CHUNK_BYTES), b"") for item in streams)
    line = next(lines, b"")
    if _ENVELOPE_LINE.match(line):
        yield line
        line = next(lines, b"")
    line_ending = "\r\n" if line.endswith(b"\r\n") else "\n"
    yield "".join(text + line_ending for text in header_lines).encode()
    is_line_start = True
    for chunk in chain([line], lines):
        yield _VERDICT_HEADER.sub(rb"\1Prev-", chunk) if is_line_start else chunk
        if is_line_start and chunk in (b"\n", b"\r\n"):
            return
        is_line_start = chunk.endswith(b"\n")


def read_chunks(*streams: IO[bytes]) -> Iterator[bytes]:
    return chain.from_iterable(iter(partial(item.read, CHUNK_BYTES), b"") for item in streams)
