import numpy as np

from junkward.classifier.counts import TokenCounts
from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.classifier.features.versions import equalize_versions
from junkward.classifier.threshold import choose_threshold
from junkward.classifier.vocabulary import Vocabulary
from junkward.domain.labels import Label, LabelSource, TrainingExample


def test_threshold_rises_with_the_ham_margins_and_with_a_small_sample():
    margins = np.random.default_rng(0).normal(-1, 0.2, 3000)
    typical, small_sample, shifted = (
        choose_threshold(values, values + 2, -1)
        for values in (margins, margins[:20], margins + 0.5)
    )
    assert np.quantile(margins, 0.999) < typical < min(small_sample, shifted)


def test_two_examples_of_a_small_class_put_a_token_in_the_vocabulary():
    frequencies = np.array([[0, 1], [0, 2], [2, 0], [4, 1]], np.int32)
    counts = TokenCounts(np.arange(4, dtype=np.uint32), frequencies, np.array([5000, 40], np.int32))
    assert Vocabulary.from_counts(counts).tokens.tolist() == [1, 3]


def test_new_feature_group_is_equally_common_in_both_classes():
    tokens = np.array([1, Group.PAIR << GROUP_SHIFT], np.uint32)
    versions = {False: [1] * 30 + [2] * 10, True: [2] * 20}
    examples = [
        TrainingExample("", Label(is_spam, LabelSource.BULK), tokens, feature_version=version)
        for is_spam in versions
        for version in versions[is_spam]
    ]
    lengths = [len(example.tokens) for example in equalize_versions(examples)]
    assert lengths == [1] * 30 + [2] * 10 + [2] * 5 + [1] * 15
