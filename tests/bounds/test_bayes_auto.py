"""The default bounds, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import binomtest, norm

from divbench import Bound, Context, InputError, Problem, bayes_error, target_error
from divbench.catalog.registry import load_catalog
from divbench.contracts import BayesError
from divbench.toolkit import effective_rows, wilson


def gaussians(rows=400, gap=3.0, classes=2, columns=3, seed=0):
    y = np.arange(rows) % classes
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    X[:, 0] += gap * y
    return X, y


def with_a_wild_cell():
    X, y = gaussians(gap=4)
    X[3, 0] = 9999
    return X, y, norm.cdf(-2)


def skewed():
    X, y = gaussians()
    return np.exp(2 * X), y, norm.cdf(-1.5)


def with_telling_gaps():
    X, y = gaussians(gap=0)
    X[(y == 1) != (np.arange(400) % 40 < 2), 0] = np.nan
    return X, y, 0.05


def with_levels_of_three_classes():
    X, y = gaussians(600, gap=0, classes=3)
    rng = np.random.default_rng(1)
    level = (y + (np.arange(600) % 10 == 0)) % 3 + 3 * rng.integers(4, size=600)
    return pd.DataFrame({"x": X[:, 0], "town": np.array(list("abcdefghijkl"))[level]}), y, 0.1


def four_in_a_row():
    return *gaussians(600, classes=4), 1.5 * norm.cdf(-1.5)


@pytest.mark.parametrize(
    "case",
    [with_a_wild_cell, skewed, with_telling_gaps, with_levels_of_three_classes, four_in_a_row],
)
def test_the_bounds_closely_enclose_the_truth(case):
    X, y, truth = case()
    found = bayes_error(X, y, missing="keep")
    assert truth - 0.06 < found.lower < truth < found.upper < truth + 0.05
    assert found.lower <= found.estimate <= found.reached < found.upper
    assert found.estimate == pytest.approx(truth, abs=0.025)
    assert found.lower_interval[0] <= found.lower < found.lower_interval[1]
    assert found.upper_interval[0] < found.upper < found.upper_interval[1]


def test_with_nothing_to_learn_the_upper_bound_is_the_largest_classes_error():
    found = bayes_error(gaussians(gap=0)[0], np.arange(400) < 40)
    assert 0.05 < found.lower < found.baseline < found.upper < wilson(0.1, 400)[1]


@pytest.mark.parametrize("classes", [2, 5])
def test_classes_that_lie_far_apart_are_never_mistaken(classes):
    X, y = gaussians(60, gap=50, classes=classes)
    for table in X, y[:, None], np.where(y, y, np.nan)[:, None]:
        found = bayes_error(table, y, missing="keep")
        assert (found.lower, found.reached) == (0, 0)


def test_the_lower_bound_falls_on_a_wide_table():
    X, y = gaussians(60, gap=0, columns=200)
    found = bayes_error(X + 0.2 * y[:, None], y)
    assert found.lower < norm.cdf(-0.1 * 200**0.5) < found.upper
    assert "200 columns are many for 60 rows" in found.warnings[0]


def test_the_lower_bound_falls_while_the_fit_improves():
    X = np.random.default_rng(0).random((300, 2))
    found = bayes_error(X, (X * 5).astype(int).sum(axis=1) % 3)
    assert found.lower < 0.02 < 0.1 < found.reached
    assert "has not settled" in found.warnings[0]


def test_noisy_labels_on_few_rows_keep_a_useful_lower_bound():
    X, y = gaussians(150, gap=8, classes=3, columns=4)
    lowers = []
    for rng in map(np.random.default_rng, range(6)):
        noisy = np.where(rng.random(150) < 0.5, rng.integers(3, size=150), y)
        lowers.append(bayes_error(X, noisy).lower)
    assert 0.22 < np.mean(lowers) < 1 / 3
    assert sum(each > 1 / 3 for each in lowers) <= 1


def test_units_names_and_order_change_nothing():
    X, y = gaussians(150, classes=3)
    rows = np.random.default_rng(1).permutation(150)
    found, moved = (
        bayes_error(X, y),
        bayes_error(X[rows, ::-1] * 1e6, np.array(list("zam"))[y[rows]]),
    )
    assert (moved.lower, moved.estimate, moved.upper) == pytest.approx(
        (found.lower, found.estimate, found.upper)
    )


@pytest.mark.parametrize("estimator", ["bayes-auto", "dp-mst"])
def test_subjects_who_are_easy_to_recognise_say_nothing_of_new_ones(estimator):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    X, y = rng.normal(size=(30, 4))[who] + 0.1 * rng.normal(size=(240, 4)), who % 2
    assert bayes_error(X, y, estimator=estimator).upper < 0.1
    found = bayes_error(X, y, estimator=estimator, subject=who)
    assert (found.subjects, found.upper > 0.4, found.upper_interval[1] >= 0.5) == (30, True, True)
    with pytest.raises(InputError, match=r"class '?True'? has only one subject"):
        bayes_error(X, who == 0, estimator=estimator, subject=who)
    with pytest.raises(InputError, match="cannot allow for subjects"):
        bayes_error(X, y, estimator="dp-gaussian", subject=who)


def patients(seed, gap=0.0, count=30, visits=10):
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    X = rng.normal(size=(count, 4))[who] + 0.15 * rng.normal(size=(len(who), 4))
    X[:, 0] += gap * (who % 2)
    return X, who % 2, who


def test_few_subjects_with_random_labels_are_not_classified():
    found = [bayes_error(X, y, subject=who) for X, y, who in map(patients, range(12))]
    assert sum(each.upper < 0.5 for each in found) <= 1  # it may fail one time in twenty
    # The lesser of a guess's error and a fair fit's averages 0.46, give or take 0.02 here.
    assert np.mean([each.reached for each in found]) > 0.42


def test_few_subjects_who_differ_are_still_classified():
    found = [bayes_error(X, y, subject=who) for X, y, who in (patients(i, 3) for i in range(6))]
    assert all(norm.cdf(-1.5) < each.upper < 0.4 for each in found)
    assert sum(each.lower > norm.cdf(-1.5) for each in found) <= 1


@pytest.mark.parametrize("estimator", ["bayes-auto", "dp-mst"])
def test_rows_that_occur_once_in_each_class_cannot_be_classified(estimator):
    X = gaussians(300)[0]
    found = bayes_error(np.vstack([X, X]), np.repeat([0, 1], 300), estimator=estimator)
    assert found.upper > 0.42


def test_a_difference_too_weak_to_fit_is_not_ruled_out():
    found = [bayes_error(*gaussians(200, gap=0.4, columns=4, seed=seed)) for seed in range(16)]
    assert any(each.reached == 0.5 for each in found)
    assert sum(each.lower > norm.cdf(-0.2) for each in found) <= 2


def test_wilsons_interval_is_scipys_and_a_subjects_equal_rows_count_once():
    assert wilson(7 / 50, 50) == pytest.approx(
        binomtest(7, 50).proportion_ci(method="wilson"), 1e-4
    )
    mistakes, units = (np.arange(200) % 5 == 0).astype(float), np.arange(200)
    assert effective_rows(mistakes, units) == pytest.approx(200, rel=0.01)
    assert effective_rows(mistakes.repeat(9), units.repeat(9)) == pytest.approx(200, rel=0.01)
    assert effective_rows(np.zeros(900), units[:10].repeat(90)) == pytest.approx(10, abs=1.1)


def test_the_reweighted_error_follows_a_shift_towards_the_boundary():
    rng = np.random.default_rng(0)
    X, target = rng.normal(size=(800, 2)), rng.normal(0, [0.4, 1], size=(500, 2))
    found = target_error(X, rng.random(800) < norm.cdf(3 * X[:, 0]), target)
    truth = 2 * quad(lambda x: norm.cdf(-3 * x) * norm.pdf(x, 0, 0.4), 0, 9)[0]
    assert found.bounds.upper < found.reweighted_interval[0] < truth < found.reweighted_interval[1]
    assert found.reweighted == pytest.approx(truth, abs=0.04)
    assert found.unlike == 0
    assert found.upper == pytest.approx(found.bounds.upper + found.shift)


def test_target_rows_unlike_the_sources_widen_the_interval():
    (X, y), target = gaussians(), gaussians(seed=1)[0]
    target[:100, 1] += 10
    found = target_error(X, y, target)
    assert found.unlike == pytest.approx(0.25, abs=0.03)
    assert found.reweighted_interval[1] > 0.25 + 0.75 * norm.cdf(-1.5)
    assert any("unlike any in the source" in each for each in found.warnings)
    assert "no reweighted error" in target_error(X[:60], y[:60], target[-5:]).warnings[-1]


def test_a_bound_that_takes_samples_sees_levels_and_gaps():
    def gap_share(X, y):
        assert sorted(column.kind for column in X.columns) == ["category", "number"]
        return BayesError(0, X.gaps.any(axis=1).mean(), warnings=("a guess",))

    X, y, _ = with_levels_of_three_classes()
    X.loc[:59, "x"] = np.nan
    found = bayes_error(X, y, estimator=Bound("b", gap_share, takes_samples=True), missing="keep")
    assert (found.upper, found.estimate) == pytest.approx((0.1, 0.05))
    assert (found.reached, found.warnings[-1]) == (None, "a guess")


def test_an_imbalanced_problem_has_its_own_shares_and_truth():
    catalog = load_catalog()
    problem = Problem(catalog.datasets["imbalanced-5d"], 500, 0, {})
    score = catalog.task("bayes-error").draw(problem, Context(0))
    found = score(Bound("bayes-share", lambda X, y: (0.0, y.mean())), Context(0))
    assert found["upper"] == 50 / 1000
    truth = quad(lambda x: min(0.95 * norm.pdf(x), 0.05 * norm.pdf(x - 2)), -9, 9)[0]
    assert found["truth"] == pytest.approx(truth, rel=1e-5)
