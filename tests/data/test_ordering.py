"""The shortcuts for long columns, beside NumPy's own answers."""

import numpy as np
import pytest

from divbench.data.ordering import (
    count_ties,
    distinct_and_codes,
    glimpse,
    sorted_columns,
    sorting_order,
)

ROWS = 30_000
AWKWARD = [0.0, -0.0, np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1.7e308, -1.7e308]
COLUMNS = {
    "smooth": lambda rng: rng.normal(size=ROWS),
    "rounded": lambda rng: rng.normal(size=ROWS).round(1),
    "apart in the last bits": lambda rng: 1 + rng.integers(-99, 99, ROWS) * 2.0**-52,
    "awkward": lambda rng: rng.choice(AWKWARD, ROWS),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_long_column_is_ordered_and_coded_as_numpy_would(kind):
    values = COLUMNS[kind](np.random.default_rng(0))
    np.testing.assert_array_equal(sorting_order(values), np.argsort(values, kind="stable"))
    expected = np.unique(values, return_inverse=True)
    for ours, theirs in zip(distinct_and_codes(values), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_columns_are_sorted_in_batches():
    rows = np.random.default_rng(0).normal(size=(ROWS, 40))
    np.testing.assert_array_equal(sorted_columns(rows), np.sort(rows.T))


@pytest.mark.parametrize("rows", [100, 4000, 200_000])
def test_a_glimpse_shows_the_ties_that_matter_wherever_they_lie(rows):
    plain = np.random.default_rng(0).normal(size=rows)
    far_pairs = np.tile(plain[: rows // 2], 2)
    late_mass = np.where(np.arange(rows) >= 0.95 * rows, 0, plain)
    ties = count_ties(glimpse(np.column_stack([plain, far_pairs, late_mass])))
    assert (ties > 0).tolist() == [False, True, True]
