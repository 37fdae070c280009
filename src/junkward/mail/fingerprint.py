"""Identify a message across moves, exports and re-uploads.

The hashes are stored, so their inputs are frozen. tests/compatibility has golden values.
"""

import re
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from hashlib import blake2b

from junkward.mail.addresses import get_sender, parse_addresses
from junkward.mail.mime import Message, split_header

FINGERPRINT_BODY_BYTES = 16384

_MAX_SUBJECT_CHARACTERS = 1000
_NON_WORD_CHARACTERS = re.compile(r"\W+")
_NON_WORD_BYTES = re.sub(rb"\w", b"", bytes(range(128)))
_FILTER_TAG = re.compile(
    r"[\[{(*]{1,5}\s?(?:(?:possible|probable|suspected|likely)[ -])?(?:spam|junk|bulk|phishing)\b"
    r"[^\]})*]{0,20}[\]})*]{1,5}:?|^\s*(?:spam|junk):",
    re.IGNORECASE,
)
_REPLY_PREFIXES = re.compile(r"^(?:\[?\w{1,4}\s?:\s*){1,5}")


def hash_text(text: str, digest_size: int = 8) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=digest_size).hexdigest()


def get_untagged_subject(message: Message) -> str:
    """Return the subject without the verdict tag of an earlier filter."""
    return _remove_filter_tag(message.get_header("subject")[:_MAX_SUBJECT_CHARACTERS])


@lru_cache(maxsize=4)  # each message's is used several times
def _remove_filter_tag(subject: str) -> str:
    return _FILTER_TAG.sub("", subject).strip()


def requires_body(message: Message) -> bool:
    """Return True if the headers alone cannot distinguish `message` from another."""
    return not message.get_header("message-id") and not message.get_header("received")


def compute_fingerprint(message: Message) -> str:
    message_id = "".join(message.get_header("message-id").split()).strip("<>")
    inputs = [
        message_id,
        get_sender(message),
        *sorted(parse_addresses(message.get_header("to")))[:3],
        _normalize_date(message.get_header("date")),
        _remove_separators(get_untagged_subject(message)),
    ]
    if requires_body(message):
        header, body = split_header(message.raw)
        # Without a blank line, text with the syntax of headers may be the whole body.
        text = header if header == message.raw else body
        body = b"".join(text[:FINGERPRINT_BODY_BYTES].split())
        inputs.append(body[: FINGERPRINT_BODY_BYTES // 4].hex())
    elif not message_id:
        inputs.append(_remove_separators(message.headers["received"][-1]))
    return hash_text("\n".join(inputs), 16)


def hash_received_headers(message: Message) -> list[str]:
    """Hash the newest hops. The first is the server's own, which no sender can reproduce."""
    return [hash_text(_remove_separators(hop)) for hop in message.headers.get("received", [])[:3]]


def hash_subject(message: Message) -> str:
    """Return a hash that is equal for a message and for a forward of it."""
    return hash_text(_remove_separators(_REPLY_PREFIXES.sub("", get_untagged_subject(message))))


def _remove_separators(text: str) -> str:
    """Remove whitespace and punctuation, which servers and clients change when they refold."""
    if text.isascii():
        return text.encode().translate(None, _NON_WORD_BYTES).decode()
    return _NON_WORD_CHARACTERS.sub("", text)


def _normalize_date(date: str) -> str:
    try:
        parsed = parsedate_tz(date[:100])
        return str(mktime_tz(parsed)) if parsed else date
    except (ValueError, OverflowError, IndexError):
        return date
