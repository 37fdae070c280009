"""The From header: who a message claims to be from."""

import re
from typing import NamedTuple

from junkward.mail.addresses import QUOTED_STRING_OR_COMMENT, parse_addresses
from junkward.mail.domains import get_registrable_domain
from junkward.mail.mime import Message

_MAX_CHARACTERS = 1000
_ENCODED_WORD = re.compile(r"=\?[^?\s]{1,40}\?[bBqQ]\?[^?]*+\?=")
_SINGLE_MAILBOX = re.compile(
    r"[^,<>]*+<\s*+[^\s<>@]++@[^\s<>@,]++\s*+>\s*+|\s*+[^\s<>@,]++@[^\s<>@,]++\s*+"
)
_COMMON_FORM = re.compile(r'(?:"[^"<>@]*+"|[^,"<>@]*+)\s*+<[^\s<>@,"]++@[^\s<>@,]++>\s*+')


class Author(NamedTuple):
    name: str
    address: str  # the last one, if there are several
    domain: str  # the registrable domain of `address`
    is_malformed: bool = False
    other_addresses: tuple[str, ...] = ()  # mail clients differ in which address they show


def parse_author(message: Message) -> Author:
    values = message.headers.get("from", [""])
    value = values[0][:_MAX_CHARACTERS]
    address = "".join(parse_addresses(values[0])[-1:])
    name = value.rpartition("<")[0].strip(" \t\"'")
    author = Author(name, address, get_registrable_domain(address))
    if len(values) == 1 and _COMMON_FORM.fullmatch(value):
        return author
    # An encoded display name may contain any character, so the syntax is checked undecoded.
    raw_value = ",".join(text for _, text in message.iterate_raw_headers("from"))
    syntax = QUOTED_STRING_OR_COMMENT.sub(" ", _ENCODED_WORD.sub(" ", raw_value))
    others = tuple(dict.fromkeys(item for item in parse_addresses(syntax) if item != address))
    return author._replace(
        is_malformed=not _SINGLE_MAILBOX.fullmatch(syntax), other_addresses=others
    )
