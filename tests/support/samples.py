"""The demo's synthetic mail, for tests of the real model."""

from junkward.demo.samples import SampleGenerator
from tests.support.messages import replace_headers

SPAM_TEMPLATE_COUNT, HAM_TEMPLATE_COUNT = 17, 20

_generator = SampleGenerator(seed=1)
TRAINING_SPAM = [sample.raw for sample in _generator.create_samples("spam", 3)]
TRAINING_HAM = [sample.raw for sample in _generator.create_samples("ham", 3)]
INITIAL_EXAMPLE_COUNTS = (len(TRAINING_SPAM), len(TRAINING_HAM))


class SampleFactory:
    def __init__(self, seed):
        self._generator = SampleGenerator(seed)

    def create_message(self, kind, index=0, **headers):
        return replace_headers(self._generator.create_sample(kind, index).raw, **headers)

    def create_spam(self, index=0, **headers):
        return self.create_message("spam", index % SPAM_TEMPLATE_COUNT, **headers)

    def create_ham(self, index=0, **headers):
        return self.create_message("ham", index % HAM_TEMPLATE_COUNT, **headers)

    def create_false_negative(self):
        """Return a message of a campaign that the model of TRAINING_SPAM does not detect."""
        return self.create_message("campaign")
