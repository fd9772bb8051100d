import math

import numpy as np
import pytest
from scipy import stats

from divbench import Column, Estimate, Sample
from divbench.api import differences, explanation
from divbench.catalog.registry import load_catalog

COLUMNS = tuple(map(Column, "abcdefgh"))


def differing_columns(p, q, rng, columns=COLUMNS):
    return differences.differing_columns(Sample(p, columns), Sample(q, columns), rng)


def plain_words(results):
    return explanation.plain_words(results, load_catalog().measures)


@pytest.mark.parametrize("measure", ["tv", "js", "dp", "hellinger", "kl", "j"])
@pytest.mark.parametrize("shift", [0.5, 2, 4])
def test_the_stated_accuracy_is_the_best_classifiers(measure, shift):
    value = load_catalog().measures[measure].for_unit_shift(shift)
    words = plain_words({measure: Estimate(value, p_value=0.001)})
    stated = int(words.split("about ")[1].split("%")[0])
    assert stated == pytest.approx(100 * stats.norm.cdf(shift / 2), abs=1.1)


def test_words_claim_no_more_than_was_shown():
    assert plain_words({"js": Estimate(0.01, (0, 0.2), 0.4)}).startswith("No difference was found")
    assert "no test against chance" in plain_words({"kl": Estimate(-0.1)})
    assert plain_words({"js": Estimate(math.nan), "ise": Estimate(0.2)}) == ""


def changed(how):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(600, 8)), rng.normal(size=(400, 8))
    for column, values in how(q).items():
        q[:, column] = values
    return differing_columns(p * 1e6, q * 1e6, rng)


def test_columns_are_named_in_order_of_their_change():
    assert changed(lambda q: {2: q[:, 2] + 0.7, 5: q[:, 5] + 1.2}) == ["f", "c"]
    assert changed(lambda q: {3: 2 * q[:, 3]}) == ["d"]


def test_a_change_of_dependence_names_both_columns():
    assert changed(lambda q: {1: 0.6 * q[:, 4] + 0.8 * q[:, 1]}) == ["b", "e"]
    assert changed(lambda q: {1: 0.5 * (q[:, 4] ** 2 - 1) + 0.7 * q[:, 1]}) == ["b", "e"]


SHOPS = (Column("size"), Column("count"), Column("shop", tuple(f"s{k}" for k in range(25))))


def shops(rng, rows=500):
    size = rng.normal(size=rows)
    count = (100 + 15 * size + rng.normal(0, 15, rows)).round()
    return np.c_[size, count, rng.integers(25, size=rows)]


@pytest.mark.parametrize(
    ("column", "change", "named"),
    [
        (2, lambda values, half: np.where(half, 0, values), "shop=s0"),
        (2, lambda values, half: values // 2 * 2, "shop"),
        (0, lambda values, half: np.where(half, np.nan, values), "size (gaps)"),
        (0, lambda values, half: values * np.nan, "size (gaps)"),
        (1, lambda values, half: np.where(half, 100, values), "count=100"),
        (1, lambda values, half: (values / 5).round() * 5, "count"),
    ],
)
def test_levels_gaps_and_exact_values_count(column, change, named):
    rng = np.random.default_rng(0)
    p, q = shops(rng), shops(rng)
    q[:, column] = change(q[:, column], rng.random(len(q)) < 0.5)
    assert differing_columns(p, q, rng, SHOPS) == [named]


def test_a_change_spread_over_thousands_of_levels():
    rng = np.random.default_rng(0)
    columns = (Column("sku", tuple(map(str, range(3000)))),)
    p, q = rng.integers(2000, size=(2, 8000, 1))
    assert differing_columns(p, q + 1000, rng, columns) == ["sku"]
    assert differing_columns(p, q, rng, columns) == []


def test_equal_mixed_tables_name_nothing():
    rng = np.random.default_rng(0)
    draws = (np.where(rng.random((200, 3)) < 0.1, np.nan, shops(rng, 200)) for _ in range(40))
    assert sum(bool(differing_columns(x[:150], x[150:], rng, SHOPS)) for x in draws) <= 2


def test_equal_distributions_name_nothing():
    rng = np.random.default_rng(0)
    draws = (np.split(rng.standard_t(2, size=(200, 8)), [150]) for _ in range(40))
    assert sum(bool(differing_columns(p, q, rng)) for p, q in draws) <= 2


def test_plain_words_do_not_move_with_the_ratio_of_the_sizes():
    # Unit Gaussians two apart, at 3000 rows against 60: the best guess is right 84% of the time.
    results = {"js": Estimate(0.337), "dp": Estimate(0.21)}
    assert "84%" in plain_words(results)
