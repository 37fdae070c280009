"""The user's labels, by sender identity, address and stream."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from junkward.domain.senders import PLATFORM_STREAM_PREFIX, SenderCount, SenderRecord

BLOCKING_CORRECTION_COUNT = 2  # one suffices for an address with no ham
MIN_HAM_DESPITE_SPAM = 3


@dataclass(slots=True)
class _AddressHistory:
    ham_counts: dict[str, int] = field(default_factory=dict)  # by stream
    spam_streams: tuple[str, ...] = ()
    junked_streams: tuple[str, ...] = ()  # one for each correction since the last restore


_NO_HISTORY = _AddressHistory()


class SenderHistory:
    def __init__(
        self, counts: Iterable[SenderCount] = (), corrections: Iterable[SenderCount] = ()
    ) -> None:
        """`corrections` has one item for each message, oldest first."""
        self._addresses = defaultdict[tuple[str, str], _AddressHistory](_AddressHistory)
        self._identity_ham: Counter[str] = Counter()
        self._ham_addresses: set[str] = set()  # under any identity
        self._restored_identities: set[str] = set()
        for sender, is_spam, count in counts:
            address = self._addresses[sender.identity_hash, sender.address_hash]
            if is_spam:
                address.spam_streams += (sender.stream,)
            else:
                address.ham_counts[sender.stream] = address.ham_counts.get(sender.stream, 0) + count
                self._identity_ham[sender.identity_hash] += count
                self._ham_addresses.add(sender.address_hash)
        for sender, is_spam, _ in corrections:
            address = self._addresses[sender.identity_hash, sender.address_hash]
            if is_spam:
                self._restored_identities.discard(sender.identity_hash)
                address.junked_streams += (sender.stream,)
            else:
                self._restored_identities.add(sender.identity_hash)
                address.junked_streams = ()

    def count_ham(self, sender: SenderRecord) -> int:
        return self._identity_ham[sender.identity_hash] if sender.identity_hash else 0

    def find_signal(self, sender: SenderRecord) -> str | None:
        if not sender.identity_hash:
            return None
        address = self._addresses.get((sender.identity_hash, sender.address_hash), _NO_HISTORY)
        if address.junked_streams and self._is_blocked(sender, address):
            return "junked_sender"
        if sender.identity_hash in self._restored_identities:
            return "restored_sender"
        if not address.spam_streams:
            return "known_sender" if self.count_ham(sender) else None
        if sum(address.ham_counts.values()) >= MIN_HAM_DESPITE_SPAM:
            return "known_sender"
        has_ham = sender.address_hash in self._ham_addresses
        return "spam_sender" if sender.stream in address.spam_streams and not has_ham else None

    def _is_blocked(self, sender: SenderRecord, address: _AddressHistory) -> bool:
        """A newsletter's corrections do not apply to the receipts from the same address."""
        is_platform = sender.stream.startswith(PLATFORM_STREAM_PREFIX)
        has_stream_ham = sender.stream in address.ham_counts
        if is_platform and has_stream_ham:  # scammers send invoices through the real platform
            return False
        count = len(address.junked_streams)
        if is_platform or has_stream_ham:
            count = address.junked_streams.count(sender.stream)
        # An example of feature version 1 has an address but no identity.
        legacy = self._addresses.get(("", sender.address_hash), _NO_HISTORY)
        return count >= (
            BLOCKING_CORRECTION_COUNT if address.ham_counts or legacy.ham_counts else 1
        )
