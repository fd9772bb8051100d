import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from divbench import DensityPreservingKFold, InputError, RepresentativeSplit
from divbench_builtin.splitters import probes
from divbench_builtin.splitters.density_preserving import closest_pairs

METHODS = ["difficulty", "difficulty-basic", "kernel", "dps", "random"]
X, y = make_classification(
    240, 5, n_informative=3, n_redundant=0, n_classes=3, weights=[0.6, 0.3], random_state=0
)


def held_out(X, y, **options):
    ((train, test),) = RepresentativeSplit(**options).split(X, y)
    assert sorted([*train, *test]) == list(range(len(X)))
    return test


@pytest.mark.parametrize("method", METHODS)
def test_splits_are_stratified_repeatable_and_free_of_units_and_column_order(method):
    test = held_out(X, y, method=method)
    assert len(test) == 30
    assert np.abs(np.bincount(y[test]) - np.bincount(y) / 8).max() < 1
    rescaled = X * 2.0 ** np.array([600, -600, 0, 30, 1])
    assert test.tolist() == held_out(X[:, ::-1], y, method=method).tolist()
    assert test.tolist() == held_out(rescaled, np.array(list("abc"))[y], method=method).tolist()
    assert test.tolist() != held_out(X, y, method=method, random_state=1).tolist()


@pytest.mark.parametrize(("size", "rows"), [(0.1, 24), (0.101, 25), (0.9, 216), (7, 7), (1, 1)])
@pytest.mark.filterwarnings("ignore:too rare to have a test row")
def test_sizes_follow_scikit_learn(size, rows):
    assert len(held_out(X, y, test_size=size, method="difficulty-basic")) == rows


def test_one_fit_estimates_the_error_of_a_model_that_is_no_probe():
    model = LogisticRegression()
    random = cross_val_score(
        model, X, y, cv=StratifiedShuffleSplit(100, test_size=30, random_state=0)
    )
    splitters = [RepresentativeSplit(random_state=seed) for seed in range(16)]
    chosen = np.array([cross_val_score(model, X, y, cv=each) for each in splitters])
    assert np.sqrt(np.mean((chosen - random.mean()) ** 2)) < 0.6 * random.std()


@pytest.mark.parametrize("method", ["difficulty", "dps"])
def test_without_labels_the_test_rows_resemble_the_table(method):
    def energy(test):
        return 2 * cdist(X[test], X).mean() - cdist(X[test], X[test]).mean() - cdist(X, X).mean()

    random = np.mean(
        [energy(held_out(X, None, method="random", random_state=s)) for s in range(20)]
    )
    assert energy(held_out(X, None, method=method)) < 0.6 * random


@pytest.mark.parametrize("splitter", [RepresentativeSplit(), DensityPreservingKFold(4)])
def test_they_serve_as_cv(splitter):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, cv=splitter).fit(X, y)
    assert search.best_params_ == {"C": 1}
    assert search.n_splits_ == splitter.get_n_splits()
    assert "random_state=0" in repr(splitter)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "table",
    [
        np.ones((16, 2)),
        np.arange(16) % 2,
        np.random.default_rng(0).normal(size=(16, 80)),
        pd.DataFrame({"gaps": [np.nan, *range(5)] * 2 + [1] * 4, "town": list("abcd") * 4}),
    ],
    ids=["constant", "one tied column", "wide", "gaps and text"],
)
def test_awkward_tables_are_split(table, method):
    labels = np.repeat([0, 1, 2], [10, 4, 2])
    test = held_out(table, labels, method=method, test_size=0.5)
    assert np.bincount(labels[test]).tolist() == [5, 2, 1]


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (np.arange(240).astype(str).astype(object) + "x", {}, "split without a label"),
        (np.r_[y[:-1], np.nan], {}, "missing or non-finite labels"),
        (np.c_[y, y], {}, "one label for each"),
        (y, {"test_size": 0}, "leaves a part empty"),
        (y, {"test_size": 1.0}, "leaves a part empty"),
        (y, {"test_size": np.nan}, "leaves a part empty"),
        (y, {"test_size": 0.999}, "training part empty"),
        (y, {"test_size": 238}, "a class with no training rows"),
        (y, {"test_size": 0.2, "method": "dps"}, "0.5, 0.25"),
        (y, {"method": "best"}, "method"),
    ],
)
def test_bad_requests_are_explained(labels, options, cause):
    with pytest.raises(InputError, match=cause):
        held_out(X, labels, **options)


def test_limits_are_refused():
    with pytest.raises(InputError, match="up to 200 classes"):
        held_out(np.arange(804.0), np.arange(804) % 201)
    with pytest.raises(InputError, match="one subject or group"):
        next(RepresentativeSplit().split(X, y, groups=np.zeros(len(y))))
    with pytest.raises(InputError, match="power of two"):
        DensityPreservingKFold(6)
    with pytest.raises(InputError, match="cannot fill 8 folds"):
        next(DensityPreservingKFold().split(X[:5]))


def test_probes_by_subtraction_equal_models_fitted_afresh():
    held, rows = np.arange(0, 240, 4), X - X.mean(axis=0)
    training = np.delete(rows, held, axis=0), np.delete(y, held)
    nearest_mean, _, naive, _ = probes.Columnwise(rows, y)(held)
    linear = next(probes.Discriminants(rows, y)(held))
    for scores, model in [
        (nearest_mean, NearestCentroid()),
        (naive, GaussianNB()),
        (linear, LinearDiscriminantAnalysis(solver="lsqr")),
    ]:
        assert (scores.argmax(axis=1) == model.fit(*training).predict(rows[held])).all()
    (ridge,) = probes.Ridge(rows, y, lambda each: each, 5 * np.eye(5))(held)
    expected = Ridge(5).fit(training[0], np.eye(3)[training[1]]).predict(rows[held])
    assert ridge == pytest.approx(expected, abs=1e-6)
    votes = next(probes.Neighbours(rows, y, np.random.default_rng(0))(held))
    assert (
        votes.argmax(axis=1) == training[1][cdist(rows[held], training[0]).argmin(axis=1)]
    ).all()


@pytest.mark.parametrize("columns", [1, 3, 40])
def test_closest_pairs_equal_the_rule_applied_literally(columns):
    rows = np.random.default_rng(columns).exponential(size=(301, columns))
    distances, expected = cdist(rows, rows) + np.diag(np.full(301, np.inf)), []
    for _ in range(150):
        pair = np.unravel_index(distances.argmin(), distances.shape)
        expected.append(sorted(pair))
        distances[pair, :] = distances[:, pair] = np.inf
    assert np.sort(closest_pairs(rows)).tolist() == expected


def test_pairs_are_turned_to_balance_the_halves():
    rows = np.array([0, 1, 10, 12, 30, 33.0])
    halves = [rows[test].tolist() for _, test in DensityPreservingKFold(2).split(rows)]
    # 10 joins 1, which leaves the sums 11 and 12; then 33 joins the smaller.
    assert sorted(halves) == [[0, 12, 30], [1, 10, 33]]


def test_folds_partition_every_class_evenly():
    rows, labels = load_iris(return_X_y=True)
    folds = [test for _, test in DensityPreservingKFold().split(rows, labels)]
    assert sorted(np.concatenate(folds)) == list(range(150))
    assert {len(fold) for fold in folds} == {18, 19}
    assert set(np.ravel([np.bincount(labels[fold]) for fold in folds])) == {6, 7}


def test_the_splitters_can_be_cloned():
    from sklearn.base import clone

    from divbench import DensityPreservingKFold, RepresentativeSplit

    assert clone(RepresentativeSplit(0.25)).test_size == 0.25
    assert clone(DensityPreservingKFold(4)).n_splits == 4
