import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, ndtr
from scipy.stats import multivariate_normal
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from divbench_builtin.tasks.sampling.classifiers import CLASSIFIERS
from divbench_builtin.tasks.sampling.design import CLASSIFIER_SETS

STUDY = CLASSIFIER_SETS["study"]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def overlapping(seed, sizes=(60, 40, 30)):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), 3)) * (1 + 0.5 * y[:, None]) * [1, 3, 0.3] + y[:, None] * [2, 1, 0]
    return X, y


X, y = overlapping(0)
NEW = overlapping(1)[0]


def predictions(name):
    return CLASSIFIERS[name]().fit(X, y).predict(NEW)


def test_the_study_has_twenty():
    assert len(set(STUDY)) == 20
    assert set(CLASSIFIERS) == {*STUDY, *CLASSIFIER_SETS["modern"]}


@pytest.mark.parametrize("name", STUDY)
def test_distant_clusters_are_told_apart_through_scikit_learn(name):
    codes = np.arange(90) % 3
    rows = (
        np.random.default_rng(0).normal(size=(90, 2))
        + np.array([[20, 0], [-10, 17], [-10, -17]])[codes]
    )
    model = CLASSIFIERS[name]()
    assert is_classifier(model)
    assert cross_val_score(clone(model), rows, np.array(list("abc"))[codes], cv=2).min() == 1


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
@pytest.mark.parametrize("name", STUDY)
def test_a_constant_column_a_copied_column_and_a_tiny_class_are_accepted(name):
    labels = np.repeat([0, 1, 2], [30, 30, 1])
    rows = (
        np.random.default_rng(0).normal(size=(61, 2)) + np.array([[0, 0], [9, 9], [-9, 9]])[labels]
    )
    rows = np.column_stack([rows, rows[:, 0], np.ones(61)])
    assert CLASSIFIERS[name]().fit(rows, labels).score(rows, labels) > 0.95


@pytest.mark.parametrize("name", sorted(set(STUDY) - {"treec", "perlc", "nusvc", "gfc", "efc"}))
def test_consistent_classifiers_come_near_the_bayes_error(name):
    rng, labels = np.random.default_rng(0), np.arange(4600) % 2
    rows = rng.normal(size=(4600, 2)) + 2 * labels[:, None] * [1, 0]
    model = CLASSIFIERS[name]().fit(rows[:600], labels[:600])
    assert 1 - model.score(rows[600:], labels[600:]) == pytest.approx(ndtr(-1), abs=0.025)


def test_fisherc_is_least_squares():
    weights = np.linalg.lstsq(np.c_[X, np.ones(len(X))], np.eye(3)[y])[0]
    assert (predictions("fisherc") == (np.c_[NEW, np.ones(len(NEW))] @ weights).argmax(1)).all()


def log_gaussian(rows, covariance=None):
    covariance = np.cov(rows.T) if covariance is None else covariance
    return multivariate_normal(rows.mean(axis=0), covariance).logpdf(NEW)


def test_qdc_is_bayes_rule_for_fitted_gaussians():
    scores = [log_gaussian(X[y == c]) + np.log(np.mean(y == c)) for c in range(3)]
    assert (predictions("qdc") == np.argmax(scores, axis=0)).all()
    theirs = QuadraticDiscriminantAnalysis().fit(X, y).predict(NEW)
    assert np.mean(predictions("qdc") == theirs) > 0.98


def test_nmsc_shares_one_diagonal_covariance():
    shared = np.diag(sum(X[y == c].var(axis=0) * np.mean(y == c) for c in range(3)))
    scores = [log_gaussian(X[y == c], shared) + np.log(np.mean(y == c)) for c in range(3)]
    assert (predictions("nmsc") == np.argmax(scores, axis=0)).all()


def test_quadrc_sets_each_class_against_the_rest():
    scores = [log_gaussian(X[y == c]) - log_gaussian(X[y != c]) for c in range(3)]
    assert (predictions("quadrc") == np.argmax(scores, axis=0)).all()


def test_quadrc_is_fisherc_where_singular():
    singular = CLASSIFIERS["quadrc"]().fit(np.c_[X, X[:, 0]], y).predict(np.c_[NEW, NEW[:, 0]])
    assert (singular == predictions("fisherc")).all()


def test_pcldc_is_ldc_after_pca():
    pipeline = make_pipeline(PCA(0.9), LinearDiscriminantAnalysis()).fit(X, y)
    assert pipeline[0].n_components_ == 2
    assert (predictions("pcldc") == pipeline.predict(NEW)).all()


def test_klldc_drops_a_direction_that_only_the_class_means_span():
    labels = np.arange(400) % 2
    rows = np.random.default_rng(0).normal(size=(400, 2)) * [1, 0.1] + labels[:, None] * [0, 3]
    assert CLASSIFIERS["klldc"]().fit(rows, labels).score(rows, labels) < 0.6
    assert CLASSIFIERS["pcldc"]().fit(rows, labels).score(rows, labels) == 1


def test_naivebc_is_naive_bayes_on_ten_equal_bins():
    bins = KBinsDiscretizer(10, encode="ordinal", strategy="uniform")
    pipeline = make_pipeline(bins, CategoricalNB(alpha=1, min_categories=10)).fit(X, y)
    assert (predictions("naivebc") == pipeline.predict(NEW)).all()


def test_knnc_takes_the_k_of_least_leave_one_out_error():
    def vote(labels):
        counts = np.cumsum(np.eye(3)[labels], axis=0)
        return labels[np.argmax(counts.max(axis=1) == counts.max())]

    others = y[cdist(X, X).argsort(axis=1)[:, 1:]]
    k = 1 + np.argmin([np.mean([vote(row[:k]) for row in others] != y) for k in range(1, 51)])
    assert CLASSIFIERS["knnc"]().fit(X, y).k_ == k > 1
    expected = [vote(row[:k]) for row in y[cdist(NEW, X).argsort(axis=1)]]
    assert (predictions("knnc") == expected).all()


def test_parzenc_takes_the_width_of_least_leave_one_out_error():
    def decide(squared, width):
        logs = [logsumexp(-squared[:, y == c] / (2 * width**2), axis=1) for c in range(3)]
        return np.argmax(logs, axis=0)

    own = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    widths = np.sqrt(X.var(axis=0).sum() / 2.0 ** np.arange(14))
    width = min(widths, key=lambda each: np.mean(decide(own, each) != y))
    assert CLASSIFIERS["parzenc"]().fit(X, y).width_ == pytest.approx(width)
    assert (predictions("parzenc") == decide(cdist(NEW, X, "sqeuclidean"), width)).all()


def test_nusvc_takes_nu_from_the_nearest_neighbour():
    error = np.mean(y[cdist(X, X).argsort(axis=1)[:, 1]] != y)
    assert CLASSIFIERS["nusvc"]().fit(X, y).nu_ == pytest.approx(error)
    assert CLASSIFIERS["nusvc"]().fit(X + 100 * y[:, None], y).nu_ == 0.01


@pytest.mark.parametrize(("rows", "units"), [(100, 20), (1000, 100)])
def test_rbnc_learns_exclusive_or(rows, units):
    rng = np.random.default_rng(0)
    corners = rng.choice([-1.0, 1.0], size=(rows, 2))
    points = corners + rng.normal(scale=0.2, size=(rows, 2))
    model = CLASSIFIERS["rbnc"]().fit(points, corners.prod(axis=1))
    assert len(model.units_) == units
    assert model.predict([[1, 1], [1, -1], [-1, 1], [-1, -1]]).tolist() == [1, -1, -1, 1]


@pytest.mark.parametrize("name", ["gfc", "efc"])
def test_a_point_falls_away_from_where_the_forces_balance(name):
    # One mass at 0 and four at 3: 1 / x^2 = 4 / (3 - x)^2 at x = 1, not at the midpoint.
    model = CLASSIFIERS[name]().fit([[0.0]] + [[3.0]] * 4, [0, 1, 1, 1, 1])
    balance = {"gfc": 1.0, "efc": 3 / (1 + 4 ** (1 / 3))}[name]  # efc: 1 / x^3 = 4 / (3 - x)^3
    assert model.predict([[balance - 0.05], [balance + 0.05]]).tolist() == [0, 1]
