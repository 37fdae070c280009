"""Find and read mail in files, nested directories, Maildirs and mboxes."""

import mmap
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from io import BytesIO
from typing import NamedTuple

from junkward.mail.mime import MAX_MESSAGE_BYTES, has_header
from junkward.util.errors import UsageError

_MIN_MAPPED_FILE_BYTES = 1 << 20
_MBOX_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,64}From ")
# A body line can also start with "From ", but has no time in it and no header after it.
# A converted mbox has its previous separators, escaped, after the current ones.
_MBOX_SEPARATOR = re.compile(
    rb"From (?<![^\r\n\xbf]From )"
    rb"(?:[^\r\n]{0,400}\d:\d\d[^\r\n]{0,40}|[- ]*)(?:\r\n|\r|\n)"
    rb"(?:[\r\n]{0,4}>+From [^\r\n]{0,440}(?:\r\n|\r|\n)){0,20}(?=[\w-]{1,78}:)"
)
# Thunderbird leaves a moved or deleted message in its mbox, with this bit set.
_EXPUNGED = re.compile(rb"(?m)^X-Mozilla-Status: [0-9a-fA-F]{3}[89a-fA-F]")
_TEXT_FILE_NAME = re.compile(r"[^.]*|.*\.(?:txt|text|eml|[0-9a-f]+)|.*:2,\w*", re.IGNORECASE)
_EMLX_BYTE_COUNT = re.compile(rb"(\d{1,10}) *\n")
_COMPRESSION = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\x00)")
_BINARY = re.compile(rb"[\x00-\x08]|\A%PDF")


class MailSource(NamedTuple):
    """A file, one message of a large mbox, or bytes in memory."""

    name: str
    path: str = ""
    offset: int | None = None  # set if the source is known to be exactly one message
    size: int = 0
    data: bytes | None = None

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "MailSource":
        return cls(name, "", 0, len(data), data)


class RawMessage(NamedTuple):
    source_name: str
    raw: bytes


class SkippedFile(NamedTuple):
    source_name: str
    reason: str


def find_sources(paths: Iterable[str]) -> list[MailSource]:
    sources: list[MailSource] = []
    for path in paths:
        if os.path.isdir(path):
            sources += _scan_directory(path, set())
        elif os.path.isfile(path):
            sources += _scan_file(path, os.path.getsize(path))
        elif path == "-":
            sources += _scan_bytes(path, sys.stdin.buffer.read())
        elif os.path.exists(path):
            with open(path, "rb") as pipe:
                sources += _scan_bytes(path, pipe.read())
        else:
            raise UsageError(
                f"{path} does not exist. Give a message file, a directory of them, a Maildir, "
                "an mbox, or - for standard input."
            )
    return sources


def read_source(source: MailSource) -> Iterator[RawMessage | SkippedFile]:
    name, path, offset, size, data = source
    if data is None:
        try:
            with open(path, "rb", buffering=0) as file:
                if offset:
                    file.seek(offset)
                data = file.read(min(size, MAX_MESSAGE_BYTES))
        except OSError as error:
            yield SkippedFile(name, error.strerror or "it cannot be read")
            return
    if compression := _COMPRESSION.match(data):
        try:
            data, offset = _decompress(data, str(compression.lastgroup)), None
        except ValueError as error:
            yield SkippedFile(name, str(error))
            return
    data = _remove_emlx_trailer(data)
    if offset is None and (spans := _split_mbox(name, data)) is not None:
        yield from (RawMessage(span_name, data[start:end]) for span_name, start, end in spans)
    elif has_header(data):
        yield RawMessage(name, data)
    elif not data.strip():
        yield SkippedFile(name, "it is empty")
    elif _BINARY.search(data, 0, 1024):
        yield SkippedFile(name, "it is not mail or plain text")
    elif not _TEXT_FILE_NAME.fullmatch(os.path.basename(path)):
        yield SkippedFile(name, "it is not mail. To have it read as plain text, name it .txt")
    else:
        yield RawMessage(name, data)


def _decompress(data: bytes, module_name: str) -> bytes:
    try:
        with import_module(module_name).open(BytesIO(data)) as file:
            content: bytes = file.read(MAX_MESSAGE_BYTES + 1)
    except Exception as error:  # each module has its own errors
        raise ValueError("its compressed data is damaged") from error
    if len(content) > MAX_MESSAGE_BYTES and _MBOX_START.match(content):
        raise ValueError(f"it expands to over {MAX_MESSAGE_BYTES >> 20} MiB. Decompress it first")
    return content[:MAX_MESSAGE_BYTES]


def _remove_emlx_trailer(data: bytes) -> bytes:
    """Apple Mail appends a property list that names the mailbox, which would leak the label."""
    byte_count = _EMLX_BYTE_COUNT.match(data)
    end = byte_count.end() + int(byte_count[1]) if byte_count else len(data)
    return data[:end] if data.startswith(b"<?xml", end) else data


def _scan_directory(directory: str, ancestors: set[str]) -> Iterator[MailSource]:
    real_path = os.path.realpath(directory)
    if real_path in ancestors:
        return
    with os.scandir(directory) as listing:
        entries = {entry.name: entry for entry in listing}
    is_maildir = any(name in entries and entries[name].is_dir() for name in ("cur", "new"))
    is_maildir &= len({"cur", "new", "tmp"} & entries.keys()) > 1
    # Hidden names include a Maildir's mailboxes: its .Junk must not get the label of its Inbox.
    for name in sorted(entries):
        entry = entries[name]
        if name.startswith(".") or (is_maildir and name not in ("cur", "new")):
            continue
        if entry.is_dir():
            yield from _scan_directory(entry.path, ancestors | {real_path})
        elif entry.is_file():
            yield from _scan_file(entry.path, entry.stat().st_size)


def _scan_file(path: str, size: int) -> list[MailSource]:
    if size > _MIN_MAPPED_FILE_BYTES and os.access(path, os.R_OK):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (spans := _split_mbox(path, data)) is not None:
                return [MailSource(name, path, start, end - start) for name, start, end in spans]
    return [MailSource(path, path, None, size)]


def _scan_bytes(name: str, data: bytes) -> list[MailSource]:
    if (spans := _split_mbox(name, data)) is None:
        return [MailSource.from_bytes(name, data)]
    return [MailSource.from_bytes(span_name, data[start:end]) for span_name, start, end in spans]


def _split_mbox(name: str, data: bytes | mmap.mmap) -> list[tuple[str, int, int]] | None:
    """Return each message's name, start and end, or None if `data` is not an mbox of several."""
    if not _MBOX_START.match(data[:100]):
        return None
    separators = [match.span() for match in _MBOX_SEPARATOR.finditer(data)]
    if len(separators) < 2:
        return None
    ends = [start for start, _ in separators[1:]] + [len(data)]
    return [
        (f"{name}:{number}", start, end)
        for number, ((_, start), end) in enumerate(zip(separators, ends, strict=True), 1)
        if not _EXPUNGED.search(data[start : min(end, start + 400)])
    ]
