"""Find the known domain that another domain imitates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from junkward.classifier.prior.names import get_compact_label
from junkward.mail.folding import fold_text

# Short labels are one edit apart, or contained in each other, by chance.
MIN_LABEL_LENGTH = 5
_MAX_LABEL_LENGTH = 63
_CONFUSABLES = {"rn": "m", "vv": "w", "0": "o", "1": "l", "i": "l", "5": "s", "3": "e"}
_CONFUSABLE = re.compile("|".join(_CONFUSABLES))


def get_skeleton(domain: str) -> str:
    """Return a string that is equal for domains whose labels look the same."""
    label = fold_text(get_compact_label(domain)[:_MAX_LABEL_LENGTH])
    return _CONFUSABLE.sub(lambda match: _CONFUSABLES[match[0]], label)


class LookalikeIndex:
    def __init__(self, domains: Iterable[str]) -> None:
        self._by_skeleton: defaultdict[str, list[str]] = defaultdict(list)
        self._by_deletion: defaultdict[str, list[str]] = defaultdict(list)
        self.find_domains = lru_cache(maxsize=1024)(self._find_domains)
        for domain in domains:
            self._by_skeleton[skeleton := get_skeleton(domain)].append(domain)
            for variant in _iterate_deletions(skeleton):
                self._by_deletion[variant].append(domain)

    def _find_domains(self, domain: str) -> set[str]:
        """Return the domains whose label `domain` equals, contains at one end, or misspells."""
        skeleton = get_skeleton(domain)
        parts = [skeleton]
        for length in range(MIN_LABEL_LENGTH, len(skeleton)):
            parts += skeleton[:length], skeleton[-length:]
        matches = [self._by_skeleton.get(part, ()) for part in parts]
        matches += (self._by_deletion.get(variant, ()) for variant in _iterate_deletions(skeleton))
        return set().union(*matches) - {domain}


def _iterate_deletions(label: str) -> Iterator[str]:
    """Two labels that are one edit apart have one of these strings in common."""
    if len(label) >= MIN_LABEL_LENGTH:
        yield label
        yield from (label[:index] + label[index + 1 :] for index in range(len(label)))
