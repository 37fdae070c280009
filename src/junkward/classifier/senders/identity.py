"""Determine a message's sender identity, and what else is needed to verify it."""

from functools import lru_cache
from typing import NamedTuple

from junkward.classifier.prior.names import (
    get_compact_label,
    get_distinctive_name,
    is_name_in_label,
)
from junkward.classifier.prior.public_domains import is_platform, is_shared_domain
from junkward.domain.senders import (
    BULK_STREAM,
    PERSONAL_STREAM,
    PLATFORM_STREAM_PREFIX,
    Authentication,
    SenderRecord,
)
from junkward.mail.addresses import parse_addresses
from junkward.mail.authentication import AuthenticationResults
from junkward.mail.author import Author, parse_author
from junkward.mail.body import Body, Url
from junkward.mail.domains import get_registrable_domain
from junkward.mail.fingerprint import hash_text
from junkward.mail.mime import Message
from junkward.mail.route import find_relay

MAX_TARGET_DOMAINS = 12
_FORWARDING_HEADERS = frozenset({"x-forwarded-to", "x-forwarded-for", "resent-from", "resent-to"})
_LIST_HEADERS = frozenset({"list-post", "mailing-list"})


class Sender(NamedTuple):
    record: SenderRecord
    author: Author
    envelope_domain: str
    reply_address: str
    links: set[Url]
    link_domains: set[str]

    def has_name_of(self, domain: str) -> bool:
        return is_name_in_label(self.author.name, get_compact_label(domain))


def identify_sender(message: Message, results: AuthenticationResults, body: Body) -> Sender:
    author, links = parse_author(message), body.get_links()
    authentication = results.check_alignment(author.domain)
    if author.other_addresses and authentication is Authentication.ALIGNED:
        authentication = Authentication.UNALIGNED
    name = get_distinctive_name(author.name)
    # A list that rewrites From gives all of its members one address.
    is_rewritten = author.address in parse_addresses(message.get_header("list-post"))
    is_shared = is_rewritten or is_shared_domain(author.domain)
    address = f"{author.address} {name}" if is_rewritten else author.address
    if not author.address or author.other_addresses:
        identity = ""
    elif authentication is Authentication.ALIGNED:
        identity = address if is_shared else author.domain
    else:
        relay = min(results.get_passing_domains(), default="") or find_relay(message)
        identity = f"{address} via {relay}"
    envelope_address = _get_address(message, "return-path")
    envelope_domain = get_registrable_domain(envelope_address)
    reply_address = _get_address(message, "reply-to")
    link_domains = {get_registrable_domain(host) for host in {host for host, _ in links}}
    is_relayed = (
        not _LIST_HEADERS.isdisjoint(message.headers)
        or (is_shared and "_at_" in author.address)  # a service that masks addresses
        or (
            authentication is not Authentication.ALIGNED
            and _is_forwarded(message, results, envelope_address)
        )
    )
    targets = {get_registrable_domain(reply_address), *link_domains} - {""}
    if is_relayed:
        targets.discard(envelope_domain)  # a list adds links to itself
    record = SenderRecord(
        hash_text(author.address),
        identity and hash_text(identity),
        name and hash_text(name),
        "" if is_shared else author.domain,
        authentication,
        is_relayed,
        bool(results.get_passing_domains()),
        _get_stream(message, author, name),
        " ".join(map(hash_target, sorted(targets)[:MAX_TARGET_DOMAINS])),
    )
    return Sender(record, author, envelope_domain, reply_address, links, link_domains)


def _get_stream(message: Message, author: Author, name: str) -> str:
    if "list-unsubscribe" in message.headers and "list-post" not in message.headers:
        return BULK_STREAM
    if is_platform(author.domain):
        return PLATFORM_STREAM_PREFIX + hash_text(name)
    local_part = author.address.partition("@")[0]
    is_person = is_name_in_label(author.name, local_part) and not is_name_in_label(
        local_part, get_compact_label(author.domain)
    )
    return PERSONAL_STREAM if is_person else ""


@lru_cache(maxsize=1024)
def hash_target(domain: str) -> str:
    return hash_text(domain, 4)


def _is_forwarded(message: Message, results: AuthenticationResults, envelope_address: str) -> bool:
    return (
        ("list-id" in message.headers and bool(results.get_passing_domains()))
        or not _FORWARDING_HEADERS.isdisjoint(message.headers)
        or results.has_result("arc", "pass")
        or envelope_address.startswith(("srs0", "srs1"))
        or "+caf_=" in envelope_address  # Gmail's forwarding
    )


def _get_address(message: Message, name: str) -> str:
    return "".join(parse_addresses(message.get_header(name))[-1:])
