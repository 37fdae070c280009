"""A scorer that depends only on a marker word, so that no model change can break an IMAP test.

`python -m tests.support.stub_scorer` is the junkward command with this scorer installed.
"""

import sys
from types import SimpleNamespace

import numpy as np

from junkward.classifier.scoring import LOG_ODDS_PER_MARGIN, ScoreBatch, Scorer
from junkward.domain.labels import ExampleCounts
from junkward.filtering.extraction import extract_features
from junkward.filtering.trainer import Trainer

SPAM_WORD, BORDERLINE_SPAM_WORD, UNSURE_WORD = "stubspam", "stubborderline", "stubunsure"
_HAM_SCORE = 0.001
_SCORE_BY_WORD = {SPAM_WORD: 0.999, BORDERLINE_SPAM_WORD: 0.95, UNSURE_WORD: 0.6}


def _compute_margin(score):
    return (np.log(score / (1 - score)) - np.log(9)) / LOG_ODDS_PER_MARGIN


def _hash_word(word):
    index = extract_features([f"\n{word}".encode()], for_training=True).token_text_index
    return next(
        t for t, text in index.get_texts(index.tokens, include_private=True) if text == word
    )


_SCORE_BY_TOKEN = {_hash_word(word): score for word, score in _SCORE_BY_WORD.items()}


def _score_messages(_, batch):
    sets, baseline = batch.token_sets, _compute_margin(_HAM_SCORE)
    scores, contributions = np.full(len(sets), _HAM_SCORE), np.zeros(len(sets.hashes))
    for token, score in _SCORE_BY_TOKEN.items():
        scores[sets.get_row_indices()[sets.hashes == token]] = score
        contributions[sets.hashes == token] = _compute_margin(score) - baseline
    return ScoreBatch(
        scores.tolist(), sets, contributions, np.zeros(len(sets)), np.full(len(sets), baseline)
    )


def install_stub_scorer(patcher):
    patcher.setattr(Scorer, "score_messages", _score_messages)
    patcher.setattr(Scorer, "is_ready", True)
    patcher.setattr(Scorer, "can_detect_spam", True)
    patcher.setattr(ExampleCounts, "has_enough_ham", True)
    patcher.setattr(Trainer, "is_fit_due", lambda _: False)


if __name__ == "__main__":
    from junkward.cli.main import main

    install_stub_scorer(SimpleNamespace(setattr=setattr))
    sys.exit(main())
