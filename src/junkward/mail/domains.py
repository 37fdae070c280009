"""Registrable domains, from the Public Suffix List."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_MAX_HOST_LENGTH = 255


@cache
def load_suffix_list() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    # Encoding the list's international names would double its load time, so hosts are decoded.
    return PublicSuffixList(accept_encoded_idn=False)


def get_registrable_domain(host: str) -> str:
    """Return the registrable part of a host name or address, such as `example.co.uk`."""
    return _find_registrable_domain(host.rpartition("@")[2][-_MAX_HOST_LENGTH:])


def is_public_suffix(domain: str) -> bool:
    return bool(load_suffix_list().publicsuffix(domain, accept_unknown=False) == domain)


def get_domain_label(domain: str) -> str:
    """Return the label that the owner of a registrable domain chose, such as `example`."""
    return domain.partition(".")[0]


def get_top_level_domain(domain: str) -> str:
    return domain.rpartition(".")[2]


@lru_cache(maxsize=4096)
def _find_registrable_domain(host: str) -> str:
    host = host.partition(":")[0].strip(".").lower()
    if host.replace(".", "").isdigit():
        return host
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    return load_suffix_list().privatesuffix(host) or host
