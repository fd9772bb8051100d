"""The omnibus test: its level, what it sees, and what it must not depend on."""

import numpy as np
import pytest
from scipy import stats

from divbench import Column, Sample
from divbench.learn import permutations
from divbench.toolkit import Pool
from divbench_builtin.datasets.faint import blobs
from divbench_builtin.two_sample import omnibus

LEVELS = tuple(f"level {k}" for k in range(600))
COLUMNS = (Column("a"), Column("b"), Column("whole"), Column("gappy"), Column("town", LEVELS))


def p_value(p, q, seed=0):
    return omnibus.of_samples(Sample.of(p), Sample.of(q), np.random.default_rng(seed))


def table(rng, n):
    x = rng.normal(size=(n, 4))
    x[:, 1] = np.exp(3 * x[:, 1])
    x[:, 2] = np.round(400 + 100 * x[:, 2])
    x[rng.random(n) < 0.1, 3] = np.nan
    return np.column_stack([x, rng.integers(300, size=n)])


def panel(rng, sizes_p, sizes_q, shared=0, shift=0.0):
    of_p, of_q = (np.repeat(np.arange(len(sizes)), sizes) for sizes in (sizes_p, sizes_q))
    of_q += len(sizes_p) - shared
    centres = rng.normal(size=(of_q.max() + 1, 2))
    return [
        Sample(centres[ids] + 0.3 * rng.normal(size=(len(ids), 2)) + by, COLUMNS[:2], subjects=ids)
        for ids, by in ((of_p, 0), (of_q, shift))
    ]


NULLS = {
    "mixed and uneven": lambda rng: [Sample(table(rng, n), COLUMNS) for n in (12, 40)],
    "every level new": lambda rng: [
        Sample(np.arange(k, k + 12.0)[:, None], COLUMNS[4:]) for k in (0, 12)
    ],
    "wider than long": lambda rng: rng.normal(size=(2, 10, 24)),
    "subjects apart": lambda rng: panel(rng, [3] * 15, rng.integers(1, 5, 15)),
    "subjects shared": lambda rng: panel(rng, [2] * 15, rng.integers(1, 5, 15), shared=10),
}


@pytest.mark.parametrize("name", NULLS)
def test_p_values_of_equal_distributions_are_not_small(name):
    rng = np.random.default_rng(0)
    found = [p_value(*NULLS[name](rng), seed) for seed in range(30)]
    assert stats.kstest(found, "uniform", alternative="greater").pvalue > 0.01
    assert min(found) < 0.2


def struck(column, share, rewrite):
    def fault(x):
        rows = slice(int(share * len(x)))
        x[rows, column] = rewrite(x[rows])

    return fault


FAULTS = {
    "shifted": struck(0, 1, lambda x: x[:, 0] + 0.5),
    "widened": struck(0, 1, lambda x: 1.5 * x[:, 0]),
    "linked": struck(0, 1, lambda x: 0.8 * x[:, 0] + 0.2 * np.log(x[:, 1])),
    "capped": struck(1, 1, lambda x: np.minimum(x[:, 1], 50)),
    "filled": struck(0, 0.08, lambda x: 0),
    "lost": struck(0, 0.08, lambda x: np.nan),
    "rounded": struck(2, 0.25, lambda x: np.round(x[:, 2], -1)),
    "renamed": struck(4, 1, lambda x: x[:, 4] + 300),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_one_column_is_found(name):
    rng = np.random.default_rng(1)
    p, q = table(rng, 300), table(rng, 300)
    FAULTS[name](q)
    assert p_value(Sample(p, COLUMNS), Sample(q, COLUMNS)) <= 0.01


def test_a_change_within_clusters_is_found():
    rng = np.random.default_rng(2)
    assert p_value(blobs(rng, 400), blobs(rng, 400, tilted=True)) <= 0.01


def test_subjects_in_both_samples_are_their_own_controls():
    rng = np.random.default_rng(3)
    assert p_value(*panel(rng, [4] * 40, [4] * 40, shared=40, shift=0.2)) <= 0.01
    assert p_value(*panel(rng, [50], [50], shift=10)) > 0.2


def test_units_orders_and_names_do_not_matter():
    rng = np.random.default_rng(4)
    sides = table(rng, 150), table(rng, 120) + np.array([0.2, 0, 0, 0, 0])
    order, renamed = [4, 2, 0, 3, 1], rng.permutation(len(LEVELS))

    def disguised(x):
        x = rng.permutation(x) * [1e-9, 1e12, 0.1, 3, 1] + [0, 0, 273.15, 7, 0]
        x[:, 4] = renamed[x[:, 4].astype(int)]
        return Sample(x, COLUMNS).select(order)

    plain = p_value(*(Sample(x, COLUMNS) for x in sides))
    assert 0.001 < plain < 1
    assert p_value(*map(disguised, sides)) == plain


@pytest.mark.filterwarnings("error")
def test_samples_with_next_to_nothing_in_them():
    ones = np.ones((20, 1))
    assert p_value(ones, ones) == 1
    assert p_value(ones, 2 * ones) == p_value(ones, np.nan * ones) == 0.001
    assert p_value(ones, np.vstack([ones[1:], [2]])) > 0.2


@pytest.mark.parametrize("subjects", [False, True])
def test_scores_are_standard_when_rows_are_relabelled_in_groups(subjects, monkeypatch):
    monkeypatch.setattr(permutations, "MOST_GROUPS", 200)
    rng = np.random.default_rng(5)
    size = 3 if subjects else 1
    pool = Pool.of(*panel(rng, [size] * 301, [size] * 900, shift=0.5), rng)
    labels = permutations.Relabelling(pool.in_p, pool.units, rng)
    x, in_p = pool.sample.values[labels.rows], pool.in_p[labels.rows]
    codes = (x[:, 0] > 0).astype(int)
    dense = labels.scorer(np.column_stack([1 - codes, codes]).astype(np.float32))
    weights = labels.draw(2000, rng)
    assert len(weights) <= 400
    assert (dense @ weights).std(axis=1) == pytest.approx(1, abs=0.2)
    assert labels.level_scorer(codes) @ weights == pytest.approx(dense @ weights, abs=1e-3)
    assert codes[in_p].mean() < codes[~in_p].mean()
    assert (dense @ labels.observed)[1] < -3


@pytest.mark.parametrize("seed", range(4))
def test_samples_of_the_very_same_rows_show_nothing_but_rounding(seed):
    rows = np.arange(120)
    q = Sample(table(np.random.default_rng(seed), len(rows)), COLUMNS, copies=rows)
    assert p_value(q.followed_by(q), q, seed) == 1
