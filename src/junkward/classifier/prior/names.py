"""Compare display names with domains, and recognize generated or obfuscated names."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from junkward.classifier.prior.public_domains import GENERIC_NAME_WORDS, has_uncommon_tld
from junkward.mail.domains import get_domain_label
from junkward.mail.folding import fold_text

_WORD = re.compile(r"[^\W_]+")
_MAX_NAME_CHARACTERS = 200
_STOP_WORDS = frozenset({"the", "and", "for", "from", "via", "your"})
# What a brand adds to its name for a second domain. A phisher adds "secure" or "login" instead.
_MAILING_AFFIXES = (
    r"(?:e|em|e?mails?|mailer|mailing|news|newsletters?|info|marketing|group|hq|inc|cards?)?"
)
_PHISHING_AFFIX = re.compile(
    "secur|log[io]n|signin|verif|auth|account|support|update|confirm|unlock"
)
_CONSONANT_RUN = re.compile(r"[bcdfghjklmnpqrstvwxz]{5}")
_COMMON_CLUSTERS = re.compile(r"t?sch|[cstpg]h|ck|ng|st|([^aeiouy])\1")
_INTERLEAVED_DIGITS = re.compile(r"\d[a-z]{1,3}\d+[a-z]|[a-z]\d+[a-z]{1,3}\d")
_IRREGULAR_CASE = re.compile(r"[a-z][A-Z]{2,}[a-z]|(?:[a-z][A-Z][a-z]?){3}")
# A capital I for an l, or letters with separators between them.
_ASCII_OBFUSCATION = re.compile(r"\b[A-Z]?[a-z]+I+[a-z]*I[a-z]*\b|\b(?:[A-Za-z][._*]){5}")
_MIXED_SCRIPTS = re.compile(
    "[A-Za-z][\u0370-\u052f]+[A-Za-z]|[\u0400-\u052f][A-Za-z]+[\u0400-\u052f]"
)
_STYLED_LETTERS = re.compile(
    "[\U0001d400-\U0001d7ff\U0001f130-\U0001f189\u24b6-\u24e9\u1d00-\u1d2b]{2}"
    "|[A-Za-z][\u200b-\u200f\u2060-\u2064\ufeff\u034f\u0332-\u0338\u0610-\u065f]+[A-Za-z]"
)


@lru_cache(maxsize=1024)
def split_name(name: str) -> tuple[str, ...]:
    """Return the words of a display name, folded and in lower case."""
    return tuple(_WORD.findall(fold_text(name[:_MAX_NAME_CHARACTERS]).lower()))


def get_distinctive_name(name: str) -> str:
    """Return the name without generic words: "Northbank Security Team" gives "northbank"."""
    return "".join(word for word in split_name(name) if word not in GENERIC_NAME_WORDS)


def get_compact_label(domain: str) -> str:
    return get_domain_label(domain).replace("-", "")


@lru_cache(maxsize=4096)
def is_name_in_label(name: str, label: str) -> bool:
    """Return True if `label`, a domain label or local part, is derived from `name`."""
    words = split_name(name)
    if len(label) < 2 or not words:
        return False
    if label in words or (len(label) > 3 and label in "".join(words)):
        return True
    if len(words) > 1 and "".join(word[0] for word in words).startswith(label):
        return True
    if len(words) > 2 and label.startswith("".join(word[0] for word in words[:3])):
        return True
    return any(
        word in label if len(word) > 3 else label.startswith(word) or label.endswith(word)
        for word in (*words, *map("".join, pairwise(words)))
        if len(word) > 2 and word not in GENERIC_NAME_WORDS and word not in _STOP_WORDS
    )


def is_related_domain(domain: str, label: str) -> bool:
    """Return True for a plausible second domain, such as `label-mail.com` or `label.de`."""
    prefix, _, suffix = get_domain_label(domain).partition(label)
    if label not in domain or has_uncommon_tld(domain):
        return False
    return all(re.fullmatch(_MAILING_AFFIXES, affix.strip("-")) for affix in (prefix, suffix))


def is_suspect_variant(domain: str) -> bool:
    """Return True for what phishers add to a brand: a word about logins, or an uncommon TLD."""
    return has_uncommon_tld(domain) or _PHISHING_AFFIX.search(get_domain_label(domain)) is not None


@lru_cache(maxsize=1024)
def is_generated(text: str) -> bool:
    """Return True if a label or local part looks like random characters."""
    lowered = text.lower()
    return bool(
        _CONSONANT_RUN.search(_COMMON_CLUSTERS.sub("c", lowered))
        or _INTERLEAVED_DIGITS.search(lowered)
        or _IRREGULAR_CASE.search(text)
    )


def is_obfuscated(text: str) -> bool:
    if _ASCII_OBFUSCATION.search(text):
        return True
    return not text.isascii() and bool(_MIXED_SCRIPTS.search(text) or _STYLED_LETTERS.search(text))


def has_emoji(text: str) -> bool:
    return not text.isascii() and any(
        character > "\u2190" and unicodedata.category(character) == "So" for character in text
    )
