"""Tolerant parsers for server responses. An item that cannot be parsed is omitted."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import NamedTuple

from imapclient import imap_utf7

from junkward.domain.flags import Flags
from junkward.domain.mailboxes import MailboxStatus
from junkward.util.durations import DAY

# As imaplib returns it. A line that ends in a literal is paired with that literal.
ResponseLine = bytes | tuple[bytes, bytes] | None
# The key of a body section is `BODY[` and the section, without a list of header fields.
FetchResponse = dict[int, dict[bytes, bytes]]

MAX_NAME_BYTES = 4000
# What imapclient's parsers raise on a malformed response.
PARSE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    RecursionError,
)
_QUOTED = rb'"((?:[^"\\]|\\.)*)"'
_LIST_LINE = re.compile(rb"\(([^()]*)\) +(?:%s|NIL) +(?:%s|(.+))" % (_QUOTED, _QUOTED), re.I)
_STATUS_ITEM = re.compile(rb"\b([A-Z]{1,20}) (\d{1,19})\b")
_STATUS_KEYS = (b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES", b"HIGHESTMODSEQ")
_FETCH_ITEM = re.compile(
    rb" *+([\w.-]++)(?:(\[[\w.]*+)[^\]]*+\](?:<\d++>)?)? ++"
    rb'(?:\(([^()]*+)\)|"((?:[^"\\]++|\\.)*+)"|\{(\d++)\}$|([^\s()"]++))'
)
_SEARCH_UID = re.compile(rb"(?<!\S)\d{1,10}(?!\S)")
_MAX_NUMBER = (1 << 63) - 1  # SQLite's largest integer


class MailboxListEntry(NamedTuple):
    name: str
    separator: str
    attributes: frozenset[str]
    encoded_name: bytes = b""  # commands must use it, because decoding may not be reversible


def parse_list_response(lines: Iterable[ResponseLine]) -> Iterator[MailboxListEntry]:
    for line in lines:
        text, literal = line if isinstance(line, tuple) else (line or b"", None)
        if not (match := _LIST_LINE.match(text[: 2 * MAX_NAME_BYTES])):
            continue
        attributes, separator, quoted_name, atom = match.groups(b"")
        # Exchange does not quote a name that contains tabs.
        name = literal or _unescape(quoted_name) or atom.strip(b" ")
        if 0 < len(name) < MAX_NAME_BYTES and not re.search(rb"[\0\r\n]", name):
            yield MailboxListEntry(
                decode_mailbox_name(name),
                _unescape(separator).decode(errors="replace"),
                parse_flags(attributes),
                name,
            )


def decode_mailbox_name(encoded: bytes) -> str:
    """Some servers send UTF-8, or a bare ampersand, in place of modified UTF-7."""
    with suppress(UnicodeError):
        name: str = imap_utf7.decode(encoded)
        if imap_utf7.encode(name) == encoded:
            return name.encode().decode()  # it fails on a lone surrogate
    return encoded.decode(errors="backslashreplace")


def parse_status_responses(lines: Iterable[ResponseLine]) -> dict[bytes, MailboxStatus]:
    """Return them in order, by the mailbox's encoded name. A missing item is 0."""
    statuses, literal = {}, None
    for line in filter(None, lines):
        if isinstance(line, tuple):
            literal = line[1]
            continue
        name, _, item_text = line.rpartition(b"(")
        name, items = name.strip(b" "), dict(_STATUS_ITEM.findall(item_text.upper()))
        if name.startswith(b'"'):
            name = _unescape(name[1:-1])
        if items:
            status = MailboxStatus(*(parse_number(items.get(key)) for key in _STATUS_KEYS))
            statuses[literal or name], literal = status, None
    return statuses


def parse_select_response(untagged: Mapping[str, list[ResponseLine]]) -> MailboxStatus:
    keys = ("UIDVALIDITY", "UIDNEXT", "EXISTS", "HIGHESTMODSEQ")
    return MailboxStatus(*(parse_number(untagged.get(key, [None])[-1]) for key in keys))


def parse_fetch_response(lines: Iterable[ResponseLine]) -> FetchResponse:
    """Return the unparsed values by UID. It omits a message with a nested list, or with no UID.

    imapclient's parser is ten times slower, and loses the whole response for one bad message.
    """
    response: FetchResponse = {}
    segments: list[ResponseLine] = []
    for line in lines:
        segments.append(line)
        if not isinstance(line, tuple):
            items, segments = _parse_fetch_items(segments), []
            if uid := parse_number(items.get(b"UID")):
                response.setdefault(uid, {}).update(items)
    return response


def _parse_fetch_items(segments: list[ResponseLine]) -> dict[bytes, bytes]:
    items = {}
    for index, segment in enumerate(segments):
        text, literal = segment if isinstance(segment, tuple) else (segment or b"", b"")
        position = 0 if index else text.find(b"(") + 1
        while match := _FETCH_ITEM.match(text, position):
            name, section, flat_list, quoted, literal_size, atom = match.groups()
            position, key = match.end(), name.upper() + (section or b"").upper()
            if literal_size:
                items[key] = literal
            elif quoted is not None:
                items[key] = _unescape(quoted) if b"\\" in quoted else quoted
            elif atom != b"NIL":
                items[key] = atom or flat_list
        if text[position:].strip() not in (b"", b")"):
            return {}
    return items


def parse_search_response(lines: Iterable[ResponseLine]) -> list[int]:
    """DavMail divides the result between several lines."""
    results = (line.partition(b"(")[0] for line in lines if isinstance(line, bytes))
    return sorted({int(uid) for result in results for uid in _SEARCH_UID.findall(result)})


def parse_number(value: object) -> int:
    """Return 0 if `value` is no number. mail.ru writes large sizes as in 9.3736e+06."""
    if isinstance(value, bytes):
        with suppress(ValueError, OverflowError):
            value = int(value) if value.isdigit() else int(float(value))
    return value if isinstance(value, int) and 0 <= value <= _MAX_NUMBER else 0


@lru_cache(maxsize=4096)  # a preview, a summary and a copy repeat each date
def parse_timestamp(value: bytes) -> float:
    """Return 0 if `value` is no valid date, as with a time zone of 24 hours or more."""
    with suppress(ValueError, OverflowError, IndexError):
        parts = parsedate_tz(value[:100].decode())
        if parts and abs(parts[9] or 0) < DAY:
            return mktime_tz(parts)
    return 0


@lru_cache(maxsize=256)
def parse_flags(text: bytes) -> Flags:
    """`text` may have its parentheses."""
    return frozenset(text.strip(b"()").decode(errors="replace").lower().split()) - {"\\recent"}


def _unescape(quoted: bytes) -> bytes:
    return re.sub(rb"\\(.)", rb"\1", quoted)
