"""Classify a message that is being delivered, and train on one at a client's request."""

from collections.abc import Callable
from dataclasses import replace

from junkward.config.settings import Account, Settings
from junkward.domain.labels import Label, LabelSource
from junkward.domain.points import PAUSED, DeliveryVerdict, convert_decision
from junkward.filtering.authserv import get_trusted_authserv_id
from junkward.filtering.extraction import (
    build_feature_batch,
    extract_features,
    extract_message_features,
)
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import Trainer
from junkward.mail.authentication import NO_TRUSTED_ID
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message
from junkward.storage.delivery_verdicts import DeliveryVerdictLog
from junkward.storage.pause import PauseFile


class DeliveryService:
    """It serves one user. If `user` is None, it has the same model and rules as `classify`."""

    def __init__(
        self, settings: Settings, get_model_cache: Callable[[Account], ModelCache], user: str | None
    ) -> None:
        default = settings.get_default_account(None)
        account = settings.find_account_by_user(user) if user else None
        self._model_cache = get_model_cache(account or replace(default, has_own_model=False))
        rules = account or (Account() if user else default)
        self._message_filter = MessageFilter(self._model_cache, settings, rules)
        self._preset = settings.threshold_preset
        database = self._model_cache.examples.database
        # The server may not have added its Received header yet, so a position proves nothing.
        self._authserv_id = get_trusted_authserv_id(database, account or default) or NO_TRUSTED_ID
        self._verdict_log = DeliveryVerdictLog(database.directory)
        self._pause = PauseFile(database.directory)

    def classify_message(self, raw: bytes) -> DeliveryVerdict:
        if self._pause.get_end_time():
            return DeliveryVerdict(0, [PAUSED])
        message = Message(raw)
        features = extract_message_features(message, self._authserv_id)
        batch = build_feature_batch([features], for_training=False)
        scoring, (decision,), _ = self._message_filter.classify_messages(batch)
        verdict = convert_decision(decision, scoring.get_contributions(0), self._preset)
        if verdict.is_spam:
            self._verdict_log.add_fingerprint(compute_fingerprint(message))
        return verdict

    def label_message(self, raw: bytes, *, is_spam: bool) -> bool:
        """Return False if it already had that label."""
        batch = extract_features([raw], self._authserv_id, for_training=True)
        examples = batch.create_examples(Label(is_spam, LabelSource.COMMAND))
        return bool(Trainer(self._model_cache).add_examples(examples, batch.token_text_index))

    def forget_message(self, raw: bytes) -> bool:
        """Return False if it was no example. The weights keep it until the next refit."""
        fingerprint = compute_fingerprint(Message(raw))
        if self._model_cache.examples.get_label(fingerprint) is None:
            return False
        Trainer(self._model_cache).remove_example(fingerprint)
        return True
