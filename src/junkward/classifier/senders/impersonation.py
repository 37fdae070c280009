"""Detect mail that claims to be from one of the user's ham senders, but has another identity."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from junkward.classifier.features.hashing import select_text_tokens
from junkward.classifier.features.lookup import Hashes, find_indices
from junkward.classifier.prior.names import get_compact_label, is_related_domain, is_suspect_variant
from junkward.classifier.prior.public_domains import is_country_domain
from junkward.classifier.senders.identity import hash_target
from junkward.classifier.senders.lookalikes import LookalikeIndex, get_skeleton
from junkward.domain.labels import TrainingExample
from junkward.domain.senders import PERSONAL_STREAM, Authentication, SenderCount, SenderRecord
from junkward.domain.signals import ORGANIZATION_TOKENS, get_signal_token
from junkward.mail.domains import get_domain_label
from junkward.mail.fingerprint import hash_text

MIN_KNOWN_HAM_COUNT = 3
MIN_COPY_SIMILARITY, MIN_COPY_TOKENS = 0.6, 8
MAX_CANDIDATES = 5
_ESTABLISHED_TOKEN = get_signal_token("established_domain")
_MAIL_SERVICE_TOKEN = get_signal_token("mail_service")
_SIGNALS_BY_STRENGTH = ("lookalike_domain", "copied_message", "known_name")


class _Comparison(NamedTuple):
    """A message compared with a known sender's recent ham."""

    is_copy: bool  # never for a person, whose signature makes all short messages alike
    has_new_target: bool  # a link or Reply-To domain that the sender has not used
    has_own_target: bool  # a link or Reply-To at the sender's domain
    is_organization: bool  # its name belongs to its domain

    @property
    def is_redirected_copy(self) -> bool:
        return self.is_copy and self.has_new_target


class ImpersonationDetector:
    def __init__(
        self,
        counts: Iterable[SenderCount] = (),
        load_ham: Callable[[str], Sequence[TrainingExample]] = lambda _: (),
    ) -> None:
        """`load_ham` returns the recent ham of an identity."""
        self._load_ham = lru_cache(maxsize=64)(load_ham)
        ham = [item for item in counts if not item.is_spam and item.sender.identity_hash]
        ham_counts: Counter[str] = Counter()
        for sender, _, count in ham:
            ham_counts[sender.identity_hash] += count
        self._ham_domains = {item.sender.domain for item in ham}
        self._by_domain: dict[str, SenderRecord] = {}
        self._by_name: defaultdict[str, dict[str, SenderRecord]] = defaultdict(dict)
        self._authenticated: set[str] = set()
        unauthenticated = set()
        for sender, _, _ in ham:
            is_aligned = sender.authentication is Authentication.ALIGNED
            if not (
                is_aligned or sender.is_relayed or sender.authentication is Authentication.UNKNOWN
            ):
                unauthenticated.add(_get_claimed_identity(sender))
            if ham_counts[sender.identity_hash] >= MIN_KNOWN_HAM_COUNT:
                self._add_known_sender(sender)
        self._authenticated -= unauthenticated
        self._lookalikes = LookalikeIndex(self._by_domain)

    def find_signal(self, sender: SenderRecord, tokens: Hashes) -> str | None:
        """`sender` must have no ham history of its own."""
        if (claimed_identity := _get_claimed_identity(sender)) in self._authenticated:
            return self._check_authentication(sender, tokens, claimed_identity)
        if sender.domain and sender.domain in self._ham_domains:
            known = self._by_domain.get(sender.domain)
            return known and self._check_relay(sender, tokens, known)
        domains = sorted(self._lookalikes.find_domains(sender.domain)) if sender.domain else []
        same_name_senders = list(self._by_name.get(sender.name_hash, {}).values())
        if not (domains or same_name_senders) or _ESTABLISHED_TOKEN in tokens:
            return None
        signals = {
            self._check_domain(sender, tokens, self._by_domain[domain])
            for domain in domains[:MAX_CANDIDATES]
        }
        signals |= {
            self._check_name(sender, tokens, known)
            for known in same_name_senders[:MAX_CANDIDATES]
            if known.domain not in domains and known.address_hash != sender.address_hash
        }
        return next((signal for signal in _SIGNALS_BY_STRENGTH if signal in signals), None)

    def _add_known_sender(self, sender: SenderRecord) -> None:
        if sender.authentication is Authentication.ALIGNED:
            self._authenticated.add(sender.identity_hash)
        if sender.is_relayed and sender.authentication is not Authentication.ALIGNED:
            return  # a list's template is not its member's
        name_hashes = [sender.name_hash]
        if sender.domain:
            self._by_domain[sender.domain] = sender
            name_hashes.append(hash_text(get_compact_label(sender.domain)))
        for name_hash in filter(None, name_hashes):
            self._by_name[name_hash][sender.identity_hash] = sender

    def _check_authentication(
        self, sender: SenderRecord, tokens: Hashes, identity: str
    ) -> str | None:
        """Check mail that claims the domain or address of a sender that always authenticated."""
        if sender.authentication.is_aligned_or_unknown:
            return None
        comparison = self._compare_with_ham(sender, tokens, identity)
        if comparison.is_redirected_copy:
            return "forged_sender"
        if sender.is_relayed:
            return None
        if sender.has_verified_relay:
            # The sender may have started to use a service without setting it up for its domain.
            is_forged = comparison.has_new_target and _MAIL_SERVICE_TOKEN not in tokens
        else:
            # A plain alias breaks SPF, but not DMARC, since the signature survives.
            is_forged = (
                comparison.has_new_target or sender.authentication is Authentication.DMARC_FAILED
            )
        return (
            "forged_sender"
            if is_forged and sender.authentication.has_failed
            else "authentication_lapsed"
        )

    def _check_relay(self, sender: SenderRecord, tokens: Hashes, known: SenderRecord) -> str | None:
        """Check mail from a known domain through a new relay, where nothing was authenticated."""
        if sender.is_relayed or sender.authentication is Authentication.ALIGNED:
            return None
        comparison = self._compare_with_ham(sender, tokens, known.identity_hash)
        is_forged = comparison.is_redirected_copy and not comparison.has_own_target
        return "copied_message" if is_forged else None

    def _check_domain(
        self, sender: SenderRecord, tokens: Hashes, known: SenderRecord
    ) -> str | None:
        """Check mail from a domain that resembles the known sender's."""
        comparison = self._compare_with_ham(sender, tokens, known.identity_hash)
        label, known_label = get_domain_label(sender.domain), get_domain_label(known.domain)
        has_same_name = known.identity_hash in self._by_name.get(sender.name_hash, {})
        is_verified = sender.authentication.is_aligned_or_unknown
        is_misspelling = known_label not in label or len(label) == len(known_label) + 1
        if (
            is_misspelling
            and get_compact_label(sender.domain) != get_compact_label(known.domain)
            and get_skeleton(label) == get_skeleton(known_label)
        ):
            return "lookalike_domain"  # a homoglyph is always deliberate
        if is_misspelling or is_suspect_variant(sender.domain) or not is_verified:
            has_only_known_targets = comparison.has_own_target and not comparison.has_new_target
            is_imitation = comparison.is_copy or (
                has_same_name and not (is_verified and has_only_known_targets)
            )
            return "lookalike_domain" if is_imitation else None
        if not has_same_name or (label == known_label and is_country_domain(sender.domain)):
            return None
        if comparison.is_redirected_copy:
            return "copied_message"
        is_plausible = comparison.has_own_target or is_related_domain(sender.domain, known_label)
        return None if is_plausible else "known_name"

    def _check_name(self, sender: SenderRecord, tokens: Hashes, known: SenderRecord) -> str | None:
        """Check mail with the known sender's name from an unrelated domain."""
        comparison = self._compare_with_ham(sender, tokens, known.identity_hash)
        if sender.is_relayed:
            return "copied_message" if comparison.is_redirected_copy else None
        if comparison.is_copy:
            return "copied_message"
        return (
            "known_name" if comparison.is_organization and not comparison.has_own_target else None
        )

    def _compare_with_ham(self, sender: SenderRecord, tokens: Hashes, identity: str) -> _Comparison:
        examples = self._load_ham(identity)
        targets = set(sender.target_hashes.split())
        own_targets = {hash_target(example.sender.domain) for example in examples}
        known_targets = own_targets.union(*(item.sender.target_hashes.split() for item in examples))
        automated = [item.tokens for item in examples if item.sender.stream != PERSONAL_STREAM]
        text = select_text_tokens(tokens)
        similarities = (_compute_similarity(text, select_text_tokens(item)) for item in automated)
        return _Comparison(
            is_copy=len(text) >= MIN_COPY_TOKENS
            and max(similarities, default=0) >= MIN_COPY_SIMILARITY,
            has_new_target=not targets <= known_targets,
            has_own_target=not targets.isdisjoint(own_targets),
            is_organization=any(np.isin(ORGANIZATION_TOKENS, item).any() for item in automated[:3]),
        )


def _get_claimed_identity(sender: SenderRecord) -> str:
    """Return the identity that `sender` would have if it were authenticated."""
    return hash_text(sender.domain) if sender.domain else sender.address_hash


def _compute_similarity(first: Hashes, second: Hashes) -> float:
    return int(find_indices(first, second)[1].sum()) / math.sqrt(len(first) * len(second) or 1)
