"""Parse any bytes into headers and parts, in bounded time and memory."""

import re
from collections.abc import Iterator

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from junkward.mail.decoding import decode_encoded_words

MAX_MESSAGE_BYTES = 64 << 20
MAX_HEADER_BYTES = 128 << 10
MAX_PART_BYTES = 512 << 10
MAX_PARSED_BYTES = 2 << 20
# The parser searches the rest of a header for the end of each one, which takes quadratic time.
MAX_ENCODED_WORDS, _MAX_UNCHECKED_BYTES = 1000, 16 << 10

Headers = dict[str, list[str]]

_PREAMBLE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s{0,4096}(?:(?:[\r\n]{0,4}>*From [^\n]*\n){1,20}|\d+ *\n(?=[\w-]+:))?"
)
_HEADER_LINE = re.compile(rb"[A-Za-z0-9][\w.-]{0,77}[ \t]?:")
# Mail saved as plain text often has no blank line between its subject and its body.
_UNTERMINATED_HEADER = re.compile(
    rb"(?:(?:subject|from|to|cc|date):[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++"
    rb"(?![\w.-]++:(?!//))(?=[^\r\n])",
    re.IGNORECASE,
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_PADDED_LINE = re.compile(rb"[^\n]{1,200} \r?\n")
_TRAILING_SPACES = re.compile(rb"(?<! ) ++(?=\r?\n)")
BOUNDARY = re.compile(r'boundary\s*=\s*"?([^";]+)', re.IGNORECASE)
_TEXT_PART = re.compile(rb"text/|\.(?:[sx]?html?|svg)\b", re.IGNORECASE)
_PLAIN_TEXT_HEADER = b"Content-Type: text/plain\n\n"


class Message:
    """A parsed message. `headers` has lower-case names, in order of first appearance."""

    __slots__ = ("headers", "is_parsable", "raw", "root")

    def __init__(self, raw: bytes) -> None:
        self.raw = raw = _normalize_message(raw)
        self.is_parsable = True
        try:
            self.root = parse_email_tree(raw, mode="lazy")
            self.headers = get_headers(self.root)
        except ParseError:
            # A malformed structure must not hide the text, so the body is parsed as plain text.
            self.is_parsable = False
            header, body = split_header(raw)
            self.root = parse_email_tree(_PLAIN_TEXT_HEADER + body, mode="lazy")
            self.headers = _recover_headers(header)
        if "=?" in (subject := self.get_header("subject")):
            self.headers["subject"] = [decode_encoded_words(subject)]

    def get_header(self, name: str) -> str:
        values = self.headers.get(name)
        return values[0] if values else ""

    def iterate_raw_headers(self, *names: str) -> Iterator[tuple[str, str]]:
        """Yield the headers with these lower-case names in order, unfolded but not decoded."""
        header_end = _BLANK_LINE.search(self.raw)
        header = b"\n" + self.raw[: header_end.start() if header_end else None]
        pattern = rb"(?i)\n(%s)[ \t]?:(.*+(?:\n[ \t].*+)*+)" % "|".join(names).encode()
        for match in re.finditer(pattern, header):
            yield match[1].decode().lower(), " ".join(match[2].decode(errors="replace").split())


def get_headers(part: PyLazyMimePart) -> Headers:
    raw_headers = part.headers
    headers = {name.lower(): values for name, values in raw_headers.items()}
    if len(headers) < len(raw_headers):
        headers = {}
        for name, values in raw_headers.items():
            headers.setdefault(name.lower(), []).extend(values)
    return headers


def has_header(raw: bytes) -> bool:
    return bool(
        _HEADER_LINE.match(raw)
        or _HEADER_LINE.match(
            _remove_preamble(raw[:8192].replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        )
    )


def split_header(raw: bytes) -> tuple[bytes, bytes]:
    match = _BLANK_LINE.search(raw)
    return (raw[: match.start() + 1], raw[match.end() :]) if match else (raw, b"")


def truncate_at_line_end(data: bytes, limit: int) -> bytes:
    """Truncate to `limit` bytes at the end of a line, so that base64 still decodes."""
    if len(data) < limit:
        return data
    end = data.rfind(b"\n", limit // 2, limit)
    return data[: end + 1] if end >= 0 else data[:limit] + b"\n"


def _normalize_message(raw: bytes) -> bytes:
    first_newline = raw.find(b"\n", 0, 4096)
    if first_newline < 0:
        raw = raw[:MAX_MESSAGE_BYTES].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    elif raw.endswith(b"\r\r", 0, first_newline):  # converted to CRLF twice
        raw = raw[:MAX_MESSAGE_BYTES].replace(b"\r\r\n", b"\n")
    if not _HEADER_LINE.match(raw):
        raw = _remove_preamble(raw)
        if not _HEADER_LINE.match(raw):
            raw = _PLAIN_TEXT_HEADER + raw
    if unterminated := _UNTERMINATED_HEADER.match(raw, 0, MAX_HEADER_BYTES):
        raw = unterminated[0] + b"\n" + raw[unterminated.end() :]
    if len(raw) > MAX_HEADER_BYTES:
        raw = _truncate_parts(raw)
    if len(raw) > _MAX_UNCHECKED_BYTES and raw.count(b"=?") > MAX_ENCODED_WORDS:
        *pieces, rest = raw.split(b"=?", MAX_ENCODED_WORDS)
        raw = b"=?".join([*pieces, rest.replace(b"=?", b"= ?")])
    # Text copied from a screen has spaces after every line, even the one that ends the header.
    return _TRAILING_SPACES.sub(b"", raw) if _PADDED_LINE.match(raw) else raw


def _remove_preamble(raw: bytes) -> bytes:
    """Remove a leading byte order mark, mbox separator or Apple Mail byte count."""
    preamble = _PREAMBLE.match(raw)
    return raw[preamble.end() :] if preamble else raw


def _truncate_parts(raw: bytes) -> bytes:
    """Keep the start of every part, so that text after a large attachment is still parsed."""
    header, body = split_header(raw[:MAX_MESSAGE_BYTES])
    pieces = [truncate_at_line_end(header, MAX_HEADER_BYTES), b"\n"]
    start, remaining_bytes = 0, MAX_PARSED_BYTES
    while start < len(body) and remaining_bytes > 0:
        end = body.find(b"\n--", start + 256) + 1 or len(body)
        piece = body[start : min(end, start + MAX_PART_BYTES)]
        is_attachment = b"filename" in piece[:1024] and not _TEXT_PART.search(piece, 0, 1024)
        pieces.append(truncate_at_line_end(piece, 4096 if is_attachment else MAX_PART_BYTES))
        start, remaining_bytes = end, remaining_bytes - len(pieces[-1])
    return b"".join(pieces)


def _recover_headers(header: bytes) -> Headers:
    flattened = re.sub(rb"(?im)^content-type", b"x-content-type", header)
    try:
        return get_headers(parse_email_tree(flattened + b"\n", mode="lazy"))
    except ParseError:
        return {}
