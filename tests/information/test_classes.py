"""Tests and intervals where X and Y are not continuous."""

import numpy as np
import pandas as pd
import pytest

import divbench


def p_value(seed, amounts, link=0.0):
    """Z sets how often each is 0, and the rest are amounts or one level."""
    rng = np.random.default_rng(seed)
    z = rng.integers(4, size=300)
    share = np.array([0.1, 0.25, 0.5, 0.7])[z]
    x = rng.random(300) < share
    y = np.where(rng.random(300) < link, x, rng.random(300) < share)
    x, y = (each * (rng.lognormal(size=300) if amounts else 1.0) for each in (x, y))
    return divbench.mutual_information(x, y, given=pd.Series(z, dtype="category")).p_value


@pytest.mark.parametrize("amounts", [False, True])
def test_classes_that_follow_the_same_column_are_not_dependent_given_it(amounts):
    assert sum(p_value(seed, amounts) <= 0.05 for seed in range(5)) <= 1
    assert p_value(0, amounts, link=0.3) <= 0.05


def test_the_interval_allows_for_levels_that_are_hardly_seen():
    rng = np.random.default_rng(0)
    name = rng.integers(300, size=80)
    x, y = (pd.Series(each, dtype="category") for each in (name, name % 4))
    assert divbench.mutual_information(x, y).interval[1] > np.log(4) - 0.01
