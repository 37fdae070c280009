"""The hosts that a message's Received headers name."""

import re

from junkward.mail.domains import get_registrable_domain
from junkward.mail.mime import Message

_MAX_HOPS, _MAX_HOP_CHARACTERS = 8, 500
_PRIVATE_SUFFIXES = (".internal", ".local", ".localdomain", ".lan")
_RECEIVED_BY = re.compile(r"\bby\s+([a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,})(?![\w.-])")
_PUBLIC_ADDRESS = re.compile(
    r"[\[(](?:ipv6:)?(?!10\.|127\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.)"
    r"(\d{1,3}(?:\.\d{1,3}){3}|[23][0-9a-f]{3}:[0-9a-f:]{2,40})[\])]"
)
_HOST_NAME = re.compile(r"(?<![\w.=-])(?:[a-z0-9_-]{1,63}\.){1,10}[a-z]{2,}\b")


def find_public_address(hop: str) -> re.Match[str] | None:
    """Find the IP address of the client in a Received header, unless it is private."""
    return _PUBLIC_ADDRESS.search(hop[:_MAX_HOP_CHARACTERS].lower().partition(" by ")[0])


def find_receiver_domain(message: Message) -> str:
    for hop in message.headers.get("received", [])[:_MAX_HOPS]:
        host = _RECEIVED_BY.search(hop[:_MAX_HOP_CHARACTERS].lower())
        if host and not host[1].endswith(_PRIVATE_SUFFIXES):
            return get_registrable_domain(host[1])
    return ""


def find_relay(message: Message) -> str:
    """Identify the operator of the host that delivered the message to the user's server."""
    for hop in message.headers.get("received", [])[:_MAX_HOPS]:
        if address := find_public_address(hop):
            hosts = _HOST_NAME.findall(address.string[: address.start()])
            if not hosts:
                return ".".join(re.split("[.:]", address[1])[:3])
            # The last name is the reverse DNS name, unless the server gives only the HELO name.
            is_unverified = "unknown" in address.string[: address.start()]
            return get_registrable_domain(hosts[-1]) + "?" * is_unverified
    return ""
