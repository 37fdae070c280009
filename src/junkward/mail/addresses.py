"""Addresses and Message-IDs in headers."""

import re

from junkward.mail.mime import Message

QUOTED_STRING_OR_COMMENT = re.compile(r'"[^"]{0,400}"|\([^()]{0,400}\)')

_MAX_SCANNED_CHARACTERS = 16384
_ADDRESS = re.compile(r"(?<![\w.+=%'-])[\w.+=%'-]{1,128}+@[\w.-]{1,255}+")
_BRACKETED_ID = re.compile(r"<([^<>\s]{1,400})>")


def parse_addresses(value: str) -> list[str]:
    """Return the addresses in a header, in lower case, ignoring quoted strings and comments."""
    if "@" not in value:
        return []
    value = value[:_MAX_SCANNED_CHARACTERS]
    if '"' in value or "(" in value:
        value = QUOTED_STRING_OR_COMMENT.sub(" ", value)
    return _ADDRESS.findall(value.lower())


def parse_message_ids(value: str) -> list[str]:
    return _BRACKETED_ID.findall(value[:_MAX_SCANNED_CHARACTERS])


def get_sender(message: Message) -> str:
    return parse_sender_address(message.get_header("from"))


def parse_sender_address(from_header: str) -> str:
    addresses = parse_addresses(from_header)
    # The last one, because an encoded display name can contain another address.
    return addresses[-1] if addresses else ""


def get_recipients(message: Message) -> list[str]:
    return parse_addresses(message.get_header("to")) + parse_addresses(message.get_header("cc"))


def get_list_id(message: Message) -> str:
    value = message.get_header("list-id").lower()
    return value and (parse_message_ids(value) or [value.strip()[:255]])[-1]
