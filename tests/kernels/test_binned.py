from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

from divbench.kernels import Binned, RuleSearch, grid_evidence, grow_trees, sum_trees

ROWS = 600


@pytest.fixture
def table():
    codes = np.random.default_rng(0).integers(0, [10, 6, 10, 5], (ROWS, 4)).astype(np.uint8)
    return Binned(codes, np.array([10, 6, 10, 5]), np.array([True, False, True, False]))


def labels(logit):
    return np.random.default_rng(1).random(ROWS) < expit(logit)


def squared_z(inside, y):
    share = inside.mean()
    return (y - y.mean())[inside].sum() ** 2 / (ROWS * share * (1 - share) / 4 + 1)


def test_the_best_condition_is_the_best_of_all_thresholds_and_subsets(table):
    x = table.codes
    y = labels(2.0 * (x[:, 0] > 6) - 2.0 * np.isin(x[:, 1], [1, 4]))
    starts = RuleSearch(table, y - 0.5, np.full(ROWS, 0.25)).starts(2)
    found = {rule.conditions[0].column: squared_z(rule.holds(x), y) for rule in starts}
    subsets = (each for size in range(1, 6) for each in combinations(range(6), size))
    assert found == {
        0: pytest.approx(max(squared_z(x[:, 0] <= cut, y) for cut in range(9))),
        1: pytest.approx(max(squared_z(np.isin(x[:, 1], each), y) for each in subsets)),
    }


def test_a_planted_rule_is_found_whole(table):
    x = table.codes
    inside = (x[:, 0] > 3) & (x[:, 2] < 7) & np.isin(x[:, 3], [0, 2, 3])
    search = RuleSearch(table, labels(5.0 * inside - 2) - 0.5, np.full(ROWS, 0.25))
    best = max(map(search.grown, search.starts(2)), key=search.merit)
    assert np.array_equal(best.holds(x), inside)


def boosted(table, y, trees, depth, rate):
    shape, logit = (trees, 2**depth), np.zeros(ROWS)
    grown = np.zeros(shape, np.intp), np.zeros((*shape, 10), bool), np.zeros(shape)
    offered = np.tile(np.arange(4), (trees, 1))
    grow_trees(
        table.codes,
        table.sizes,
        table.ordered,
        1.0 * y,
        np.ones(ROWS),
        True,
        logit,
        np.arange(ROWS),
        offered,
        1.0,
        0,
        rate,
        2.0,
        *grown,
    )
    return logit, grown


def test_a_stump_takes_one_newton_step_on_each_side(table):
    high = table.codes[:, 2] > 3
    y = labels(3.0 * high - 1)
    steps = [(y[side] - 0.5).sum() / (side.sum() / 4 + 2) for side in (high, ~high)]
    assert boosted(table, y, 1, 1, 1.0)[0] == pytest.approx(np.where(high, *steps), rel=1e-4)


def test_trees_reach_an_interaction_and_score_rows_as_they_were_fitted(table):
    x = table.codes
    truth = 3.0 * ((x[:, 0] > 4) & (x[:, 1] % 2 == 0)) - 1
    logit, grown = boosted(table, labels(truth), 12, 2, 0.3)
    assert np.mean((expit(logit) - expit(truth)) ** 2) < 0.006
    assert sum_trees(x, *grown) == pytest.approx(logit)


def test_a_grids_evidence_is_chernoffs_bound_on_its_chi_squared():
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (3, ROWS)).astype(np.uint8)
    residuals = labels(np.where(bits[0] == bits[2], 1.0, -1.0)) - 0.5
    found = grid_evidence(bits, 2, np.array([[0, 2], [0, 1]]), residuals + 1j * residuals**2)
    cells = 2 * bits[0] + bits[2]
    statistic = np.sum(np.bincount(cells, residuals) ** 2 / np.bincount(cells) * 4)
    assert found[0] == pytest.approx((statistic - 4 - 4 * np.log(statistic / 4)) / 2)
    assert found[1] < 3


def test_a_deep_tree_is_the_greedy_tree_on_its_training_rows(table):
    x, rng = table.codes[:, table.ordered], np.random.default_rng(1)
    y = (rng.random(ROWS) < expit(np.sin(x).sum(axis=1))).astype(float)
    training, expected = np.arange(ROWS // 2), np.zeros(ROWS)

    def sums(inside):
        own = y[training][inside[training]]
        return (own - 0.5).sum(), len(own) * (0.25 + 1e-6)

    def grow(inside, depth):
        cuts = [x[:, j] <= edge for j in range(x.shape[1]) for edge in range(10)] * (depth > 0)
        sides = [(sums(inside & cut), sums(inside & ~cut)) for cut in cuts]
        gains = [sum(g * g / (h + 2) if h > 1 else -np.inf for g, h in each) for each in sides]
        gradient, hessian = sums(inside)
        if max(gains, default=0) <= gradient**2 / (hessian + 2):
            expected[inside] = gradient / (hessian + 2)
            return
        for side in (best := cuts[np.argmax(gains)], ~best):
            grow(inside & side, depth - 1)

    grow(np.ones(ROWS, bool), 4)
    found, offered = np.zeros(ROWS), np.flatnonzero(table.ordered)[None]
    trees = np.zeros((1, 16), np.intp), np.zeros((1, 16, 10), bool), np.zeros((1, 16))
    data = table.codes, table.sizes, table.ordered, y, np.ones(ROWS), True, found, training
    grow_trees(*data, offered, 1.0, 0, 1.0, 2.0, *trees)
    assert len(np.unique(expected)) > 8  # so the fourth level is reached
    assert found == pytest.approx(expected)
