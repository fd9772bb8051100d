"""When the user has not said that rows belong together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import divbench
from divbench import Sample
from divbench.data.dependence import alike_columns, order_caveats
from divbench.data.units import Units
from divbench.toolkit import read_pair


def series(rng, rows=400, correlation=0.9):
    return lfilter([1], [1, -correlation], rng.normal(size=(2, rows, 2)), axis=1)


def alike(*tables):
    return alike_columns(read_pair(*tables, divbench.Context(0)).matched.samples)


def z_test(p, q):
    """Of the first column's mean. A series with correlation 0.9 has 19 times the variance."""
    gap = abs(p.values[:, 0].mean() - q.values[:, 0].mean())
    error = p.values[:, 0].std() * (2 / len(p) * (19 if p.serial else 1)) ** 0.5
    return divbench.Estimate(gap, p_value=0.01 if gap > 2 * error else 0.5)


@pytest.mark.parametrize(
    ("gap", "p_value", "warned"), [(0, 0.5, False), (1, 0.5, True), (9, 0.01, False)]
)
def test_a_caveat_comes_only_where_the_readings_disagree(gap, p_value, warned):
    entrant = divbench.Estimator("js-z", "js", z_test, takes_samples=True, honours_dependence=True)
    p, q = series(np.random.default_rng(0))
    q += p.mean(axis=0) - q.mean(axis=0) + gap
    found = divbench.estimate(p, q, entrant)
    assert found.p_value == p_value
    assert ("(p = 0.01), and --no-serial (serial=False) chooses" in found.verdict) == warned
    assert divbench.estimate(p, q, entrant, serial=False).p_value == (0.01 if gap else 0.5)


def test_two_runs_of_one_series_do_not_differ():
    p, q = series(np.random.default_rng(1), rows=600, correlation=0.95)
    assert divbench.estimate(p, q, serial=False).p_value < 0.01
    found, declared = divbench.estimate(p, q), divbench.estimate(p, q, serial=True)
    assert found.verdict.startswith("No difference")
    assert (found.interval, found.p_value) == (declared.interval, declared.p_value)


def test_an_estimator_that_cannot_read_a_series_keeps_its_value():
    rng = np.random.default_rng(0)
    p, q = series(rng)
    found = divbench.estimate(p, q, "dp-mst")
    shuffled = divbench.estimate(rng.permutation(p), rng.permutation(q), "dp-mst")
    assert (found.value, found.p_value, shuffled.caveats) == (shuffled.value, None, ())
    assert "--no-serial" in found.verdict


def people(rng, rows=500):
    age, town = rng.integers(18, 80, rows), rng.integers(6, size=rows)
    pay = np.exp(age / 40 + town / 3 + rng.normal(0, 0.2, rows))
    table = pd.DataFrame({"age": age, "town": town, "pay": pay, "tax": pay**2, "rich": pay > 9})
    return table.assign(town=np.array(list("fbdace"))[town]).mask(rng.random(table.shape) < 0.02)


@pytest.mark.parametrize("keys", [["age"], ["pay"], ["town"], ["town", "age"], ["rich", "town"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_explains_alike_neighbours(keys, ascending):
    rng = np.random.default_rng(0)
    assert not alike(*(people(rng).sort_values(keys, ascending=ascending) for _ in "pq"))


def test_copies_explain_alike_neighbours():
    rng = np.random.default_rng(0)
    p, q = people(rng), people(rng)
    balanced = pd.concat([q, *[q[q["pay"] > 20]] * 8])
    for copied in q.loc[q.index.repeat(3)], balanced, balanced.sample(frac=1, random_state=0):
        assert not alike(p, copied)


def test_a_clock_or_a_calendar_does_not_explain_them():
    rng = np.random.default_rng(0)
    day = np.arange(400)
    for clock in [day], [day // 100, day % 100]:
        assert set(alike(*(np.column_stack([x, *clock]) for x in series(rng)))) >= {"x0", "x1"}


def test_runs_faint_drift_and_changing_spread_are_seen():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"town": np.repeat(rng.choice(list("abcd"), 40), 5)})
    assert alike(runs[:100], runs[100:]) == ["town"]
    slow, noise = series(rng, 1000, 0.98), rng.normal(size=(2, 1000, 2))
    assert alike(*(noise + slow / 16))
    assert alike(*(noise * np.exp(slow / 8)))


@pytest.mark.parametrize("fault", [np.nan, 0, 3])
def test_a_run_in_one_sample_alone_is_no_series(fault):
    for seed in range(10):
        p, q = np.random.default_rng(seed).normal(size=(2, 400, 3))
        q[100:180, 0] = fault + (fault == 3) * q[100:180, 0]
        assert not alike(p, q)


def test_versions_of_one_series_are_compared_row_by_row():
    p, other = series(np.random.default_rng(0), correlation=0.99)
    entrant = divbench.Estimator(
        "js-serial",
        "js",
        lambda p, q: bool(p.serial) + 0.0,
        takes_samples=True,
        honours_dependence=True,
    )
    edited, part = p * [1, 1.1], p[p[:, 0] > np.quantile(p[:, 0], 0.4)]
    assert [divbench.estimate(p, q, entrant).value for q in (edited, part, other)] == [0, 0, 1]


def test_independent_rows_raise_no_doubt_even_if_sorted_by_class():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 40)
    for _ in range(50):
        X = np.hstack(
            [rng.standard_cauchy((120, 9)) + 9 * y[:, None], rng.random((120, 40)) < 0.07]
        )
        assert not order_caveats(Sample.of(X), y)
    assert order_caveats(Sample.of(series(rng, 120)[0]), y)


def test_a_drift_that_both_samples_share_cancels():
    rng = np.random.default_rng(0)
    p, q = (np.sin(np.linspace(0, 6, n)) + rng.normal(0, 0.3, n) for n in (365, 500))
    assert min(Units.of(*(replace(Sample.of(e), serial=True) for e in (p, q))).counts) > 30
    assert Units.of(*(replace(Sample.of(e), serial=True) for e in (p, -q))).are_too_few
