"""Read the verdict of a filter that ran at delivery. As a feature, it would leak the label."""

import re

from junkward.domain.points import VERSION_PREFIX
from junkward.mail.mime import Message

# Each header, and the start of its value on mail that the provider delivers to Junk.
_JUNK_VALUE_BY_HEADER = {
    "x-spam": r"yes|spam|high",
    "x-spam-flag": r"yes",
    "x-spam-status": r"yes",
    "x-forefront-antispam-report": r".*\bSFV:(?:SPM|SKS|SKB|BLK)",
    "x-ms-exchange-organization-scl": r"[5-9]",
    "x-microsoft-antispam-mailbox-delivery": r".*\bdest:J",
    "x-yahoofilteredbulk": r".",
    "x-apple-action": r"junk",
    "x-gmx-antispam": r"[1-9]",
    "x-pm-spam-action": r"spam",
}
VERDICT_HEADERS = tuple(_JUNK_VALUE_BY_HEADER)
_MAX_HOP_CHARACTERS = 1000
# A sender can add text to the hop on which its message enters, but cannot remove the protocol.
_LOCAL_HOP = re.compile(r"(?!.*\bwith \w*SMTP)(?:by |.*\bwith \w*LMTP)", re.IGNORECASE)


def has_provider_junk_verdict(message: Message) -> bool:
    return any(
        re.match(pattern, message.get_header(name).strip(), re.IGNORECASE)
        for name, pattern in _JUNK_VALUE_BY_HEADER.items()
        if name in message.headers
    )


def has_own_junk_verdict(message: Message) -> bool:
    """A sender cannot put a header above the hop on which the message entered the server."""
    if VERSION_PREFIX not in message.get_header("x-spam-status"):
        return False
    for name, value in message.iterate_raw_headers("x-spam-status", "received"):
        if name != "received":
            return value.startswith("Yes")
        if len(value) > _MAX_HOP_CHARACTERS or not _LOCAL_HOP.match(value):
            break
    return False
