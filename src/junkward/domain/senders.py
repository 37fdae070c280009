"""The sender of a message, as far as the receiving server could verify it."""

from enum import StrEnum
from typing import NamedTuple


class Authentication(StrEnum):
    """The values are stored."""

    UNKNOWN = "unknown"  # the server recorded no results
    ALIGNED = "aligned"  # DKIM or SPF passed for the From domain
    UNALIGNED = "unaligned"  # they passed only for another domain
    NONE = "none"  # nothing passed
    SPF_FAILED = "spf_failed"  # and nothing passed for the From domain
    DMARC_FAILED = "dmarc_failed"

    @property
    def is_aligned_or_unknown(self) -> bool:
        return self in (Authentication.ALIGNED, Authentication.UNKNOWN)

    @property
    def has_failed(self) -> bool:
        return self in (Authentication.SPF_FAILED, Authentication.DMARC_FAILED)


# One address can send several streams of mail. On a platform, each display name is also one.
BULK_STREAM, PERSONAL_STREAM, PLATFORM_STREAM_PREFIX = "bulk", "personal", "platform:"


class SenderRecord(NamedTuple):
    """What a training example keeps of its sender."""

    address_hash: str = ""
    identity_hash: str = ""  # empty if the From header has no address, or several
    name_hash: str = ""
    domain: str = ""  # empty if unrelated senders share it
    authentication: Authentication = Authentication.UNKNOWN
    is_relayed: bool = False  # by a mailing list or a forwarder, which can break authentication
    has_verified_relay: bool = False  # SPF or DKIM passed for some domain
    stream: str = ""
    target_hashes: str = ""  # of the domains of its links and its Reply-To, separated by spaces


class SenderCount(NamedTuple):
    sender: SenderRecord
    is_spam: bool
    example_count: int


class SenderHeaders(NamedTuple):
    """What the override rules need besides the record. It is not stored."""

    address: str = ""
    other_addresses: tuple[str, ...] = ()
    list_id: str = ""
    message_id: str = ""
    references: str = ""  # In-Reply-To and References, unparsed
