"""Fit on examples of several feature versions, without letting a version predict a class.

A group's tokens are comparable only between examples extracted since the group last changed. To
change the tokens of a group, increment FEATURE_VERSION and enter it below.
"""

from collections.abc import Sequence

import numpy as np

from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.classifier.features.lookup import Hashes, Mask
from junkward.domain.labels import TrainingExample

_VERSION_BY_GROUP = {Group.TRAIT: 2, Group.PAIR: 2, Group.SIGNAL: 2}


def equalize_versions(examples: Sequence[TrainingExample]) -> list[TrainingExample]:
    """Remove outdated groups, and then current ones until each is equally common in both classes.

    `examples` must be in an order that is unrelated to their content.
    """
    result = list(examples)
    is_spam = np.array([example.label.is_spam for example in examples])
    versions = np.array([example.feature_version for example in examples])
    for version in set(_VERSION_BY_GROUP.values()):
        is_covered = versions >= version
        coverage = min(is_covered[is_spam].mean(), is_covered[~is_spam].mean())
        for is_member in (is_spam, ~is_spam):
            surplus = np.flatnonzero(is_covered & is_member)[round(coverage * is_member.sum()) :]
            is_covered[surplus] = False
        is_retained = np.array([_VERSION_BY_GROUP.get(group) != version for group in Group])
        for index in np.flatnonzero(~is_covered):
            tokens = result[index].tokens
            result[index] = result[index]._replace(
                tokens=tokens[is_retained[tokens >> GROUP_SHIFT]]
            )
    return result


def mark_stable_tokens(tokens: Hashes) -> Mask:
    """Return a mask of the tokens that examples of every version can have."""
    is_stable = np.array([group not in _VERSION_BY_GROUP for group in Group])
    mask: Mask = is_stable[tokens >> GROUP_SHIFT]
    return mask
