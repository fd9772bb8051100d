"""Categories, gaps, point masses and patterns, against truths that can be worked out."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import norm

import divbench
from divbench import Sample
from divbench.catalog.registry import load_catalog

ROWS = 1000


def js(p, q):
    return jensenshannon(p, q) ** 2


def among_noise(p, q, columns=4):
    rng = np.random.default_rng(1)
    noise = (rng.normal(size=(len(each), columns)) for each in (p, q))
    return [
        pd.DataFrame(x).rename(columns=str).assign(v=v) for x, v in zip(noise, (p, q), strict=True)
    ]


def auto(p, q):
    found = divbench.estimate_many(p, q, ["js-auto", "kl-auto", "tv-auto"], missing="keep")
    return tuple(found.values())


def levels(rng, chances):
    return pd.Categorical(rng.choice(len(chances), ROWS, p=chances).astype(str))


def towns(rng):
    p, q = np.repeat([0.05, 0], 20), np.repeat([0, 0.05], 20)
    return levels(rng, p), levels(rng, q), math.log(2)


def shops(rng):
    p, q = np.full(25, 0.04), np.append(0.52, np.full(24, 0.02))
    return levels(rng, p), levels(rng, q), js(p, q)


def many_levels(rng):
    p, q = rng.dirichlet(np.full(80, 2.0), 2)
    return levels(rng, p), levels(rng, q), js(p, q)


def emptied(rng):
    return rng.normal(size=ROWS), np.full(ROWS, np.nan), math.log(2)


def rounded(rng):
    p, q = (5 + rng.permutation(ROWS) % 200 for _ in range(2))
    return p, (q + 5) // 10 * 10, js([0.9, 0.1], [0, 1])


def rounded_without_repeats(rng):
    p, q = rng.normal(0, 500, (2, ROWS))
    return p, np.where(rng.random(ROWS) < 0.4, q.round(), q), js([1, 0], [0.6, 0.4])


def filled(rng):
    p, q = rng.normal(size=(2, ROWS))
    return p, np.where(rng.random(ROWS) < 0.2, 0.1234, q), js([1, 0], [0.8, 0.2])


def capped(rng):
    p, q = rng.normal(size=(2, ROWS))
    return p, np.minimum(q, norm.ppf(0.8)), 0.2 * math.log(2)


@pytest.mark.parametrize(
    "case", [towns, shops, many_levels, emptied, rounded, rounded_without_repeats, filled, capped]
)
def test_one_columns_change_is_measured_among_others(case):
    p, q, truth = case(np.random.default_rng(0))
    found = divbench.estimate(*among_noise(p, q, 11), missing="keep")
    low, high = found.interval
    assert low <= truth <= high < low + (0.12 if case is many_levels else 0.08)
    assert found.p_value < 0.001


def test_a_level_that_q_lacks_makes_kl_at_least_and_the_guess_comes_from_the_ratio():
    rng = np.random.default_rng(0)
    p, q = among_noise(levels(rng, [0.3, 0.3, 0.3, 0.1]), levels(rng, [1 / 3] * 3))
    _, kl, _ = auto(p, q)
    assert kl.interval[1] == math.inf
    assert "at least" in kl.warnings[-1]
    assert kl.accuracy.value == pytest.approx(0.55, abs=0.015)
    assert auto(q, p)[1].interval[1] < 0.2


def test_zeros_on_both_sides_add_nothing():
    rng = np.random.default_rng(0)
    wet = np.arange(4000) < 440
    p, q = (wet * rng.lognormal(mean, 1, 4000) for mean in (0, -1.5))
    variation = auto(p, q)[2]
    assert variation.value == pytest.approx(0.11 * (2 * norm.cdf(0.75) - 1), abs=0.006)


def test_rows_that_recur_are_observations_of_their_own_frequencies():
    rng = np.random.default_rng(0)
    flights = pd.DataFrame(rng.integers(0, 12, (300, 4))).rename(columns=str).astype("category")
    chances = rng.dirichlet(np.full(300, 0.7), 2)
    found = divbench.estimate(*(flights.iloc[rng.choice(300, 2000, p=e)] for e in chances))
    assert found.rows == (2000, 2000)
    assert found.value == pytest.approx(js(*chances), abs=0.03)


def test_names_and_orders_of_levels_rows_and_columns_change_nothing():
    p, q = load_catalog().datasets["adult-slopes"].sample(np.random.default_rng(0), 300, 300)

    def disguised(frame):
        text = frame.select_dtypes("category")
        renamed = {name: text[name].cat.rename_categories(lambda e: e[::-1]) for name in text}
        return frame.assign(**renamed).iloc[::-1, ::-1]

    assert auto(disguised(p), disguised(q))[0].value == pytest.approx(auto(p, q)[0].value, rel=1e-4)


def test_intervals_on_real_tables_hold_and_are_narrow():
    catalog, held, widths = load_catalog(), [], []
    for number, pair in enumerate(catalog.select_datasets(catalog.suite("tables").datasets)):
        for found in auto(*pair.sample(np.random.default_rng(number), 400, 400)):
            if found.measure in pair.truths:
                low, high = found.interval
                held.append(low <= pair.truth(found.measure).value <= high)
                widths += [high - low] * (found.measure == "js")
    assert np.mean(held) > 0.85
    assert np.median(widths) < 0.09


@pytest.mark.parametrize("name", ["checkerboard-2d", "parity-3d", "spiral-2d"])
def test_a_pattern_is_found_and_its_interval_holds(name):
    pair = load_catalog().datasets[name]
    found = divbench.estimate(*pair.sample(np.random.default_rng(0), 700, 700))
    assert found.value == pytest.approx(pair.truth("js").value, rel=0.5)
    assert found.interval[0] < pair.truth("js").value < found.interval[1]
    assert found.interval[1] < math.log(2) or name == "checkerboard-2d"


def test_a_comb_is_not_smoothed_over():
    rng = np.random.default_rng(0)
    combs = (2 * rng.integers(0, 10, (500, 1)) + parity for parity in (0, 1))
    assert divbench.estimate(*combs).value == pytest.approx(math.log(2), abs=0.01)


def test_the_fitted_ratio_scores_new_rows_after_pickling():
    p, q, new = np.random.default_rng(0).normal(size=(3, 3000, 3))
    fit = load_catalog().ratios["auto"](p + np.array([1, 0, 0]), q, divbench.Context(0))
    scores = pickle.loads(pickle.dumps(fit.log_ratio))(Sample.of(new))
    assert np.mean((scores - (new[:, 0] - 0.5)) ** 2) < 0.02
