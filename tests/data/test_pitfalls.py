"""Inputs on which other tools give infinite, negative or silently wrong divergences."""

import numpy as np
import pandas as pd
import pytest

import divbench
from divbench.catalog.registry import load_catalog

KL = "kl-knn-k3"


@pytest.fixture(scope="module")
def toy1():
    return load_catalog().datasets["toy1"].sample(np.random.default_rng(0), 2000, 2000)


@pytest.fixture(scope="module")
def clean(toy1):
    result = divbench.estimate(*toy1, KL)
    assert result.warnings == ()
    assert 0.8 < result.value < 1.5
    return result.value


def said(result, *words):
    return any(all(word in warning for word in words) for warning in result.warnings)


@pytest.mark.parametrize(
    ("into_p", "into_q", "count"),
    [(range(200), [], "200 repeated"), ([7] * 9, [], "9 repeated"), ([], [7], "1 repeated")],
    ids=["a tenth repeated", "one row ten times", "a row in both"],
)
def test_repeated_rows(toy1, clean, into_p, into_q, count):
    p, q = toy1
    result = divbench.estimate(np.vstack([p, p[into_p]]), np.vstack([q, p[into_q]]), KL)
    assert result.value == pytest.approx(clean, abs=0.02)
    assert said(result, count)
    assert sum(result.rows) == 4000


@pytest.mark.parametrize("q_type", [np.float64, np.float32])
def test_rounded_samples(toy1, clean, q_type):
    p, q = toy1
    result = divbench.estimate(p.round(1), q.round(1).astype(q_type), KL)
    assert result.value == pytest.approx(clean, abs=0.2)
    assert said(result, "ties=auto", "dithered")


def test_a_column_constant_in_both(toy1, clean):
    result = divbench.estimate(*(np.insert(x, 1, 5.0, axis=1) for x in toy1), KL)
    assert result.value == clean
    assert result.columns == ("x0", "x2")
    assert said(result, "constant", "'x1'")


def test_a_column_constant_in_one(toy1):
    p, q = toy1
    result = divbench.estimate(np.c_[p, np.ones(2000)], np.c_[q, p[:, 0]], KL)
    assert said(result, "'x2'", "constant in P only")
    assert np.isfinite(result.value)


def test_a_column_that_is_the_sum_of_two(toy1):
    rng = np.random.default_rng(1)
    p, q = (np.c_[x, rng.normal(size=2000), x.sum(axis=1)] for x in toy1)
    assert said(divbench.estimate(p, q, KL), "'x0', 'x1', 'x3'", "linear")


@pytest.mark.parametrize("decimals", [15, 2, 1, 0])
@pytest.mark.parametrize("shared", [2000, 1000])
def test_the_same_rows_as_p_and_q(toy1, decimals, shared):
    p = toy1[0].round(decimals)
    result = divbench.estimate(p, p[:shared], KL)
    assert abs(result.value) < 0.1
    assert said(result, "ties=auto")


@pytest.mark.parametrize("levels", [2, 5])
def test_discrete_rows_sorted_by_label(levels):
    p, q = np.random.default_rng(2).integers(levels, size=(2, 200, 3))
    result = divbench.estimate(p, q, "dp-mst")
    assert abs(result.value) < 0.15
    assert divbench.estimate(p[::-1], q[np.lexsort(q.T)], "dp-mst").value == result.value


@pytest.mark.parametrize("decimals", [15, 1])
@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e9)])
def test_units_and_origin(toy1, decimals, factor, shift):
    names = [KL, "js-knn-k3", "kl-parzen-rot2s", "dp-mst"]
    p, q = (x[:500].round(decimals) for x in toy1)
    before = divbench.estimate_many(p, q, names)
    after = divbench.estimate_many(p * factor + shift, q * factor + shift, names)
    for name in names:
        assert after[name].value == pytest.approx(before[name].value, abs=1e-4)


@pytest.mark.parametrize("offset", [20230101, 1e9 + 0.25])
def test_an_offset_merges_no_levels(offset):
    p, q = offset + 10_000 * np.random.default_rng(0).integers(2, size=(2, 200))
    assert divbench.estimate(p, q + 1, "dp-mst").value > 0.95


@pytest.mark.parametrize("standardize", [False, True])
def test_one_vast_cell_merges_no_levels(toy1, standardize):
    p, q = (x[:500].round(1) for x in toy1)
    expected = divbench.estimate(p, q, "js-knn-k3", standardize=standardize).value
    p[0, 0] = 1e20
    result = divbench.estimate(p, q, "js-knn-k3", standardize=standardize)
    assert result.value == pytest.approx(expected, abs=0.03)
    assert said(result, "'x0'", "far out")


def test_one_column_a_thousand_times_the_others(toy1):
    p, q = (x * [1000, 1] for x in toy1)
    assert said(divbench.estimate(p, q, KL), "standardize", "'x0'")
    scaled = divbench.estimate(p, q, KL, standardize=True)
    assert scaled.warnings == ()
    assert scaled.value == pytest.approx(divbench.estimate(*toy1, KL, standardize=True).value)


def test_unequal_sizes_from_one_distribution():
    rows = np.random.default_rng(3).normal(size=(2500, 2))
    assert abs(divbench.estimate(rows[:2000], rows[2000:], KL).value) < 0.1


def test_frames_with_columns_in_another_order(toy1, clean):
    p, q = (pd.DataFrame(x, columns=["a", "b"]) for x in toy1)
    assert divbench.estimate(p, q[["b", "a"]].rename(columns=str.upper), KL).value == clean


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("form", [np.array, list, np.float32, read_only, pd.Series])
def test_forms_of_a_sample(toy1, form):
    p, q = (x[:200, 0] for x in toy1)
    expected = divbench.estimate(p[:, None], q[:, None], KL).value
    assert divbench.estimate(form(p), form(q), KL).value == pytest.approx(expected, abs=1e-4)


def test_doubled_rows_under_ml(toy1):
    p, q = (x[:200] for x in toy1)
    expected = divbench.estimate(p, q, "kl-parzen-ml2s").value
    doubled = divbench.estimate(np.vstack([p, p]), np.vstack([q, q]), "kl-parzen-ml2s")
    assert doubled.value == pytest.approx(expected, rel=1e-3)


def test_a_mostly_constant_column_under_amise(toy1):
    p, q = (np.c_[x[:300, 0], x[:300, 1] * (np.arange(300) < 15)] for x in toy1)
    assert np.isfinite(divbench.estimate(p, q, "kl-parzen-amise2s").value)
