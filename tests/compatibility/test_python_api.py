"""The estimators' names, parameters and fitted attributes in release 0.1.0."""

import re
from pathlib import Path

import pytest

from junkward.classifier import estimators

COUNTS, LABELS = [[3, 0], [2, 1], [0, 3], [1, 2]], ["spam", "spam", "ham", "ham"]
PUBLIC_NAMES = {
    # parameters, fitted attributes
    "BRODSClassifier": (
        "n_estimators max_features feature_draw solver resample combine learning_rate C "
        "random_state",
        "classes_ coef_ intercept_ stump_coef_ stump_intercept_ estimator_weights_ "
        "estimator_errors_",
    ),
    "GrahamClassifier": (
        "n_words threshold limit ham_weight min_count unknown",
        "classes_ word_probabilities_",
    ),
    "NaiveBayesClassifier": ("alpha fit_prior class_prior", "classes_ feature_log_prob_"),
}


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_estimator_keeps_its_parameters_and_attributes(name):
    parameters, attributes = PUBLIC_NAMES[name]
    estimator = getattr(estimators, name)().fit(COUNTS, LABELS)
    assert set(parameters.split()) <= estimator.get_params().keys()
    assert set(attributes.split()) <= vars(estimator).keys()


def test_paper_variant_keeps_its_parameters():
    expected = {
        "n_estimators": 50,
        "max_features": 0.1,
        "feature_draw": "independent",
        "solver": "sgd",
        "resample": True,
        "combine": "votes",
        "learning_rate": 1.0,
        "C": 1.0,
    }
    parameters = estimators.BRODSClassifier.as_in_paper().get_params()
    assert {name: parameters[name] for name in expected} == expected


def test_documented_example_prints_its_documented_output(capsys):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "['spam' 'ham']\n"
