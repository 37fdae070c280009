"""Assemble a large message from its headers and text parts, without fetching its attachments."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.response_parser import parse_fetch_response
from more_itertools import collapse, split_after

from junkward.imap.responses import PARSE_ERRORS, ResponseLine
from junkward.mail.mime import BOUNDARY, MAX_HEADER_BYTES, MAX_PART_BYTES, truncate_at_line_end
from junkward.mail.parts import is_web_page

MAX_SECTIONS = 40
MAX_TEXT_SECTIONS = 4
_MAX_DEPTH = 10
_MAX_MIME_HEADER_BYTES = 4096


class BodyPart(NamedTuple):
    number: str  # empty for the root
    is_text: bool
    children: tuple["BodyPart", ...]

    @property
    def header_section(self) -> str:
        return f"{self.number}.MIME" if self.number else "HEADER"

    @property
    def body_section(self) -> str:
        return self.number or "TEXT"

    def traverse_parts(self) -> Iterator["BodyPart"]:
        yield self
        for child in self.children:
            yield from child.traverse_parts()


def parse_structures(lines: Iterable[ResponseLine]) -> Iterator[tuple[int, BodyPart]]:
    """Yield the UID and the root of each message whose BODYSTRUCTURE can be parsed."""
    for segments in split_after(lines, lambda line: not isinstance(line, tuple)):
        with suppress(IMAPClient.Error, *PARSE_ERRORS):
            for uid, data in parse_fetch_response(segments, normalise_times=False).items():
                yield uid, parse_body_structure(data[b"BODYSTRUCTURE"])


def parse_body_structure(structure: Any, number: str = "") -> BodyPart:
    """`structure` is imapclient's form of a BODYSTRUCTURE."""
    if not isinstance(structure[0], list):
        # The file name is in the parameters of Content-Type or of Content-Disposition.
        values = collapse(structure[2:], base_type=bytes)
        has_page_name = any(
            is_web_page(value.decode("latin-1")) for value in values if isinstance(value, bytes)
        )
        return BodyPart(number, has_page_name or structure[0].lower() in (b"text", b"message"), ())
    children = tuple(
        parse_body_structure(child, f"{number}.{index}".lstrip("."))
        for index, child in enumerate(structure[0][:MAX_SECTIONS], 1)
    )
    return BodyPart(number, False, children)


def select_sections(root: BodyPart) -> list[tuple[str, int]]:
    """Return the sections to fetch, each with its byte limit."""
    parts = [part for part in root.traverse_parts() if part.number.count(".") < _MAX_DEPTH]
    parts = parts[:MAX_SECTIONS]
    headers = [
        (part.header_section, _MAX_MIME_HEADER_BYTES if part.number else MAX_HEADER_BYTES)
        for part in parts
    ]
    texts = [(part.body_section, MAX_PART_BYTES) for part in parts if part.is_text]
    return headers + texts[:MAX_TEXT_SECTIONS]


def assemble_message(part: BodyPart, sections: Mapping[str, bytes]) -> bytes:
    header = sections.get(part.header_section, b"").rstrip(b"\r\n")
    pieces = [header, b"\r\n\r\n" if header else b"\r\n"]
    if part.children and (boundary := BOUNDARY.search(header.decode("latin-1"))):
        # An unquoted value ends at the line break, which the pattern includes.
        delimiter = b"\r\n--" + boundary[1].encode("latin-1").splitlines()[0].rstrip()
        for child in part.children:
            if child.header_section in sections:
                pieces += [delimiter, b"\r\n", assemble_message(child, sections)]
        pieces += [delimiter, b"--\r\n"]
    else:
        pieces.append(truncate_at_line_end(sections.get(part.body_section, b""), MAX_PART_BYTES))
    return b"".join(pieces)
