"""The entries of the allow and block lists: addresses, domains and `list:LIST-ID`s."""

import re
from collections.abc import Iterable
from enum import StrEnum

from junkward.util.errors import UsageError

LIST_PREFIX = "list:"

# Both exceed the specificity of a domain entry, which is its length.
_ADDRESS_SPECIFICITY, _LIST_SPECIFICITY = 2000, 1000
_MAX_ENTRY_CHARACTERS = 1000
_DOMAIN = r"(?:[\w-]{1,63}\.)+[\w-]{1,63}"
_ENTRY = re.compile(
    rf"[\w.+=%'-]+@[\w.-]+|{_DOMAIN}|\.[\w-]{{2,63}}|{LIST_PREFIX}[^\s<>,;*]+", re.IGNORECASE
)


class SenderList(StrEnum):
    """The values are the keys in config.toml."""

    ALLOW = "allow"
    BLOCK = "block"

    @property
    def opposite(self) -> "SenderList":
        return SenderList.BLOCK if self is SenderList.ALLOW else SenderList.ALLOW


def parse_entry(text: str) -> str:
    """Accept an entry as it is typed, or pasted from a mail client."""
    entry = text[:_MAX_ENTRY_CHARACTERS].strip(" \t\r\n,;\"'“”‘’\u00a0\u200b").lower()
    prefix = LIST_PREFIX if entry.startswith(LIST_PREFIX) else ""
    if bracketed := re.fullmatch(r"[^<>]*<([^<>]+)>", entry):
        entry = bracketed[1].strip()
    entry = entry.removeprefix(prefix).strip().removeprefix("mailto:").rstrip(".")
    entry = prefix + re.sub(r"^\*?@|^\*(?=\.)", "", entry)
    if not (_ENTRY.fullmatch(entry) or _ENTRY.fullmatch(entry := entry.removeprefix("."))):
        raise UsageError(
            f"{text[:100]!r} is no entry. Give an address (pat@example.org), a domain "
            "(example.org), a top-level domain (.example) or list:LIST-ID."
        )
    return entry if prefix or entry.isascii() else _encode_domain(entry)


def is_same_entry(first: str, second: str) -> bool:
    return first.strip().lower().lstrip("@.") == second.strip().lower().lstrip("@.")


def compute_specificity(entries: Iterable[str], address: str, list_id: str = "") -> int:
    """Rank the best matching entry: an address, then a list, then the longest domain. 0 is none."""
    specificity, domain = 0, f".{address.rpartition('@')[2]}"
    for entry in map(str.lower, entries):
        if entry == address:
            return _ADDRESS_SPECIFICITY
        if entry.removeprefix(LIST_PREFIX) == list_id:
            specificity = _LIST_SPECIFICITY
        elif domain.endswith(f".{entry.lstrip('@.')}"):
            specificity = max(specificity, len(entry.lstrip("@.")))
    return specificity


def _encode_domain(entry: str) -> str:
    """Mail headers have an international domain in its ASCII form."""
    prefix, domain = re.fullmatch(r"(.*@|\.|)(.*)", entry).groups()  # type: ignore[union-attr]
    try:
        return prefix + domain.encode("idna").decode()
    except UnicodeError:
        raise UsageError(f"{domain!r} is not a valid domain. Check its spelling.") from None
