"""The sender of each training example, as columns, and the labels counted by sender."""

from collections.abc import Sequence
from typing import Any

from junkward.domain.senders import Authentication, SenderRecord

# In the order of SenderRecord's fields. All but the last are in the index `examples_by_sender`.
SENDER_COLUMNS = (
    "sender_hash", "identity_hash", "name_hash", "sender_domain", "authentication", "is_relayed",
    "has_verified_relay", "stream", "target_hashes",
)  # fmt: skip


def parse_sender(row: Sequence[Any]) -> SenderRecord:
    address, identity, name, domain, authentication, is_relayed, has_verified_relay, *rest = row
    flags = bool(is_relayed), bool(has_verified_relay)
    return SenderRecord(
        address, identity, name, domain, Authentication(authentication), *flags, *rest
    )
