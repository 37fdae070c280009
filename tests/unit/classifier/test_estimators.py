import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from junkward.classifier.estimators import BRODSClassifier, GrahamClassifier, NaiveBayesClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        BRODSClassifier(),
        BRODSClassifier.as_in_paper(15, 0.5),
        GrahamClassifier(threshold=0.5),  # the checks expect predict to follow the likelier class
        NaiveBayesClassifier(),
    ],
    ids=repr,
)
def test_estimator_passes_scikit_learn_checks(estimator):
    checks = check_estimator(estimator, on_fail=None)
    failed_checks = {check["check_name"] for check in checks if check["status"] == "failed"}
    # That check fits on negative word counts.
    is_graham = isinstance(estimator, GrahamClassifier)
    assert failed_checks == ({"check_decision_proba_consistency"} if is_graham else set())


def test_paper_variant_follows_the_published_equations():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 30))
    y = np.where(X[:, :10].sum(axis=1) > 0, 1, -1)
    brods = BRODSClassifier.as_in_paper(12, 5, random_state=0).fit(X, y)
    votes = np.where(X @ brods.stump_coef_.T + brods.stump_intercept_ > 0, 1, -1)
    D = np.full(200, 1 / 200)
    for h, alpha in zip(votes.T, brods.estimator_weights_, strict=True):
        error = D[h != y].sum()
        if error >= 0.5:
            assert alpha == 0
            D = np.full(200, 1 / 200)
            continue
        assert alpha == pytest.approx(0.5 * np.log((1 - error) / error))
        D = D * np.exp(-alpha * h * y) / (2 * np.sqrt(error * (1 - error)))
    assert set(np.diff(brods.stump_coef_.indptr)) == {5}
    assert np.array_equal(brods.predict(X), np.sign(votes @ brods.estimator_weights_))


def test_boosting_reweights_rows_that_a_stump_separates_narrowly():
    X, y = [[-9], [-8], [-7], [-0.1], [0.1], [7]], [0, 0, 0, 0, 1, 1]
    boosted, unboosted = (
        BRODSClassifier(max_features=1.0, learning_rate=rate).fit(X, y) for rate in (3, 0)
    )
    assert unboosted.score(X, y) == 1
    assert boosted.decision_function(X)[4] > 1.5 * unboosted.decision_function(X)[4]


def test_stumps_with_error_0_and_error_one_half_get_finite_weights():
    perfect = BRODSClassifier(3, max_features=1.0, loss="sign").fit(
        [[-1], [-2], [1], [2]], [0, 0, 1, 1]
    )
    assert (perfect.estimator_errors_ == 0).all()
    assert perfect.predict([[-3], [3]]).tolist() == [0, 1]
    useless = BRODSClassifier(3).fit(np.zeros((4, 1)), [0, 1, 0, 1])
    assert (useless.estimator_weights_ == 0).all()
    assert useless.predict_proba([[5]]).tolist() == [[0.5, 0.5]]


def test_summed_margins_are_one_hyperplane_for_sparse_and_dense():
    X = np.random.default_rng(1).poisson(0.3, (60, 200)).astype(float)
    y = X[:, :20].sum(axis=1) > 6
    dense, sparse = (BRODSClassifier(random_state=0).fit(data, y) for data in (X, csr_array(X)))
    assert dense.decision_function(X) == pytest.approx(X @ sparse.coef_[0] + sparse.intercept_)


def test_graham_reproduces_the_worked_example():
    graham = GrahamClassifier().fit([[3, 4, 3], [2, 1, 7]], ["spam", "ham"])
    assert graham.word_probabilities_ == pytest.approx([0.6, 0.8, 0.3])
    assert graham.predict_proba([[1, 1, 0]])[0, 1] == pytest.approx(0.857, abs=5e-4)
    assert graham.predict([[1, 1, 0]]) == ["ham"]
    assert graham.set_params(threshold=0.85).predict([[1, 1, 0]]) == ["spam"]
    assert graham.set_params(n_words=1).predict_proba([[1, 1, 1]])[0, 1] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "estimator", [BRODSClassifier(random_state=0), GrahamClassifier(), NaiveBayesClassifier()]
)
def test_estimator_works_in_a_pipeline(estimator):
    texts = ["win cash now", "cheap pills now", "lunch on friday", "notes from friday"]
    pipeline = make_pipeline(CountVectorizer(), estimator).fit(
        texts, ["spam", "spam", "ham", "ham"]
    )
    assert pipeline.predict(["win pills now", "friday lunch notes"]).tolist() == ["spam", "ham"]
