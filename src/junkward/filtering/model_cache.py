"""Keep a model's scorer current with its stored examples and its model file."""

import logging
import threading
from dataclasses import replace

from more_itertools import chunked

from junkward.classifier.model import InvalidModelError, Model
from junkward.classifier.parameters import DEFAULT_PARAMETERS, Parameters
from junkward.classifier.scoring import Scorer
from junkward.classifier.senders.knowledge import SenderKnowledge
from junkward.domain.labels import SHARED_MODEL
from junkward.storage.database import Database
from junkward.storage.examples import ExampleRepository, ModelMetadata

log = logging.getLogger(__name__)

_UPDATE_BATCH_SIZE = 2000


class ModelCache:
    def __init__(
        self,
        database: Database,
        model_name: str = SHARED_MODEL,
        parameters: Parameters = DEFAULT_PARAMETERS,
    ) -> None:
        self.parameters = parameters
        self.examples = ExampleRepository(database, model_name)
        self._lock = threading.Lock()
        self._scorer = Scorer()
        self._revision = 0
        self._cache_key: tuple[int, ...] = ()

    def get_scorer(self) -> Scorer:
        """Return a scorer that includes the training and fits of other processes."""
        database = self.examples.database
        with self._lock, database.begin_read():
            metadata = self.examples.get_metadata()
            key = (metadata.dataset_id, metadata.fitted_revision, database.rollback_count)
            if key != self._cache_key or metadata.revision < self._revision:  # as after `restore`
                model = self._load_model(metadata)
                self._scorer = Scorer(
                    model, senders=SenderKnowledge(self.examples), parameters=self.parameters
                )
                self._revision, self._cache_key = model.revision, key
            if metadata.revision > self._revision:
                self._scorer, self._revision = self._apply_new_revisions(), metadata.revision
            return self._scorer

    def _apply_new_revisions(self) -> Scorer:
        scorer = replace(self._scorer, senders=SenderKnowledge(self.examples))
        removed = self.examples.find_removed_examples(self._revision)
        added = self.examples.iterate_added_examples(self._revision)
        for batch in chunked(added, _UPDATE_BATCH_SIZE):
            scorer, removed = scorer.apply_example_changes(removed, batch), []
        return scorer.apply_example_changes(removed, []) if removed else scorer

    def _load_model(self, metadata: ModelMetadata) -> Model:
        if not metadata.fitted_revision:
            return Model()
        try:
            model = Model.load(self.examples.model_path)
            if model.dataset_id != metadata.dataset_id or model.revision < metadata.fitted_revision:
                raise InvalidModelError("it was fitted on other examples")
        except InvalidModelError as error:
            log.warning(
                "The model %s cannot be used (%s). It is refitted from the training examples.",
                self.examples.model_path,
                error,
            )
            return Model()
        return model
