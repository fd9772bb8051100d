import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from divbench import DpSelector, InputError
from divbench.catalog.registry import load_catalog
from divbench.kernels.crossings import GrowingTree


def crossings(X, groups):
    first, second = minimum_spanning_tree(squareform(pdist(X))).nonzero()
    return np.count_nonzero(groups[first] != groups[second])


def naive_selection(X, y, k, target=None, alpha=1.0):
    def criterion(columns):
        value = crossings(X[:, columns], y) / len(X)
        if target is not None:
            pooled, domains = np.vstack([X, target])[:, columns], np.repeat([0, 1], len(X))
            value += 2 * alpha * np.sqrt(max(0, 1 - 2 * crossings(pooled, domains) / len(pooled)))
        return value

    chosen, values = [], []
    for _ in range(k):
        value, best = min(
            (criterion([*chosen, j]), j) for j in range(X.shape[1]) if j not in chosen
        )
        chosen.append(best)
        values.append(value)
    return chosen, values


def problem(seed=0, rows=90, columns=8, classes=2):
    """The first three columns carry the class; in the target the first has moved."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    X, target = rng.normal(size=(2, rows, columns))
    for sample in X, target:
        sample[:, :3] += y[:, None] * [4, 2, 1]
    target[:, 0] += 8
    return X, y, target


@pytest.mark.parametrize("seed", range(4))
def test_growing_tree_counts_what_scipy_counts(seed):
    rng = np.random.default_rng(seed)
    rows = [2, 3, 131, 300][seed]
    X = rng.standard_t(2, size=(rows, 5)) * 10.0 ** rng.integers(-2, 3, 5)
    X[: rows // 2, 1] += 1e4
    groups = rng.integers(3, size=rows)
    tree = GrowingTree(groups)
    for j, column in enumerate(np.ascontiguousarray(X.T)):
        assert tree.crossings_with(column) == crossings(X[:, : j + 1], groups)
        tree.add(column)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("alpha", [None, 0.0, 0.2, 1.0])
@pytest.mark.parametrize("standardize", [False, True])
def test_matches_a_naive_selection_step_for_step(classes, alpha, standardize):
    X, y, target = problem(classes, classes=classes)
    target = None if alpha is None else target
    selector = DpSelector(5, alpha=alpha or 0.0, standardize=standardize).fit(X, y, target)
    if standardize:
        scale = StandardScaler().fit(X).transform
        X, target = scale(X), None if target is None else scale(target)
    order, values = naive_selection(X, y, 5, target, alpha)
    assert selector.order_.tolist() == order
    assert selector.criterion_ == pytest.approx(values)


def test_alpha_one_avoids_the_planted_shifted_columns_that_alpha_zero_takes():
    frame = load_catalog().datasets["planted"].load().groupby(["domain", "class"]).head(300)
    source, target = (rows.drop(columns="domain") for _, rows in frame.groupby("domain"))
    X, y, target = source.drop(columns="class"), source["class"], target.drop(columns="class")

    def kinds(alpha):
        names = DpSelector(5, alpha=alpha).fit(X, y, target).get_feature_names_out()
        return [name.partition("_")[0] for name in names]

    assert kinds(0).count("shifted") >= 4
    wary = kinds(1)
    assert "shifted" not in wary
    assert wary.count("invariant") >= 3


def test_per_domain_scaling_forgives_a_column_that_only_moved():
    X, y, target = problem(rows=300)
    assert DpSelector(1).fit(X, y, target).order_ != [0]
    forgiving = DpSelector(1, alpha=0.2, per_domain=True)
    assert forgiving.fit(X, y, target).order_ == [0]
    target[:, 0] = 5
    assert forgiving.fit(X, y, target).order_ != [0]


@parametrize_with_checks([DpSelector(), DpSelector(2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_units_and_row_order_change_nothing():
    X, y, target = problem()
    expected = DpSelector(5).fit(X, y, target).order_
    units, rows = (
        10.0 ** np.arange(-9, 12, 3)[np.arange(8) % 7],
        np.random.default_rng(1).permutation(90),
    )
    assert (DpSelector(5).fit(X[rows] * units, y[rows], target * units).order_ == expected).all()


def test_tied_columns_in_rows_sorted_by_label_do_not_look_predictive():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 200)
    X = np.column_stack([rng.integers(2, size=400), np.zeros(400), rng.normal(2 * y)])
    selector = DpSelector(2).fit(X, y)
    assert selector.order_.tolist() == [2, 0]
    assert DpSelector(1).fit(X[:, :1], y).criterion_[0] == pytest.approx(0.5, abs=0.08)
    with pytest.warns(UserWarning, match="only 2 of the columns vary"):
        assert DpSelector(3).fit(X, y).order_.tolist() == [2, 0, 1]


def test_keeps_names_and_matches_the_target_by_them():
    X, y, target = problem()
    names = list("abcdefgh")
    frame, turned = (
        pd.DataFrame(X, columns=names),
        pd.DataFrame(target, columns=names).iloc[:, ::-1],
    )
    selector = DpSelector(3).set_output(transform="pandas").fit(frame, y, turned)
    assert (selector.order_ == DpSelector(3).fit(X, y, target).order_).all()
    assert list(selector.transform(frame)) == [names[j] for j in sorted(selector.order_)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target_rows", [150, 200])  # one as long as X is cut by the folds
def test_a_pipeline_in_a_grid_search_routes_the_target(target_rows):
    X, y, target = problem(rows=200)
    steps = [("scale", StandardScaler()), ("select", DpSelector(2)), ("fit", LogisticRegression())]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = Pipeline(steps, transform_input=["X_target"])
        search = GridSearchCV(pipeline, {"select__n_features": [1, 2]}, cv=2)
        search.fit(X * 100 + 500, y, X_target=target[:target_rows] * 100 + 500)
    order = search.best_estimator_["select"].order_
    assert 0 not in order
    assert 1 in order


def test_warns_of_a_target_that_missed_the_scaler():
    X, y, target = problem()
    pipeline = Pipeline([("scale", StandardScaler()), ("select", DpSelector(2))])
    with pytest.warns(UserWarning, match="transform_input"):
        pipeline.fit(X * 100, y, select__X_target=target * 100)


def test_says_when_it_subsamples():
    X, y, target = problem(rows=400)
    selector = DpSelector(1, max_rows=200).fit(X, y)
    assert selector.order_ == [0]
    assert "200 of the 400 rows" in selector.warnings_[0]
    assert "100 rows of each domain" in selector.fit(X, y, target).warnings_[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_features": 9}, "9 columns from a table with 8"),
        ({"n_features": 0}, "n_features"),
        ({"n_features": 0.5}, "n_features"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"max_rows": 10**6}, "max_rows"),
        ({"standardize": "domain"}, "standardize"),
        ({"ties": "never"}, "ties"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        DpSelector(**options).fit(*problem())
