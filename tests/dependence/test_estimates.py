"""Estimates about new subjects, and about series."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import rel_entr

import divbench
from divbench import Estimate, Estimator, Sample
from divbench.data.contrasts import memory
from divbench.toolkit import Pool
from divbench_builtin.datasets.dependent import Divided, panel, series
from divbench_builtin.measures import JS


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def patients(rng, count, shift=0.0):
    """Each is a tight cluster, and so easy to tell from all others."""
    ids = np.repeat(np.arange(count), 10)
    rows = rng.normal(size=(count, 2))[ids] + rng.normal(0, 0.05, (len(ids), 2)) + shift
    return rows, ids


def test_patients_are_no_difference_but_a_shift_of_them_is(rng):
    (p, ids), (q, _) = patients(rng, 15), patients(rng, 15)
    same = divbench.estimate(p, q, subject=(ids, ids + 100))
    assert (same.units, same.rows, same.interval[0]) == ((15, 15), (150, 150), 0)
    assert same.value < 0.1 < same.p_value
    moved = divbench.estimate(p, q + 3, subject=(ids, ids + 100))
    assert moved.p_value < 0.01
    assert 0.1 < moved.interval[0] < JS.for_unit_shift(3 * math.sqrt(2)) < moved.interval[1]


@pytest.mark.parametrize("count", [1, 4])
def test_too_few_subjects_give_the_whole_range_and_say_why(rng, count):
    (p, ids), (q, _) = patients(rng, count), patients(rng, count)
    found = divbench.estimate(p, q, subject=(ids, ids + 100))
    assert (found.interval, found.p_value) == (pytest.approx((0, math.log(2))), 1)
    assert f"only {count} subject" in found.verdict


def test_an_estimator_that_ignores_the_options_loses_its_interval_and_says_so(rng):
    old = Estimator("js-old", "js", lambda p, q: Estimate(0.5, (0.4, 0.6), 1e-9))
    p, ids = patients(rng, 6)
    for option in {"serial": True}, {"subject": (ids, ids)}:
        for each in old, replace(old, takes_samples=True), "js-knn-k9":
            found = divbench.estimate(p, p + 1, each, **option)
            assert (found.interval, found.p_value) == (None, None)
            assert f"{found.estimator} cannot allow for" in found.verdict
    willing = replace(old, takes_samples=True, honours_dependence=True)
    assert divbench.estimate(p, p + 1, willing, serial=True).interval == (0.4, 0.6)


def test_the_spanning_tree_ignores_a_subjects_own_rows(rng):
    (p, ids), (q, _) = patients(rng, 100), patients(rng, 100)
    found = divbench.estimate(p, q, "dp-mst", subject=(ids, ids + 100))
    plain = divbench.estimate(p, q, "dp-mst")
    assert (found.value, found.p_value) == (pytest.approx(0, abs=0.25), None)
    assert plain.value > 0.5
    alone = divbench.estimate(p, q, "dp-mst", subject=(np.arange(1000), np.arange(1000, 2000)))
    assert alone.value == pytest.approx(plain.value)


def test_the_command_counts_the_units(cli):
    done = cli("estimate", "subjects-equal", "--subject=subject_id", "-edp-mst", "--format=json")
    assert json.loads(done.out)[0]["units"] == [100, 100]
    assert "in 100 subjects" in done.err


def test_the_design_effect_is_kishs_unless_subjects_are_paired(rng):
    assert Pool.of(*panel(rng, 4000, 4000), rng).design_effect == pytest.approx(5.5, rel=0.15)
    assert Pool.of(*panel(rng, 500, 500, shared=True), rng).design_effect == 1


@pytest.mark.parametrize("r", [0.5, 0.9])
def test_the_memory_of_an_autoregression(rng, r):
    p, _ = series(rng, 20_000, 1, r)
    assert 1 < memory(list(p.values.T)) / (2 * r / (1 - r**2)) < 1.6


def test_a_column_that_is_constant_in_one_series_has_no_memory():
    assert memory([np.full(1000, 0.1) / 3]) == 0


def test_folds_of_a_series_are_runs_with_gaps_between_them(rng):
    pool = Pool.of(*series(rng, 1000, 1000, 0.9), rng)
    assert all(5 <= blocks <= 15 for blocks in pool.design.counts)
    for training, held_out in pool.splits():
        seen, unseen = (pool.sample.rows[e[pool.in_p[e]]] for e in (training, held_out))
        assert np.ptp(unseen) + 1 == len(unseen)
        assert np.abs(seen[:, None] - unseen).min() > 5
    independent = Pool.of(*series(rng, 1000, 1000, 0), rng)
    assert min(independent.design.counts) > 50


def test_a_trend_leaves_too_few_blocks_unless_the_groups_alternate_along_it(rng):
    rows = replace(Sample.of(np.cumsum(rng.normal(size=(2000, 2)), axis=0)), serial=True)
    for in_p, too_few in (np.arange(2000) < 1000, True), (rng.random(2000) < 0.5, False):
        assert Pool.of(rows.take(in_p), rows.take(~in_p), rng).design.are_too_few == too_few


def test_a_dealt_table_parts_its_patients_and_knows_its_truth(rng):
    divided = Divided("telemonitoring", "PPE", 1.5)
    p, q = divided.sample(rng, 1000, 1000)
    assert not set(p.subjects) & set(q.subjects)
    draws = [divided.sample(rng, 1000, 1000) for _ in range(20)]
    columns = [np.concatenate([e.values[:, -1] for e in side]) for side in zip(*draws, strict=True)]
    edges = np.quantile(columns, np.linspace(0, 1, 30))
    shares = np.array([np.histogram(each, edges)[0] / len(each) for each in columns])
    binned = rel_entr(shares, shares.mean(axis=0)).sum() / 2
    assert divided.truth(JS)() == pytest.approx(binned, rel=0.1)
