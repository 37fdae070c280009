"""Detect the prior's signals in one message. `domain/signals.py` describes and weights them."""

import re
from collections.abc import Iterator

from junkward.classifier.prior import names, public_domains
from junkward.classifier.prior.claims import detect_claim_signals
from junkward.classifier.senders.identity import Sender
from junkward.mail.addresses import get_recipients
from junkward.mail.body import MAX_LINKS, URL, Body
from junkward.mail.fingerprint import get_untagged_subject
from junkward.mail.mime import Message

MAX_FEW_LINKS, MIN_MANY_LINKS = 3, 10
MIN_TEXT_CHARACTERS = 100

_REPLY_PREFIX = re.compile(r"(?:\[[^\]]{0,60}\] ?)?(?:re|aw|sv|antw)\s?:", re.IGNORECASE)
_ACTIVE_FILE_NAME = re.compile(r"\.(?:[sx]?html?|svg|exe|scr|js|vbs|lnk|iso|img)$", re.IGNORECASE)
_NAME_PUNCTUATION = re.compile(r"[_*#\[\]{}<>$]|\(\d\)")
_MIXED_CASE_WORD = re.compile(r"\b(?=[A-Za-z\d]{7,40}\b)(?=\w*[a-z])\w*[A-Z]\w*[A-Z]\w*")


def detect_signals(message: Message, sender: Sender, body: Body) -> list[str]:
    subject = get_untagged_subject(message)
    return [
        *detect_claim_signals(sender, f"{subject} {body.text}"),
        *_detect_address_signals(message, sender),
        *_detect_header_signals(message, sender, subject),
        *_detect_link_signals(sender, body),
        *_detect_body_signals(body),
    ]


def _detect_address_signals(message: Message, sender: Sender) -> Iterator[str]:
    name, address, domain = sender.author[:3]
    if sender.author.is_malformed and "from" in message.headers:
        yield "malformed_from"
    if public_domains.has_uncommon_tld(domain):
        yield "uncommon_tld"
    local_part, _, host = address.partition("@")
    header = message.get_header("from")
    start = header.lower().rfind(local_part)
    untagged_local_part = header[start : start + len(local_part)].partition("+")[0]
    if sender.record.domain and any(
        map(names.is_generated, [untagged_local_part, *host.split(".")[:-1]])
    ):
        yield "generated_address"
    if names.has_emoji(name) or _NAME_PUNCTUATION.search(name.rpartition("@")[2]):
        yield "decorated_name"
    is_platform_envelope = sender.envelope_domain != domain and public_domains.is_platform(
        sender.envelope_domain
    )
    if is_platform_envelope or public_domains.is_mail_service(sender.envelope_domain):
        yield "mail_service"
    elif sender.envelope_domain != domain and public_domains.has_uncommon_tld(
        sender.envelope_domain
    ):
        yield "uncommon_envelope"


def _detect_header_signals(message: Message, sender: Sender, subject: str) -> Iterator[str]:
    headers, recipients = message.headers, get_recipients(message)
    if names.is_obfuscated(f"{sender.author.name} {subject}"):
        yield "obfuscated_header"
    is_direct = "received" in headers and not sender.record.is_relayed
    if is_direct and recipients in ([], [sender.author.address]):
        yield "undisclosed_recipients"
    if any(address in subject.lower() for address in recipients[:3]):
        yield "recipient_in_subject"
    if _REPLY_PREFIX.match(subject) and ("in-reply-to" in headers or "references" in headers):
        yield "in_thread"
    if any(map(names.is_generated, _MIXED_CASE_WORD.findall(subject))):
        yield "generated_subject"
    if "list-post" in headers:
        yield "discussion_list"
    is_important = message.get_header("importance").lower() == "high"
    if is_important or message.get_header("x-priority")[:1] in ("1", "2"):
        yield "high_priority"


def _detect_link_signals(sender: Sender, body: Body) -> Iterator[str]:
    links, domains = sender.links, sender.link_domains
    foreign_domains = domains - {sender.author.domain}
    if sender.record.domain in domains:
        yield "links_to_own_domain"
    elif (
        body.html_parts
        and 0 < len(links) <= MAX_FEW_LINKS
        and not any(
            public_domains.is_mail_service(domain) or sender.has_name_of(domain)
            for domain in domains
        )
    ):
        yield "few_foreign_links"
    if len(links) >= MIN_MANY_LINKS:
        # Among that many, one unusual link is more likely a citation than the message's purpose.
        yield "many_links"
        return
    if any(map(public_domains.is_url_shortener, foreign_domains)):
        yield "shortened_link"
    hosts = [host for host, _ in links if not host.endswith(sender.author.domain or " ")]
    if any(map(public_domains.is_anonymous_host, hosts)):
        yield "anonymous_link"
    elif any(map(public_domains.has_uncommon_tld, foreign_domains)):
        yield "uncommon_link_tld"
    if any(url.startswith("http:") for html in body.html_parts for url in html.link_urls):
        yield "unencrypted_link"


def _detect_body_signals(body: Body) -> Iterator[str]:
    if any(_ACTIVE_FILE_NAME.search(part.filename[-10:]) for part in body.parts):
        yield "active_attachment"
    if not body.html_parts:
        return
    html = body.html_parts[0]
    if (
        html.has_image
        and len(" ".join(html.text.split(None, MIN_TEXT_CHARACTERS))) < MIN_TEXT_CHARACTERS
    ):
        yield "image_only"
    hosts = {host for host, _ in URL.findall(" ".join(html.urls[:MAX_LINKS]))}
    if any(map(public_domains.is_image_host, hosts)):
        yield "free_image_host"
    if not any(part.content_type == "text/plain" for part in body.parts):
        yield "html_without_text"
