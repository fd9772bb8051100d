"""Which equal rows are copies, and that every row stays."""

import numpy as np
import pandas as pd
import pytest

import divbench
from divbench import Context, InputError, Sample
from divbench.data.copies import find_copies
from divbench.toolkit import read_pair


def exact(p, q, **options):
    return read_pair(p, q, Context(0), **options).exact.joined()


def same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize(("columns", "decimals"), [(1, 12), (3, 3), (8, 1), (7, 0)])
@pytest.mark.parametrize("how", ["doubled", "bootstrap", "shared", "resampled from the other"])
def test_copies_share_a_code_and_every_row_stays(how, columns, decimals):
    g = np.random.default_rng(0)
    p, q = (2 * g.normal(size=(2, 300, columns))).round(decimals)
    p, q = {
        "doubled": (np.vstack([p, p]), q),
        "bootstrap": (g.choice(p, 300), g.choice(q, 300)),
        "shared": (p, np.vstack([q, p[:100]])),
        "resampled from the other": (g.choice(q, 300), q),
    }[how]
    both = exact(p, q)
    assert np.array_equal(both.values, np.vstack([p, q]))
    assert same_partition(both.copies, np.unique(both.values, axis=0, return_inverse=True)[1])
    assert exact(p, q, ties="raw").copies is None
    with pytest.raises(InputError, match="repeated rows"):
        exact(p, q, ties="refuse")


def catalogue(g, rows, items=200, skew=0.0):
    popularity = np.exp(skew * g.normal(size=items))
    chosen = g.choice(items, rows, p=popularity / popularity.sum())
    return np.random.default_rng(0).normal(size=(items, 3))[chosen]


def cities(g, first):
    city = first + g.integers(200, size=800)
    return pd.DataFrame({"city": city, "county": city // 4, "state": city // 20}).astype("category")


REAL_REPEATS = {
    "answers": lambda g: g.integers(3, size=(2, 500, 5)),
    "rounded, far apart": lambda g: (g.normal(mean, size=(600, 2)).round(1) for mean in (0, 5)),
    "rounded in one": lambda g: (g.normal(size=900).round(1), g.normal(size=900)),
    "catalogue": lambda g: (catalogue(g, 600), catalogue(g, 900)),
    "catalogue, other tastes": lambda g: (catalogue(g, 900), catalogue(g, 900, skew=1)),
    "other cities": lambda g: (cities(g, 0), cities(g, 200)),
    "constant": lambda g: (np.ones((50, 3)), g.normal(size=(50, 3))),
    "a default row": lambda g: (
        g.normal(size=(500, 3)) * (g.random((500, 1)) > s) for s in (0, 0.1)
    ),
}


@pytest.mark.parametrize("name", REAL_REPEATS)
@pytest.mark.parametrize("seed", range(3))
def test_real_repeats_stay_single_rows(name, seed):
    assert exact(*REAL_REPEATS[name](np.random.default_rng(seed))).copies is None


def test_shared_rows_of_a_coarse_table_are_paired_off():
    p = np.random.default_rng(0).integers(4, size=(800, 4))
    assert np.bincount(exact(p, p[::-1]).copies).tolist() == [2] * 800


def test_outcomes_show_that_equal_items_are_observations():
    g = np.random.default_rng(0)
    items = Sample.of(catalogue(g, 1200, items=60))
    liked = (items.values[:, 0] > 0).astype(int)
    assert find_copies(items, liked ^ (g.random(1200) < 0.05)) is None
    assert len(set(find_copies(items, liked))) == 60


@pytest.mark.parametrize("takes_samples", [False, True])
def test_an_entrant_that_takes_rows_for_independent_gets_no_copies(takes_samples):
    p, q = np.random.default_rng(0).normal(size=(2, 100, 2))
    rows = divbench.Estimator(
        "js-rows",
        "js",
        lambda p, q: divbench.Estimate(len(p), (0, 999)),
        takes_samples=takes_samples,
    )
    found = divbench.estimate(np.tile(p, (3, 1)), q, rows)
    assert (found.value, found.interval) == (100, (0, 999))
    assert "200 repeated rows" in found.verdict


def test_copies_stay_copies_when_their_missing_values_are_filled_in():
    p, q = np.random.default_rng(0).normal(size=(2, 100, 3))
    q[::2, 0] = np.nan
    assert len(set(exact(p, np.tile(q, (6, 1)), missing="impute").copies)) == 200
