"""Compare the identity that a message claims with the domain that the server verified."""

import re
from collections.abc import Iterator

from junkward.classifier.prior import names, public_domains
from junkward.classifier.senders.identity import Sender
from junkward.domain.senders import Authentication
from junkward.mail.domains import get_domain_label, get_registrable_domain

_SIGNAL_BY_AUTHENTICATION = {
    Authentication.NONE: "unauthenticated",
    Authentication.SPF_FAILED: "authentication_failed",
    Authentication.DMARC_FAILED: "authentication_failed",
}
_MIN_UNSPACED_LABEL_LENGTH = 5


def detect_claim_signals(sender: Sender, text: str) -> Iterator[str]:
    domain, record = sender.author.domain, sender.record
    if record.is_relayed and sender.record.has_verified_relay:
        if record.authentication is not Authentication.ALIGNED:
            yield "relayed"
    elif record.authentication in _SIGNAL_BY_AUTHENTICATION:
        yield _SIGNAL_BY_AUTHENTICATION[record.authentication]
    if record.authentication is Authentication.ALIGNED and public_domains.is_established(domain):
        yield "established_domain"
        return
    if _has_foreign_brand(sender):
        yield "brand_from_other_domain"
    elif public_domains.is_free_mail(domain):
        yield from _detect_free_mail_signals(sender)
    else:
        yield from _detect_agreement_signals(sender, text)
    if sender.reply_address not in ("", sender.author.address) and not record.is_relayed:
        reply_domain = get_registrable_domain(sender.reply_address)
        if public_domains.is_free_mail(reply_domain):
            yield "reply_to_free_mail"
        elif reply_domain != domain and not sender.has_name_of(reply_domain):
            yield "reply_to_other_domain"


def _has_foreign_brand(sender: Sender) -> bool:
    domain, words = sender.author.domain, names.split_name(sender.author.name)
    brand = public_domains.find_brand(words)
    if not brand or names.is_related_domain(domain, brand):
        return False
    if not sender.record.authentication.is_aligned_or_unknown:
        return True
    if public_domains.is_free_mail(domain):
        is_person = len(words) == 2 and public_domains.GENERIC_NAME_WORDS.isdisjoint(words)
        return not (is_person and "".join(words) != brand and words[1] in sender.author.address)
    # A message that links only to the brand gains a phisher nothing.
    link_domains = sender.link_domains
    return not (
        public_domains.is_established(domain)
        or (
            link_domains
            and all(
                get_domain_label(item) == brand and not names.is_suspect_variant(item)
                for item in link_domains
            )
        )
    )


def _detect_free_mail_signals(sender: Sender) -> Iterator[str]:
    name = sender.author.name
    if not public_domains.GENERIC_NAME_WORDS.isdisjoint(names.split_name(name)) and "@" not in name:
        yield "role_at_free_mail"
    elif _has_name_in_address(sender):
        yield "name_matches_address"


def _detect_agreement_signals(sender: Sender, text: str) -> Iterator[str]:
    domain, authentication = sender.author.domain, sender.record.authentication
    is_own_domain = not public_domains.is_tenant_domain(domain)
    is_name_match = is_own_domain and sender.has_name_of(domain)
    is_text_match = is_own_domain and _is_label_in_text(names.get_compact_label(domain), text)
    if authentication in (Authentication.ALIGNED, Authentication.UNKNOWN):
        if is_name_match:
            yield "name_matches_domain"
        if is_text_match:
            yield "domain_in_text"
    elif sender.record.has_verified_relay and (is_name_match or is_text_match):
        # A forger agrees with the From domain for free, but seldom passes for any domain.
        yield "unverified_agreement"
    if is_name_match or not sender.author.name or sender.record.is_relayed:
        return
    if authentication is Authentication.UNKNOWN and public_domains.is_established(domain):
        return
    other_domains = {get_registrable_domain(sender.reply_address), *sender.link_domains}
    if any(map(sender.has_name_of, other_domains - {domain})):
        yield "name_matches_link"
    elif sender.links or not _has_name_in_address(sender):  # else a person, writing from work
        yield "unrelated_name"


def _has_name_in_address(sender: Sender) -> bool:
    return names.is_name_in_label(sender.author.name, sender.author.address.partition("@")[0])


def _is_label_in_text(label: str, text: str) -> bool:
    """An address does not count, because any sender can quote its own."""
    text = text.lower()
    if len(label) < _MIN_UNSPACED_LABEL_LENGTH:
        text = text.replace("-", "")
        return (
            len(label) > 1
            and label in text
            and bool(re.search(rf"(?<![\w@]){re.escape(label)}\b", text))
        )
    # Bytes, because deleting from them is several times faster.
    compact_text, encoded = text.encode().translate(None, b" -"), label.encode()
    count = compact_text.count(encoded)
    return count > 0 and count > compact_text.count(b"@" + encoded)
