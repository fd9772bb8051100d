from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm

import divbench
from divbench import DpSelector, Estimate, Estimator, InputError, NotApplicable
from divbench.api.dp_bounds import error_bounds, shift_floor, shift_term
from divbench.catalog.registry import load_catalog
from divbench_builtin.bounds.gaussian import (
    GAUSSIAN_BOUNDS,
    Moments,
    bhattacharyya,
    chernoff,
    fitted_bound,
    mahalanobis,
)
from divbench_builtin.divergences.published.spanning_tree import tree_rate

bayes_error = partial(divbench.bayes_error, estimator="dp-mst")
target_error = partial(divbench.target_error, estimator="dp-mst")


def gaussians(rows=300, gap=2.0, classes=2, columns=2, seed=0):
    y = np.arange(rows) % classes
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    X[:, 0] += gap * y
    return X, y


@pytest.mark.parametrize("classes", [2, 4])
def test_bounds_are_the_published_formulas(classes):
    X, y = gaussians(classes=classes)
    first, second = minimum_spanning_tree(squareform(pdist(X))).nonzero()
    rate, c = np.sum(y[first] != y[second]) / len(y), 1 - 1 / classes
    bounds = bayes_error(X, y, standardize=False)
    assert (bounds.lower, bounds.upper) == pytest.approx((c * (1 - np.sqrt(1 - rate / c)), rate))


@pytest.mark.parametrize("classes", [2, 3])
def test_one_class_against_the_rest_agrees_with_the_single_tree(classes):
    X, y = gaussians(classes=classes)
    y[:60] = 0
    renamed = Estimator("dp-renamed", "dp", load_catalog().entrant("dp-mst").function)
    assert bayes_error(X, y, estimator=renamed).upper == pytest.approx(bayes_error(X, y).upper)


def test_an_estimators_own_interval_and_warnings_carry_over():
    fixed = Estimator("dp-fixed", "dp", lambda p, q: Estimate(0.64, (0.36, np.inf), None, ("hm",)))
    bounds = bayes_error(*gaussians(), estimator=fixed)
    assert (bounds.lower, bounds.upper) == pytest.approx((0.1, 0.18))
    assert bounds.lower_interval == pytest.approx((0, 0.2))
    assert bounds.upper_interval == pytest.approx((0, 0.32))
    assert "hm" in bounds.warnings


def test_intervals_cover_the_mean_bound_without_being_needlessly_wide():
    results = [bayes_error(*gaussians(200, seed=seed)) for seed in range(40)]
    uppers = np.array([each.upper for each in results])
    low, high = np.transpose([each.upper_interval for each in results])
    assert np.mean((low <= uppers.mean()) & (uppers.mean() <= high)) >= 0.88
    assert np.mean(high - low) < 1.3 * 2 * 1.96 * uppers.std()


def test_units_label_names_and_row_order_change_nothing():
    X, y = gaussians()
    rows = np.random.default_rng(1).permutation(len(y))
    moved = bayes_error(X[rows] * [1e9, 1e-9], np.array(["z", "a"])[y[rows]])
    assert moved.upper == bayes_error(X, y).upper


def test_binary_columns_sorted_by_label_stay_inseparable():
    X = np.random.default_rng(0).integers(2, size=(600, 3))
    assert bayes_error(X, np.repeat([0, 1], 300)).upper > 0.44


def test_copied_rows_do_not_lower_the_bounds():
    X, y = gaussians()
    assert bayes_error(np.tile(X, (2, 1)), np.tile(y, 2)).upper == bayes_error(X, y).upper


def test_warns_of_too_many_columns():
    assert not bayes_error(*gaussians(600)).warnings
    (wide,) = bayes_error(*gaussians(600, gap=5, columns=80)).warnings
    assert "80 columns are too many for 600 rows" in wide


def test_warns_of_a_wild_cell_or_a_long_tail_but_not_of_a_rare_flag():
    X, y = gaussians()
    assert (
        "long tail sets the scale of column 'x0'"
        in bayes_error(np.exp(np.minimum(X, 4) * [3, 0.1]), y).warnings[0]
    )
    flagged = bayes_error(np.column_stack([X, np.arange(300) == 7]), y)
    assert not any("distances" in each for each in flagged.warnings)
    X[5, 0] = 9999
    assert "one cell holds most of the variance of column 'x0'" in bayes_error(X, y).warnings[0]


def test_warns_when_the_bounds_are_still_falling():
    X = np.random.default_rng(0).random((2000, 2))
    chessboard = (X * 12).astype(int).sum(axis=1) % 2
    (warning,) = bayes_error(X, chessboard).warnings
    assert "still falling" in warning


def test_the_target_bound_is_the_sum_of_its_terms():
    X, y = gaussians()
    target = gaussians(seed=1)[0] + [0, 1]
    bound = target_error(X, y, target, standardize=False)
    first, second = minimum_spanning_tree(squareform(pdist(np.vstack([X, target])))).nonzero()
    crossings = np.sum((first < 300) != (second < 300))
    assert bound.shift == pytest.approx(2 * np.sqrt(1 - 2 * crossings / 600))
    assert bound.upper == pytest.approx(bayes_error(X, y, standardize=False).upper + bound.shift)


def test_a_small_target_is_no_shift_and_a_distant_one_tells_nothing():
    X, y = gaussians(3000)
    near = target_error(X, y, gaussians(300, seed=1)[0])
    assert near.shift < 0.6
    assert not near.warnings
    far = target_error(X, y, X + 1000)
    assert far.source == near.source
    assert far.upper > 2
    assert "tells nothing" in far.warnings[-1]


def test_the_floor_is_the_mean_term_without_a_shift():
    rng, domains = np.random.default_rng(0), np.arange(200) % 2
    terms = [shift_term(tree_rate(rng.normal(size=(200, 3)), domains)) for _ in range(400)]
    assert np.mean(terms) == pytest.approx(shift_floor(200), abs=0.04)
    assert shift_floor(1200) == pytest.approx(0.14, abs=0.005)


@pytest.mark.parametrize("gap", np.linspace(0.1, 6, 12))
def test_along_the_sweep_dp_bounds_lie_inside_bhattacharyyas(gap):
    def affinity(x):
        return norm.pdf(x) * norm.pdf(x - gap) / (norm.pdf(x) + norm.pdf(x - gap))

    lower, upper = error_bounds(quad(affinity, -12, 18)[0], 2)
    widest = bhattacharyya(*(Moments(0.5, np.array([mean]), np.eye(1)) for mean in (0, gap)))
    assert widest[0] < lower < norm.cdf(-gap / 2) < upper < widest[1]


def test_gaussian_bounds_match_quadrature_at_unequal_priors():
    pair = Moments(0.7, np.zeros(1), np.eye(1)), Moments(0.3, np.full(1, 3.0), 4 * np.eye(1))
    x = np.linspace(-20, 25, 4001)
    p, q = 0.7 * norm.pdf(x), 0.3 * norm.pdf(x, 3, 2)
    integrals = [np.trapezoid(p**s * q ** (1 - s), x) for s in np.linspace(0, 1, 201)]
    assert bhattacharyya(*pair)[1] == pytest.approx(integrals[100])
    assert chernoff(*pair)[1] == pytest.approx(min(integrals), rel=1e-4)
    assert mahalanobis(*pair)[1] == pytest.approx(0.42 / (1 + 0.21 * 9 / 1.9))


@pytest.mark.parametrize("bound", GAUSSIAN_BOUNDS.values())
def test_fitted_bounds_hold_for_three_classes_and_ignore_redundant_columns(bound):
    X, y = gaussians(3000, gap=3, classes=3)
    lower, upper = fitted_bound(bound, X, y)
    assert lower < 4 / 3 * norm.cdf(-1.5) < upper < 0.4
    redundant = np.column_stack([X * [1e6, 1e-6], X.sum(axis=1), np.ones(len(X))])
    assert fitted_bound(bound, redundant, y) == pytest.approx((lower, upper))
    with pytest.raises(NotApplicable, match="singular"):
        fitted_bound(bound, *gaussians(10, columns=12))


@pytest.mark.parametrize(
    "tool",
    [
        divbench.bayes_error,
        lambda X, y: target_error(X, y, X + 0.1),
        lambda X, y: DpSelector(1).fit(X, y),
    ],
    ids=["bayes_error", "target_error", "DpSelector"],
)
class TestBadInput:
    @pytest.mark.parametrize(
        ("labels", "cause"),
        [
            (["a"] * 100, "one class, 'a'"),
            (["a"] * 99 + ["odd"], "class 'odd' has only one row"),
        ],
    )
    def test_labels_that_are_no_classes(self, tool, labels, cause):
        with pytest.raises(InputError, match=cause):
            tool(gaussians(100)[0], labels)

    @pytest.mark.filterwarnings("ignore:.*row id")
    @pytest.mark.parametrize(("in_blocks", "warned"), [(True, True), (False, False)])
    def test_an_id_that_gives_the_label_away(self, tool, in_blocks, warned):
        X, y = gaussians(100)
        result = tool(np.column_stack([X, np.arange(100) + 5000]), np.sort(y) if in_blocks else y)
        notes = getattr(result, "warnings", None) or getattr(result, "warnings_", ())
        assert any("'x2'" in note and "gives the label away" in note for note in notes) == warned


@pytest.mark.parametrize(
    "tool", [divbench.target_error, DpSelector(1).fit, DpSelector(1, alpha=0).fit]
)
def test_a_target_with_other_columns_is_refused(tool):
    X, y = gaussians()
    with pytest.raises(InputError, match="columns"):
        tool(X, y, X[:, :1])
    with pytest.raises(InputError, match="'b'"):
        tool(pd.DataFrame(X, columns=["a", "b"]), y, pd.DataFrame(X, columns=["a", "c"]))


@pytest.mark.parametrize(
    "labels", [np.linspace(0, 1, 100), np.arange(100) // 5 / 10, np.arange(100).astype(str)]
)
def test_a_numeric_label_has_no_bayes_error(labels):
    with pytest.raises(InputError, match="looks continuous"):
        bayes_error(gaussians(100)[0], labels)


def test_only_dp_estimators_give_bounds():
    with pytest.raises(InputError, match="not an estimator of dp"):
        bayes_error(*gaussians(), estimator="kl-knn-k3")
