"""Mail that is unlike the user's examples, with the real model."""

import math
import re

import numpy as np
import pytest

from junkward.domain.labels import LabelSource
from junkward.domain.signals import CONTEXT_SIGNALS, PRIOR_SIGNALS, get_signal_token
from junkward.filtering.extraction import extract_features
from junkward.filtering.refit import refit_model
from tests.support.samples import TRAINING_HAM, TRAINING_SPAM
from tests.support.senders import classify_message, create_message, train_model
from tests.support.synthetic import load_synthetic_messages

MESSAGES = load_synthetic_messages("development")
RAWS, IS_SPAM = [raw for raw, _ in MESSAGES], np.array([is_spam for _, is_spam in MESSAGES])
LIST_HEADER = b"List-Post: <mailto:talk@lists.example>\r\n"


@pytest.fixture(params=[0, 5, len(TRAINING_SPAM)], ids=["no spam", "5 spam", "fitted"])
def model(request, empty_installation):
    """Its ham is only list mail."""
    with empty_installation.open_model() as model_cache:
        ham = [LIST_HEADER + raw for raw in TRAINING_HAM]
        train_model(model_cache, ham, is_spam=False, source=LabelSource.BULK)
        spam = TRAINING_SPAM[: request.param]
        train_model(model_cache, spam, is_spam=True, source=LabelSource.BULK)
        refit_model(model_cache)
        yield model_cache


@pytest.mark.parametrize("has_results", [True, False])
def test_first_time_ham_stays_and_clear_phishing_is_junked(model, has_results):
    raws = RAWS if has_results else [re.sub(b"Authentication-Results.*\n", b"", r) for r in RAWS]
    scorer = model.get_scorer()
    is_junked = np.array(scorer.score_messages(extract_features(raws)).scores) >= 0.9
    assert scorer.is_ready
    assert is_junked[~IS_SPAM].sum() <= 1
    assert is_junked[IS_SPAM].mean() > 1 / 3


def test_contributions_add_up_to_every_score(model):
    train_model(model, RAWS[:3], is_spam=False)
    train_model(model, RAWS[-3:], is_spam=True)
    scoring = model.get_scorer().score_messages(extract_features(RAWS))
    log_odds = [scoring.get_contributions(index).log_odds for index in range(len(RAWS))]
    assert [1 / (1 + math.exp(-value)) for value in log_odds] == pytest.approx(scoring.scores)


def test_correction_of_a_campaign_applies_to_its_other_senders(model):
    def create_copy(index):
        text = (
            "Our agency rebuilds websites, ranks keywords and writes weekly reports for founders."
        )
        return create_message(f"<growth@agency{index}.example>", text * 2, "Quick idea for you")

    assert classify_message(model, create_copy(1))[0] == "keep"
    train_model(model, [create_copy(0)], is_spam=True)
    assert classify_message(model, create_copy(1))[0] == "junk"
    if model.get_scorer().model.is_fitted:
        refit_model(model, only_if_due=False)
    assert classify_message(model, create_copy(2))[0] == "junk"


def test_signal_tokens_are_distinct():
    names = [*PRIOR_SIGNALS, *CONTEXT_SIGNALS]
    assert len(set(map(get_signal_token, names))) == len(names)
