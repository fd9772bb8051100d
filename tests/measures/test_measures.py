"""Renyi, MMD, energy and Wasserstein, against other libraries and against quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, optimize, stats
from scipy.spatial.distance import cdist, pdist

import divbench
from divbench._support.context import metered
from divbench.catalog.registry import load_catalog
from divbench.kernels import mean_distance
from divbench_builtin.datasets.synthetic.distributions import Gaussian, Mixture
from divbench_builtin.datasets.synthetic.pairs import known_pair
from divbench_builtin.divergences.rivals.distances import median_distance
from divbench_builtin.measures.geometric import ENERGY, MMD, W2

GEOMETRIC = ["mmd-unbiased", "energy-unbiased", "w2-exact", "w2-gaussian"]
P = (np.zeros(2), np.array([[1, 0.6], [0.6, 2]]))
Q = (np.array([0.5, -1]), np.array([[1.5, -0.2], [-0.2, 1.8]]))


def samples(d, n=70, m=45):
    rng = np.random.default_rng(d)
    return rng.normal(size=(n, d)), 1.3 * rng.normal(size=(m, d)) + 0.5


def values(p, q, names=GEOMETRIC, **options):
    found = divbench.estimate_many(p, q, names, **options)
    return {name: each.value for name, each in found.items()}


@pytest.mark.parametrize("order", [0.2, 0.5, 0.999, 1, 2, 2.5])
def test_renyi_matches_quadrature(order):
    measure = load_catalog().measures[f"renyi{order}"]
    x = np.linspace(-25, 25, 20_001)
    p, q = stats.norm.pdf(x), stats.norm.pdf(x, 0.7, 1.2)
    expected = (
        stats.entropy(p, q)
        if order == 1
        else np.log(integrate.trapezoid(p**order * q ** (1 - order), x)) / (order - 1)
    )
    one = np.eye(1)
    assert measure.between_gaussians((0 * one[0], one), (0.7 * one[0], 1.44 * one)) == (
        pytest.approx(expected)
    )
    pooled = 0.3 * p + 0.7 * q
    assert measure.from_log_ratios(np.log(p / q), 0.3, weights=pooled) == pytest.approx(expected)


@pytest.mark.parametrize("order", [0.3, 0.5, 1, 1.5, 2])
def test_renyi_estimators_of_any_order_find_a_shift(order):
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=10_000), rng.normal(0.7, size=8000)
    found = values(p, q, [f"renyi{order}-knn-k8", f"renyi{order}-gaussian"])
    assert list(found.values()) == pytest.approx([order * 0.7**2 / 2] * 2, rel=0.2)


def test_renyi_refuses_what_it_cannot_give():
    p, q = samples(2)
    with pytest.raises(divbench.NotApplicable, match="needs a k above 3"):
        divbench.estimate(p, q, "renyi4-knn-k3")
    with pytest.raises(divbench.NotApplicable, match="infinite"):
        divbench.estimate(3 * p, q, "renyi2-gaussian")
    for name in ("renyi0-gaussian", "renyi-1-gaussian", "renyi0.7-nothing"):
        with pytest.raises(divbench.InputError, match="unknown estimator"):
            divbench.estimate(p, q, name)


@pytest.mark.parametrize(("n", "m", "d"), [(2, 1, 1), (17, 16, 3), (150, 65, 12)])
def test_mean_distances_match_scipy(n, m, d):
    p, q = samples(d, n, m)
    assert mean_distance(p) == pytest.approx(pdist(p).mean(), rel=1e-12)
    assert mean_distance(p, q) == pytest.approx(cdist(p, q).mean(), rel=1e-12)


@pytest.mark.parametrize("d", [1, 4])
def test_undithered_values_match_scipy(d):
    p, q = (each.round() for each in samples(d, 60, 40))
    across = cdist(p, q)
    width = np.median(across[across > 0])
    pp, qq, pq = (np.exp(-((x / width) ** 2) / 2).mean() for x in (pdist(p), pdist(q), across))
    costs = cdist(p.repeat(2, axis=0), q.repeat(3, axis=0), "sqeuclidean")
    a, b = (np.atleast_2d(np.cov(each.T)) for each in (p, q))
    shift = np.sum((p.mean(axis=0) - q.mean(axis=0)) ** 2)
    assert values(p, q) == pytest.approx(
        {
            "mmd-unbiased": pp + qq - 2 * pq,
            "energy-unbiased": 2 * across.mean() - pdist(p).mean() - pdist(q).mean(),
            "w2-exact": costs[optimize.linear_sum_assignment(costs)].mean(),
            "w2-gaussian": shift + np.trace(a + b - 2 * linalg.sqrtm(a @ b)).real,
        }
    )


def test_they_follow_a_change_of_units_and_ignore_the_order_of_rows_and_samples():
    p, q = samples(3)
    scaled = values(1e-6 * q[::-1] + 1, 1e-6 * p + 1)
    units = dict(zip(GEOMETRIC, [1, 1e-6, 1e-12, 1e-12], strict=True))
    assert {name: scaled[name] / units[name] for name in units} == pytest.approx(values(p, q))


def test_the_width_from_a_subsample_is_close_and_ignores_order():
    p, q = samples(3, 1500, 900)
    assert median_distance(p, q) == pytest.approx(np.median(cdist(p, q)), rel=0.01)
    assert median_distance(q[::-1], p) == median_distance(p, q)


def test_a_category_or_a_gap_is_a_distance_of_one():
    p = pd.DataFrame({"town": list("aaaaabbbbb"), "x": [2.0, 4.0] * 5})
    moved = p.assign(town=list("aaaaabcccc"))
    assert divbench.estimate(p, moved, "w2-exact").value == pytest.approx(0.4)
    gappy = p.assign(x=[np.nan, np.nan, *p["x"][2:]])
    # Two rows of ten move 1 to the mean, and 1 along the gap's own axis.
    assert divbench.estimate(p, gappy, "w2-exact", missing="keep").value == pytest.approx(0.4)


def test_transport_refuses_what_it_cannot_finish_but_sorts_one_column():
    p, q = samples(2, 6000, 6000)
    with pytest.raises(divbench.NotApplicable, match="at most 25,000,000 pairs"):
        divbench.estimate(p, q, "w2-exact")
    expected = np.mean((np.sort(p[:, 0]) - np.sort(q[:, 0])) ** 2)
    assert divbench.estimate(p[:, 0], q[:, 0], "w2-exact").value == pytest.approx(expected)


@pytest.mark.parametrize(("d", "shift"), [(1, 0.3), (1, 30), (3, 1), (300, 4)])
def test_gaussian_truths_match_the_noncentral_chi_square(d, shift):
    squared = stats.ncx2(d, shift**2 / 2, scale=2)
    width = squared.median()
    mmd = 2 * (1 + 2 / width) ** (-d / 2) * -np.expm1(-(shift**2) / (2 * width + 4))
    across = squared.expect(np.sqrt, lb=squared.ppf(1e-12), ub=squared.isf(1e-12))
    assert MMD.for_unit_shift(shift, d) == pytest.approx(mmd, rel=1e-6)
    energy = 2 * across - 2 * stats.chi(d, scale=2**0.5).mean()
    assert ENERGY.for_unit_shift(shift, d) == pytest.approx(energy, rel=1e-6)
    assert W2.for_unit_shift(shift, d) == pytest.approx(shift**2)


def test_simulated_truths_agree_with_exact_ones_and_exist_only_where_sound():
    p, q = Gaussian(*P), Gaussian(*Q)
    exact, simulated = load_catalog().select_datasets(
        [known_pair("exact", p, q), known_pair("simulated", Mixture([p]), q)]
    )
    for name in ("mmd", "energy", "renyi0.5", "renyi0.85"):
        truth = simulated.truth(name)
        assert 0 < truth.standard_error < 0.015 * truth.value
        assert truth.value == pytest.approx(exact.truth(name).value, abs=4 * truth.standard_error)
    for name in ("w2", "renyi1.2"):
        assert name in exact.truths
        assert name not in simulated.truths
    assert "renyi20" not in exact.truths  # it is infinite


@pytest.mark.parametrize("measure", ["mmd", "MMD", "energy", "w2", "renyi0.7"])
def test_check_fails_a_constant(measure):
    with pytest.raises(AssertionError, match="fails null"):
        divbench.check(divbench.Estimator("mine", measure, lambda p, q: 42.0))


def test_a_truth_is_worked_out_only_when_asked_for_and_outside_the_cells_time(monkeypatch):
    catalog, clock, asked = load_catalog(), [0.0], []

    def derive(measure):
        def truth():
            asked.append(measure.name)
            clock[0] += 100
            return 0.25

        return truth

    pair = divbench.Pair("slow", lambda rng, n, m: samples(1), {}, derive_truth=derive)
    task, context = catalog.task("convergence"), divbench.Context(0)
    drawn = task.draw(divbench.Problem(catalog.select_datasets([pair])[0], 50, 0, {}), context)
    monkeypatch.setattr("divbench._support.context.time.perf_counter", lambda: clock[0])
    entrant = catalog.entrant("renyi0.7-gaussian")
    metrics, seconds, _ = metered(context, lambda own: task.run(entrant, drawn, own))
    assert (metrics["truth"], seconds, asked) == (0.25, 0, ["renyi0.7"])
