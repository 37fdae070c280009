import numpy as np
import pytest

from junkward.domain.labels import LabelSource
from junkward.filtering.extraction import extract_features
from junkward.filtering.refit import FitRejectedError, refit_model
from junkward.filtering.trainer import Trainer
from junkward.storage import examples
from tests.support.messages import create_sent_message, replace_headers, write_messages
from tests.support.samples import (
    HAM_TEMPLATE_COUNT,
    SPAM_TEMPLATE_COUNT,
    TRAINING_HAM,
    TRAINING_SPAM,
)
from tests.support.senders import train_model


def compute_scores(model, messages):
    return np.array(model.get_scorer().score_messages(extract_features(messages)).scores)


def score_all_ham(model, samples):
    return compute_scores(model, map(samples.create_ham, range(HAM_TEMPLATE_COUNT)))


def score_all_spam(model, samples):
    return compute_scores(model, map(samples.create_spam, range(SPAM_TEMPLATE_COUNT)))


@pytest.fixture
def model(trained_installation):
    with trained_installation.open_model() as model_cache:
        yield model_cache


def test_example_changes_the_next_score_and_its_removal_is_exact(model, samples):
    probes = [samples.create_spam(2), samples.create_ham(3), samples.create_false_negative()]
    original_scores, original_texts = (
        compute_scores(model, probes),
        model.examples.get_token_texts(),
    )
    (fingerprint,) = train_model(
        model, [samples.create_false_negative()], is_spam=True, source=LabelSource.DISCOVERY
    )
    assert compute_scores(model, probes)[2] > original_scores[2]
    Trainer(model).remove_example(fingerprint)
    assert compute_scores(model, probes).tolist() == original_scores.tolist()
    assert model.examples.get_token_texts() == original_texts


@pytest.mark.parametrize("is_refitted", [False, True])
@pytest.mark.parametrize(("kind", "is_spam"), [("campaign", True), ("new_spam", False)])
def test_one_correction_decides_only_its_near_duplicates(
    model, samples, kind, is_spam, is_refitted
):
    results = "mx.example.org; spf=pass smtp.mailfrom=relay.example"
    duplicates = [samples.create_message(kind, Authentication_Results=results) for _ in range(6)]
    assert ((compute_scores(model, duplicates) >= 0.9) != is_spam).all()
    train_model(model, duplicates[:1], is_spam=is_spam)
    if is_refitted:
        refit_model(model, only_if_due=False)
    assert ((compute_scores(model, duplicates) >= 0.9) == is_spam).all()
    assert score_all_ham(model, samples).max() < 0.5
    assert score_all_spam(model, samples).min() > 0.9


def test_cache_follows_the_training_and_refits_of_another_process(
    model, trained_installation, samples, tmp_path
):
    probes = [samples.create_false_negative()]
    directory, scores = (
        write_messages(tmp_path / "spam", probes),
        [compute_scores(model, probes)[0]],
    )
    for arguments in (["train", "--spam", directory], ["refit"], ["forget", "--all", "--yes"]):
        trained_installation.run_command(*arguments)
        scores.append(compute_scores(model, probes)[0])
    assert scores[0] < 0.9 < min(scores[1:3])
    assert scores[1] != scores[2]
    assert not model.get_scorer().is_ready


def test_rolled_back_example_does_not_stay_in_the_cache(model, samples):
    probes = [samples.create_false_negative()]
    original = compute_scores(model, probes)
    with pytest.raises(ZeroDivisionError), model.examples.database.begin_write():
        train_model(model, probes, is_spam=True)
        raise ZeroDivisionError
    train_model(model, [], is_spam=True)
    assert compute_scores(model, probes) == original


def test_provider_verdict_header_is_not_a_feature(empty_installation, samples):
    with empty_installation.open_model() as model:
        train_model(
            model, [replace_headers(raw, X_Spam_Flag="YES") for raw in TRAINING_SPAM], is_spam=True
        )
        train_model(model, TRAINING_HAM, is_spam=False)
        refit_model(model)
        assert score_all_spam(model, samples).min() > 0.9
        assert compute_scores(model, [samples.create_ham(X_Spam_Flag="YES")])[0] < 0.5


def test_mislabeled_examples_are_excluded_from_the_fit(model, samples):
    mislabeled = [samples.create_ham(index) for index in range(6)]
    train_model(model, mislabeled, is_spam=True, source=LabelSource.DISCOVERY)
    assert refit_model(model).excluded_count == 6
    assert compute_scores(model, mislabeled).max() < 0.5


def test_read_spam_from_rare_senders_is_excluded_from_the_fit(model, samples):
    ham = [samples.create_ham(index) for index in range(200)]
    read_spam = [samples.create_spam(3, From=f"sender{n}@host{n}.example") for n in range(12)]
    train_model(model, ham + read_spam, is_spam=False, source=LabelSource.DISCOVERY)
    assert refit_model(model).excluded_count == len(read_spam)
    assert compute_scores(model, [samples.create_spam(3)])[0] > 0.9


def test_refit_that_misclassifies_known_ham_is_rejected_and_not_retried(model, samples):
    mislabeled = [samples.create_ham(index) for index in range(600)]
    train_model(model, mislabeled, is_spam=True, source=LabelSource.BULK)
    with pytest.raises(FitRejectedError):
        refit_model(model)
    assert score_all_ham(model, samples).max() < 0.9
    assert not Trainer(model).is_fit_due()


def test_example_limit_keeps_explicit_and_recent_examples(model, samples, monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES_PER_CLASS", len(TRAINING_HAM) + 2)
    ham = [samples.create_ham(index) for index in range(5)]
    fingerprints = train_model(model, ham, is_spam=False, source=LabelSource.RETENTION)
    refit_model(model)
    assert model.examples.get_labels(fingerprints).keys() == set(fingerprints[3:])
    assert model.get_scorer().example_counts.ham == len(TRAINING_HAM) + 2


def test_rare_words_link_paths_and_long_numbers_are_never_stored(model, trained_installation):
    text = b"\r\ncard 4111-1111-1111-1111 at http://a.example/resetkey for everyone"
    messages = [
        create_sent_message("a@b.example") + text + extra for extra in (b"", b"", b" confidential")
    ]
    train_model(model, messages, is_spam=False)
    stored = b"".join(path.read_bytes() for path in trained_installation.directory.glob("[jm]*"))
    assert b"everyone" in stored
    assert not [
        secret for secret in (b"confidential", b"resetkey", b"4111-1111") if secret in stored
    ]
