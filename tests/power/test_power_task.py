"""The rival tests against plain transcriptions, the published problems, and the task's ranking."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist, pdist

import divbench
from divbench import Column, Context, Sample, TwoSampleTest
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets import faint
from divbench_builtin.two_sample.distances import aggregated_mmds, fused_statistic

CATALOG = load_catalog()
TESTS = CATALOG.select_entrants(["test-*"], (TwoSampleTest,))


@pytest.mark.parametrize(("n", "m"), [(70, 70), (25, 130), (60, 25)])
def test_mmd_fuse_is_the_papers_statistic(n, m):
    rows = np.random.default_rng(0).normal(size=(n + m, 3)) + (np.arange(n + m) < n)[:, None] / 2
    kernels = {
        "cityblock": lambda d: np.exp(-np.sqrt(2) * d),
        "euclidean": lambda d: np.exp(-(d**2) / 2),
    }
    terms = []
    for metric, kernel in kernels.items():
        low, high = np.quantile(pdist(rows, metric), [0.05, 0.95])
        for width in np.linspace(low / 2, 2 * high, 10):
            K = kernel(cdist(rows, rows, metric) / width) - np.eye(n + m)
            within = K[:n, :n].sum() / (n * (n - 1)) + K[n:, n:].sum() / (m * (m - 1))
            scale = (min(n, m) * (min(n, m) - 1)) ** 1.5 / np.sqrt((K**2).sum())
            terms.append(scale * (within - 2 * K[:n, n:].mean()))
    found = fused_statistic(rows)((np.arange(n + m) < n)[None])
    assert found[0] == pytest.approx(np.log(np.mean(np.exp(terms))), rel=1e-4)


def test_mmd_agg_is_the_papers_test():
    """Its steps as they give them: quantiles from some permutations, and their level from more."""
    rng = np.random.default_rng(1)
    rows, in_p = rng.normal(size=(40, 2)) * np.repeat([1, 1.7], 20)[:, None], np.arange(40) < 20
    labels = np.vstack([in_p, rng.permuted(np.tile(in_p, (4000, 1)), axis=1)])
    mmds = []
    for metric, power in ("cityblock", 1), ("euclidean", 2):
        apart = pdist(rows, metric)
        near = apart.min() if apart.min() >= 0.1 else max(np.quantile(apart, 0.05), 0.1)
        for width in np.geomspace(near / 2, 2 * apart.max(), 10):
            K = np.exp(-((cdist(rows, rows, metric) / width) ** power)) - np.eye(40)
            a, b = 1.0 * labels, 1.0 * ~labels
            within = np.sum(a @ K * a + b @ K * b, axis=1) / (20 * 19)
            mmds.append((within - 2 * np.sum(a @ K * b, axis=1) / 20**2) / np.linalg.norm(K))
    mmds = np.transpose(mmds)
    assert aggregated_mmds(rows)(labels[:5]) == pytest.approx(mmds[:5], abs=1e-6)

    def false_alarms(level):
        quantiles = np.quantile(mmds[1:2001], 1 - level, axis=0)
        return (mmds[0] > quantiles).any(), (mmds[2001:] > quantiles).any(axis=1).mean()

    theirs = next(rate for found, rate in map(false_alarms, np.arange(0, 1, 1e-3)) if found)
    ours = CATALOG.entrant("test-mmd-agg")(rows[:20], rows[20:], Context(0))
    assert 0.02 < ours == pytest.approx(theirs, abs=0.03)


def test_the_energy_test_agrees_with_scipys_permutations():
    rng = np.random.default_rng(1)
    p, q = rng.normal(size=30), rng.normal(0.4, size=30)
    theirs = stats.permutation_test(
        (p, q), stats.energy_distance, alternative="greater", n_resamples=999, rng=0
    )
    ours = CATALOG.entrant("test-energy")(p[:, None], q[:, None], Context(0))
    assert 0.01 < ours == pytest.approx(theirs.pvalue, abs=0.04)


def test_columns_are_tested_by_their_kind_and_counted():
    columns = (Column("amount"), Column("shop", ("a", "b", "c")))
    amounts = np.random.default_rng(2).normal(size=(2, 60))
    shops = np.repeat([0, 1, 2], [20, 20, 20]), np.repeat([0, 1, 2], [10, 40, 10])
    p, q = (Sample(np.column_stack(each), columns) for each in zip(amounts, shops, strict=True))
    pearson = stats.chi2_contingency([[20, 20, 20], [10, 40, 10]]).pvalue
    assert CATALOG.entrant("test-ks")(p, q, Context(0)) == pytest.approx(2 * pearson)


@pytest.mark.parametrize("entrant", TESTS, ids=lambda each: each.name)
def test_every_test_finds_a_plain_shift_and_nothing_in_constants(entrant):
    p, q = np.random.default_rng(3).normal(size=(2, 80, 2))
    assert entrant(p, q + 2, Context(0)) < 0.02  # any of 20 kernels may peak in a permutation
    assert entrant(0 * p, 0 * q, Context(0)) == 1


def test_the_published_problems_have_their_stated_shapes():
    rng = np.random.default_rng(4)
    x = faint.perturbed_uniform(rng, 40_000, columns=1, amplitude=0.8)
    bump = integrate.quad(lambda u: np.exp(1 - 1 / (1 - u**2)), -1, 1)[0] / 2
    heights = np.histogram(x, 4, (0, 1), density=True)[0].reshape(2, 2)
    assert np.sort(heights) == pytest.approx(1 + 0.8 * bump * np.array([[-1, 1]] * 2), abs=0.03)
    x = faint.two_modes(rng, 40_000, correlation=0.5)
    assert np.cov(x[:, :3].T) == pytest.approx(np.eye(3) + 1 / 16, abs=0.03)
    assert np.cov(x[:, 0] * x[:, 1], x[:, 2:].mean(axis=1))[0, 1] == pytest.approx(
        -3 / 32, abs=0.01
    )


@pytest.mark.parametrize("returned", [True, np.True_, 1.5, np.nan, (0.1, 0.2)])
def test_what_is_no_p_value_is_refused(returned):
    with pytest.raises((TypeError, ValueError), match="p-value"):
        TwoSampleTest("wrong", lambda p, q: returned)(np.ones((3, 1)), np.ones((3, 1)), Context(0))


def test_one_that_exceeds_the_level_is_marked_and_ranks_last():
    eager, deaf = TwoSampleTest("eager", lambda p, q: 0.0), TwoSampleTest("deaf", lambda p, q: 1.0)
    entrants = [eager, deaf, "test-energy", "kl-gaussian"]
    datasets = ["toy1", "equal-heavy-2d"]
    board = divbench.compare(entrants, task="power", datasets=datasets, sizes=[60], repeats=4)
    rows = board.to_frame().set_index("entrant")
    assert list(rows.index) == ["test-energy", "deaf", "eager", "kl-gaussian"]
    assert rows.loc["eager", ["power", "alarms", "level"]].tolist() == [1, 1, "exceeded"]
    assert rows.loc["deaf", ["power", "alarms", "level"]].tolist() == [0, 0, "held"]
    assert set(board.missing()["reason"]) == {"it gives no p-value"}
    alone = board.to_frame(per_problem=True).set_index(["dataset", "entrant"])
    assert alone.loc[("toy1", "eager"), "score"] < 0  # as the page says
    assert "loses 1 whichever datasets and size are chosen" in board.to_html()


@pytest.mark.parametrize(("alarms", "level"), [(0, "held"), (13, "held"), (14, "exceeded")])
def test_only_a_clear_excess_is_marked(alarms, level):
    assert stats.binom.sf(13, 100, 0.05) < 0.001 < stats.binom.sf(12, 100, 0.05)
    p_values = np.where(np.arange(100) < alarms, 0.05, 0.5)
    cells = pd.DataFrame(
        {"entrant": "a", "dataset": "d", "size": 9, "equal": 1, "p_value": p_values}
    )
    assert CATALOG.task("power").details(cells).loc["a", "level"] == level


@pytest.mark.parametrize(
    ("dataset", "equal"),
    [("levels-unrelated-5", True), ("levels-copy-5", False), ("given-curved1-none", False)],
)
def test_independent_columns_are_an_equal_pair_unless_only_given_others(dataset, equal):
    task, context = CATALOG.task("power"), Context(0)
    drawn = task.draw(divbench.Problem(CATALOG.datasets[dataset], 50, 0, {}), context)
    assert task.run(TwoSampleTest("never", lambda p, q: 1.0), drawn, context)["equal"] == equal
