"""A message's MIME parts, with the text that a mail client would show for each."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from junkward.mail.decoding import decode_text, decode_transfer_encoding
from junkward.mail.mime import Message, get_headers, has_header, split_header

MAX_PARTS = 200

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]{1,40})""", re.IGNORECASE)
_CONTENT_TYPE = re.compile(r"\W*([\w.+-]+/[\w.+-]+)")
_ENCODING = re.compile(r"\W*([\w-]*)")
_ENCODING_HEADER = re.compile(rb"(?im)^content-transfer-encoding:")
_UNTERMINATED_HEADER = re.compile(
    rb"(?i)\n--[^\n]*+\n(?:(?:content|mime|x)-[\w-]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*+(?=[^\r\n])"
    rb"(?!--)"
)
_PART_HEADER_PREFIXES = ("content-", "mime-", "x-")
_WEB_PAGE_NAME = re.compile(r"\.(?:[sx]?html?|svg)\W{0,9}$", re.IGNORECASE)


class Part(NamedTuple):
    content_type: str
    charset: str
    encoding: str
    filename: str
    text: str | None  # None if the part is not text

    @property
    def is_html(self) -> bool:
        return self.content_type == "text/html" or is_web_page(self.filename)


class _DecodedParts(NamedTuple):
    parts: list[Part]
    is_malformed: bool  # the parser found no text in a text part
    needs_lenient_decoding: bool  # the parser dropped some text, or left it encoded


def extract_parts(message: Message) -> tuple[list[Part], bool]:
    """Return the first MAX_PARTS parts in reading order, and whether a text part is malformed."""
    parts, is_malformed, needs_lenient_decoding = _decode_parts(message, message.root)
    if needs_lenient_decoding:
        # Mail clients are more lenient than the parser, which leaves a part undecoded if it does
        # not recognize the name of its encoding, and takes text for headers up to a blank line.
        raw = _ENCODING_HEADER.sub(rb"\g<0>?", _UNTERMINATED_HEADER.sub(rb"\g<0>\n", message.raw))
        with suppress(ParseError):
            parts = _decode_parts(message, parse_email_tree(raw, mode="lazy")).parts
    return parts, is_malformed


def is_web_page(filename: str) -> bool:
    """A mail client opens such an attachment in a browser, whatever its Content-Type."""
    return _WEB_PAGE_NAME.search(filename[-20:]) is not None


def extract_attached_messages(raw: bytes) -> Iterator[bytes]:
    """Yield the messages attached to `raw`, but not the messages attached to those."""

    def is_message(node: PyLazyMimePart) -> bool:
        return node.is_message or node.filename.lower().endswith(".eml")

    with suppress(ParseError):
        for node in _traverse_parts(parse_email_tree(raw, mode="lazy"), 5 * MAX_PARTS, is_message):
            if is_message(node) and has_header(content := node.content or b""):
                yield content


def _traverse_parts(
    root: PyLazyMimePart, limit: int, is_leaf: Callable[[PyLazyMimePart], bool] | None = None
) -> Iterator[PyLazyMimePart]:
    stack = [root]
    for _ in range(limit):
        if not stack:
            return
        yield (node := stack.pop())
        if not (is_leaf and is_leaf(node)):
            stack += node.children[::-1]


def _decode_parts(message: Message, root: PyLazyMimePart) -> _DecodedParts:
    parts: list[Part] = []
    is_malformed = needs_lenient_decoding = False
    for node in _traverse_parts(root, MAX_PARTS):
        headers = message.headers if node is root else get_headers(node)
        charset_match = _CHARSET.search(headers.get("content-type", ("",))[0])
        charset, text = charset_match[1] if charset_match else "", None
        raw_encoding = headers.get("content-transfer-encoding", ("",))[0][:100].lower()
        content_type, encoding = _normalize_names(node.content_type[:200], raw_encoding)
        if node is root and content_type.startswith("multipart/") and not node.children:
            # The boundary is missing, and mail clients then show the raw body.
            text, is_malformed = decode_text(split_header(message.raw)[1], charset), True
        elif content_type.startswith("text/") or is_web_page(node.filename):
            try:
                content = node.content or b""
            except ParseError:
                content, is_malformed, needs_lenient_decoding = b"", True, True
            if root is not message.root:
                content = decode_transfer_encoding(content, encoding)
            text = decode_text(content, charset)
            has_8_bit_text = encoding == "quoted-printable" and not message.raw.isascii()
            has_text_as_header = (
                node is not root
                and "from" not in headers
                and not all(name.startswith(_PART_HEADER_PREFIXES) for name in headers)
            )
            needs_lenient_decoding |= (
                has_8_bit_text or has_text_as_header or encoding != raw_encoding
            )
        parts.append(Part(content_type, charset, encoding, node.filename, text))
    return _DecodedParts(parts, is_malformed, needs_lenient_decoding)


@lru_cache(maxsize=100)
def _normalize_names(content_type: str, encoding: str) -> tuple[str, str]:
    """Remove quotes and comments. An invalid content type is text/plain, as in RFC 2045."""
    type_match, encoding_match = _CONTENT_TYPE.match(content_type), _ENCODING.match(encoding)
    content_type = type_match[1] if type_match else "text/plain"
    return content_type, encoding_match[1] if encoding_match else ""
