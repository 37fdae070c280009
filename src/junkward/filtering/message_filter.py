"""Score a batch of messages and decide their dispositions. Every interface classifies here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.hashing import select_text_tokens
from junkward.classifier.features.lookup import Hashes
from junkward.classifier.scoring import ScoreBatch
from junkward.config.settings import Account, Settings
from junkward.domain.choices import Verdict
from junkward.domain.decisions import (
    CLEAR_HAM_SCORE,
    UNSURE_THRESHOLD,
    Decision,
    Disposition,
    Reason,
    SenderFacts,
    decide_disposition,
)
from junkward.domain.senders import SenderHeaders
from junkward.filtering.model_cache import ModelCache
from junkward.mail.addresses import parse_message_ids
from junkward.mail.fingerprint import hash_text
from junkward.storage.accounts import AccountRepository, CorrespondenceRepository

_MAX_REFERENCES = 100
# A list may add a footer to the user's message. Anyone can reuse its Message-ID, but not its text.
_MIN_SENT_TEXT_FRACTION, _MAX_ADDED_TOKENS = 0.9, 80
_UNKNOWN_SENDER = SenderFacts()


class ClassificationBatch(NamedTuple):
    scoring: ScoreBatch
    decisions: list[Decision]
    can_detect_spam: bool

    def get_effective_verdicts(self) -> list[Verdict]:
        """Return what each message's content and the override rules say about its label."""
        verdicts = []
        for index, (_, disposition, reason) in enumerate(self.decisions):
            is_impersonation = reason is Reason.SCORE and self.scoring.is_impersonation(index)
            if disposition is Disposition.JUNK or is_impersonation:
                verdicts.append(Verdict.SPAM)
            else:
                is_clear_ham = self.can_detect_spam and self.scoring.scores[index] < CLEAR_HAM_SCORE
                verdicts.append(Verdict.HAM if is_clear_ham else Verdict.UNSURE)
        return verdicts


class MessageFilter:
    def __init__(self, model_cache: ModelCache, settings: Settings, account: Account) -> None:
        self._model_cache, self._account = model_cache, account
        self._policy = settings.get_policy(account)

    @property
    def is_fit_imminent(self) -> bool:
        """True if there are enough examples for the first fit, which has not finished."""
        scorer = self._model_cache.get_scorer()
        return scorer.example_counts.is_sufficient and not scorer.can_detect_spam

    def classify_messages(
        self, batch: FeatureBatch, *, is_in_junk: bool = False
    ) -> ClassificationBatch:
        scorer = self._model_cache.get_scorer()
        scoring, is_ready = scorer.score_messages(batch), scorer.is_ready
        # Correspondence changes no decision on mail outside Junk that scores as ham.
        needs_lookup = [is_in_junk or score >= UNSURE_THRESHOLD for score in scoring.scores]
        senders = self._get_sender_facts(batch, needs_lookup)
        decisions = [
            decide_disposition(
                score, sender, self._policy, is_model_ready=is_ready, is_in_junk=is_in_junk
            )
            for score, sender in zip(scoring.scores, senders, strict=True)
        ]
        return ClassificationBatch(scoring, decisions, scorer.can_detect_spam)

    def _get_sender_facts(
        self, batch: FeatureBatch, needs_lookup: Sequence[bool]
    ) -> list[SenderFacts]:
        examples = self._model_cache.examples
        account_id = AccountRepository(examples.database, self._account).get_state().id
        if not (account_id or self._policy.allow or self._policy.block):
            return [_UNKNOWN_SENDER] * len(batch)
        hashes = [
            _hash_correspondence(headers) if is_needed else []
            for headers, is_needed in zip(batch.headers, needs_lookup, strict=True)
        ]
        correspondence = CorrespondenceRepository(examples.database, account_id)
        known_hashes = correspondence.find_hashes(value for values in hashes for value in values)
        all_facts = []
        for index, (headers, values) in enumerate(zip(batch.headers, hashes, strict=True)):
            may_be_forged = (
                self._account.is_own_address(headers.address)
                or bool(headers.other_addresses)
                or batch.senders[index].authentication.has_failed
            )
            facts = SenderFacts(
                headers.address,
                headers.list_id,
                may_be_forged,
                other_addresses=headers.other_addresses,
            )
            if not known_hashes.isdisjoint(values):
                address_hash, id_hash, *reference_hashes = values
                sent_texts = (
                    correspondence.find_sent_texts(id_hash) if id_hash in known_hashes else []
                )
                facts = facts._replace(
                    is_correspondent=address_hash in known_hashes,
                    is_reply=not known_hashes.isdisjoint(reference_hashes),
                    has_explicit_spam=examples.has_explicit_spam_from_sender(address_hash),
                    is_own_message=any(
                        _is_sent_text(batch.token_sets[index], text) for text in sent_texts
                    ),
                )
            all_facts.append(facts)
        return all_facts


def _hash_correspondence(headers: SenderHeaders) -> list[str]:
    """Hash the sender's address, the message's own Message-ID, and each one that it refers to."""
    own_id = "".join(parse_message_ids(headers.message_id)[:1])
    references = parse_message_ids(headers.references)[:_MAX_REFERENCES]
    return [hash_text(value) for value in (headers.address, own_id, *references)]


def _is_sent_text(tokens: Hashes, sent_text: bytes) -> bool:
    text, sent = select_text_tokens(tokens), np.frombuffer(sent_text, "<u4")
    shared_count = len(np.intersect1d(text, sent, assume_unique=True))
    is_complete = shared_count >= _MIN_SENT_TEXT_FRACTION * len(sent)
    return is_complete and len(text) - shared_count <= _MAX_ADDED_TOKENS
