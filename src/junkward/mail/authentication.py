"""The receiving server's Authentication-Results (RFC 8601), and their alignment (RFC 7489)."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from junkward.domain.senders import Authentication
from junkward.mail.domains import get_registrable_domain
from junkward.mail.mime import Message
from junkward.mail.route import find_public_address, find_receiver_domain

MAX_HEADERS, MAX_HEADER_CHARACTERS = 60, 8192
NO_TRUSTED_ID = "; none"  # it matches no header, and prevents inference

# Microsoft writes either no authserv-id or one under this domain.
_MICROSOFT, _ICLOUD = "microsoft.com", "icloud.com"
_AUTHSERV_ID_BY_RECEIVER = {"me.com": _ICLOUD, "apple.com": _ICLOUD} | dict.fromkeys(
    ("outlook.com", "office365.com", "exchangelabs.com"), _MICROSOFT
)
_LEXEME = re.compile(r'\\.?|["()]|[^\\"()]+', re.DOTALL)
_SYNTAX_CHARACTERS = re.compile(r"[\s;=]")
_METHOD = re.compile(r"\s*+(spf|dkim|dmarc|arc|auth)\s*+(?:/\s*+\d++\s*+)?=\s*+([a-z]{1,20})")
_PROPERTY = re.compile(r"\s(?:smtp|header)\s?\.\s?(mailfrom|helo|from|d|i)\s?=\s?(\S*)")
_DOMAIN_PROPERTIES = {"spf": ("mailfrom", "helo"), "dkim": ("d", "i"), "dmarc": ("from",)}


class MethodResult(NamedTuple):
    method: str
    result: str
    domain: str  # the registrable domain that was checked, if the server names it


class AuthenticationResults(NamedTuple):
    is_recorded: bool = False
    items: tuple[MethodResult, ...] = ()

    def has_result(self, method: str, *results: str) -> bool:
        return any(item.method == method and item.result in results for item in self.items)

    def get_passing_domains(self) -> list[str]:
        return [item.domain for item in self.items if item.result == "pass" and item.domain]

    def check_alignment(self, from_domain: str) -> Authentication:
        if not self.is_recorded:
            return Authentication.UNKNOWN
        if self.has_result("dmarc", "fail"):
            return Authentication.DMARC_FAILED
        passing_domains = self.get_passing_domains()
        if from_domain in passing_domains or MethodResult("dmarc", "pass", "") in self.items:
            return Authentication.ALIGNED
        if self.has_result("spf", "fail", "softfail"):
            return Authentication.SPF_FAILED
        if any(item.result == "temperror" for item in self.items):
            return Authentication.UNKNOWN
        if passing_domains:
            return Authentication.UNALIGNED
        # A pass that names no domain, such as a local login, shows no alignment or its absence.
        has_pass = any(item.result == "pass" and item.method != "arc" for item in self.items)
        return Authentication.UNKNOWN if has_pass else Authentication.NONE


def get_top_authserv_id(message: Message) -> str:
    """Return the normalized authserv-id of the first header, or "" if there is none."""
    value = message.get_header("authentication-results")
    return value and _get_authserv_id(_remove_comments(value))


def parse_authentication_results(message: Message, trusted_id: str | None) -> AuthenticationResults:
    """Parse the headers of `trusted_id`, which is "" if the server is known to write none.

    With None, as in a new account, the server's id is inferred from the Received headers.
    """
    if "authentication-results" not in message.headers:
        return AuthenticationResults()
    trusted_id = trusted_id or _infer_authserv_id(message, is_new_account=trusted_id is None)
    items: list[MethodResult] = []
    is_recorded = False
    for text in _iterate_trusted_headers(message, trusted_id):
        is_recorded, reported_methods = True, {item.method for item in items}
        if {"spf", "dkim"} <= reported_methods:  # a later DMARC result may be the sender's
            reported_methods.add("dmarc")
        items += [
            item
            for item in _parse_results(text)
            # iCloud writes a header for each signature.
            if item.method not in reported_methods or trusted_id == _ICLOUD
        ]
    return AuthenticationResults(is_recorded, tuple(items))


def _infer_authserv_id(message: Message, *, is_new_account: bool) -> str:
    names = list(message.headers)
    if "received" not in names[: names.index("authentication-results")]:
        return get_top_authserv_id(message)
    if not (is_new_account or _is_above_relay(message)):
        return ""
    if "icloudmta" in message.get_header("received").lower().partition("by ")[2]:
        return _ICLOUD
    domain = find_receiver_domain(message)
    return _AUTHSERV_ID_BY_RECEIVER.get(domain, domain)


def _is_above_relay(message: Message) -> bool:
    """Return True if the first header precedes the hop on which the message entered the server."""
    is_result = [
        name != "received"
        for name, value in message.iterate_raw_headers("authentication-results", "received")
        if name != "received" or find_public_address(value)
    ]
    return any(is_result[:1]) and not all(is_result)


def _iterate_trusted_headers(message: Message, trusted_id: str) -> Iterator[str]:
    """Yield the first block of headers of `trusted_id`. What follows came from the sender."""
    has_started = has_ended = False
    # Undecoded, because an encoded word in the envelope sender could decode to a result.
    headers = message.iterate_raw_headers("authentication-results", "received")
    for name, value in islice(headers, MAX_HEADERS):
        if name == "received":
            has_ended |= has_started and find_public_address(value) is not None
        elif _get_authserv_id(text := _remove_comments(value)) != trusted_id:
            has_ended |= has_started
        elif not has_ended or "dmarc=fail" in text:  # iCloud's block is below the sender's headers
            has_started = True
            yield text
        if has_ended and trusted_id != _ICLOUD:
            return


def _get_authserv_id(text: str) -> str:
    prefix = text.partition(";")[0]
    if "=" in prefix or not prefix.strip():
        return _MICROSOFT
    return get_registrable_domain(prefix.split()[0].partition("/")[0])


def _parse_results(text: str) -> Iterator[MethodResult]:
    for clause in text.split(";"):
        if match := _METHOD.match(clause):
            properties = dict(reversed(_PROPERTY.findall(clause)))
            values = filter(None, map(properties.get, _DOMAIN_PROPERTIES.get(match[1], ())))
            yield MethodResult(match[1], match[2], get_registrable_domain(next(values, "")))


def _remove_comments(value: str) -> str:
    """Remove nested comments, and unquote strings so that their content has no syntax."""
    pieces, depth, is_quoted = [], 0, False
    for lexeme in _LEXEME.findall(value[:MAX_HEADER_CHARACTERS].lower()):
        if lexeme == '"' and not depth:
            is_quoted = not is_quoted
        elif is_quoted or lexeme[0] == "\\":
            pieces.append("" if depth else _SYNTAX_CHARACTERS.sub("_", lexeme))
        elif lexeme in "()":
            depth = depth + 1 if lexeme == "(" else max(depth - 1, 0)
            pieces.append(" ")
        elif not depth:
            pieces.append(lexeme)
    return " ".join("".join(pieces).split())
