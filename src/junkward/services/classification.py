"""Classify and explain mail in files, without training on it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from junkward.config.settings import Settings
from junkward.domain.decisions import Decision
from junkward.domain.history import SHORT_ID_LENGTH
from junkward.domain.labels import SHARED_MODEL
from junkward.filtering.authserv import get_trusted_authserv_id
from junkward.filtering.extraction import extract_features
from junkward.filtering.file_batches import extract_file_batches
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.model_cache import ModelCache
from junkward.filtering.trainer import Trainer
from junkward.mail.mime import Message
from junkward.mail.sources import MailSource, RawMessage, SkippedFile, read_source
from junkward.reasons.descriptions import describe_decision
from junkward.reasons.explanations import Explanation
from junkward.storage.database import Database


class FileClassification(NamedTuple):
    source_name: str
    score: float
    decision: Decision


def open_model(database: Database, settings: Settings, account_name: str | None) -> ModelCache:
    if account_name is None:
        return ModelCache(database, SHARED_MODEL)
    return ModelCache(database, settings.select_accounts(account_name)[0].model_name)


class FileClassifier:
    """Without `account_name`, it uses the shared model and the rules of the first account."""

    def __init__(self, database: Database, settings: Settings, account_name: str | None) -> None:
        model_cache = open_model(database, settings, account_name)
        account = settings.get_default_account(account_name)
        self._authserv_id = get_trusted_authserv_id(database, account)
        self._message_filter = MessageFilter(model_cache, settings, account)
        self.skipped_files: list[SkippedFile] = []
        self.message_count = 0
        scorer = model_cache.get_scorer()
        self.example_counts = scorer.example_counts
        is_usable = scorer.model.is_fitted and not scorer.model.is_outdated
        if not is_usable and Trainer(model_cache).is_fit_due():
            from junkward.filtering.refit import FitRejectedError, refit_model

            with suppress(FitRejectedError):
                refit_model(model_cache)

    def classify_sources(self, sources: Sequence[MailSource]) -> Iterator[list[FileClassification]]:
        for batch in extract_file_batches(sources, authserv_id=self._authserv_id):
            scoring, decisions, _ = self._message_filter.classify_messages(batch.features)
            self.skipped_files += batch.skipped_files
            self.message_count += len(decisions)
            yield list(map(FileClassification, batch.source_names, scoring.scores, decisions))

    def explain_sources(self, sources: Sequence[MailSource]) -> Iterator[Explanation]:
        for item in (item for source in sources for item in read_source(source)):
            if isinstance(item, SkippedFile):
                self.skipped_files.append(item)
            else:
                self.message_count += 1
                yield self._explain_message(item)

    def _explain_message(self, item: RawMessage) -> Explanation:
        message = Message(item.raw)
        features = extract_features([item.raw], self._authserv_id, for_training=True)
        scoring, (decision,), _ = self._message_filter.classify_messages(features)
        text_index = features.token_text_index
        texts = dict(
            text_index.get_texts(text_index.tokens, include_private=True) if text_index else ()
        )
        contributions = scoring.get_contributions(0)
        return Explanation(
            features.fingerprints[0][:SHORT_ID_LENGTH],
            message.get_header("from"),
            message.get_header("subject"),
            scoring.scores[0],
            decision,
            contributions,
            texts,
            describe_decision(decision, contributions, texts),
            source_name=item.source_name,
        )
