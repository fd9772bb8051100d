import math

import numpy as np
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench_builtin.datasets.synthetic.distributions import Gaussian
from divbench_builtin.divergences.ratios.normality import looks_gaussian, unbiased_kl

P, Q = Gaussian([0, 0]), Gaussian([0.8, -0.5], [[1.5, 0.3], [0.3, 0.8]])


def auto(p, q, **options):
    found = divbench.estimate_many(p, q, ["*-auto", "renyi0.7-auto"], **options)
    return {each.measure: each for each in found.values()}


def draw(n, m, seed=0):
    rng = np.random.default_rng(seed)
    return P.sample(rng, n), Q.sample(rng, m)


@pytest.mark.parametrize(("n", "m"), [(3000, 3000), (4000, 1000), (1000, 4000)])
def test_every_measure_is_near_its_truth(n, m):
    found = auto(*draw(n, m))
    assert len(found) == 11
    for measure, each in found.items():
        truth = (
            load_catalog()
            .measures[measure]
            .between_gaussians(P.moments, Q.moments, prior=n / (n + m))
        )
        low, high = each.interval
        assert abs(each.value - truth) < high - low < (0.7 if measure == "renyi2" else 0.5) * truth
        assert each.p_value < 1e-10
        assert not each.warnings


@pytest.mark.parametrize(
    "name", ["mixture-2d", "student-5d", "banana-4d", "rounded-5d", "tilted-letters"]
)
def test_js_is_right_beyond_gaussians(name):
    pair = load_catalog().datasets[name]
    found = divbench.estimate(*pair.sample(np.random.default_rng(0), 1000, 1000), "js-auto")
    assert found.value == pytest.approx(pair.truth("js").value, abs=0.04)


def test_units_and_orders_change_nothing():
    p, q = draw(200, 150)
    plain = auto(p, q)
    moved = auto(*((each * [1e-9, 1e6] + [0, 1e9])[::-1, ::-1] for each in (p, q)))
    for measure in ("kl", "j", "js", "dp", "hellinger", "tv", "cs"):
        assert moved[measure].value == pytest.approx(plain[measure].value, rel=1e-5)
    assert moved["ise"].value == pytest.approx(plain["ise"].value * 1e3, rel=1e-5)


def test_copies_of_a_row_are_not_mistaken_for_a_difference():
    rng = np.random.default_rng(1)
    p, q = (np.repeat(rng.normal(size=(60, 3)), 6, axis=0) for _ in range(2))
    found = divbench.estimate(p, q)
    assert found.interval[0] == 0
    assert found.rows == (360, 360)


@pytest.mark.parametrize("shift", [8, 1e6])
def test_samples_that_barely_overlap_give_at_least(shift):
    p, q = np.random.default_rng(0).normal(size=(2, 300, 1))
    found = auto(p, q + shift)
    for measure in ("kl", "j", "cs"):
        low, high = found[measure].interval
        assert 3 < low < 16
        assert high == math.inf
        assert "at least" in found[measure].warnings[-1]
    assert found["js"].interval[1] == math.log(2)
    assert found["ise"].value == pytest.approx(1 / math.sqrt(math.pi), rel=0.1)


def test_rows_outside_the_other_support_give_at_least_in_that_direction_only():
    p, q = np.random.default_rng(0).random((2, 1000))
    assert divbench.estimate(1.25 * p, q, "kl-auto").interval[1] == math.inf
    low, high = divbench.estimate(q, 1.25 * p, "kl-auto").interval
    assert low < math.log(1.25) < high < 0.4


def test_an_unsettled_fit_says_so():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 200, 60))
    assert "still moves" in divbench.estimate(p, q + 0.15, "js-auto").warnings[0]


@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (30, 200)])
def test_few_rows_give_a_wide_interval(rows, columns):
    found = divbench.estimate(*np.random.default_rng(0).normal(size=(2, rows, columns)), "js-auto")
    assert 0 <= found.interval[0] < 0.02
    assert found.interval[1] > 0.15
    assert "go by the interval" in found.warnings[0]


def test_refusals_name_their_cause():
    p, q = draw(100, 100)
    with pytest.raises(divbench.NotApplicable, match="Q has only 9 rows"):
        divbench.estimate(p, q[:9], "js-auto")
    with pytest.raises(divbench.NotApplicable, match="P has no density"):
        divbench.estimate(np.maximum(p, 0), q, "cs-auto", ties="raw")


def test_the_gaussian_closed_form_is_unbiased_and_kept_for_gaussians():
    values = [unbiased_kl(*draw(15, 20, seed)) for seed in range(3000)]
    assert np.mean(values) == pytest.approx(
        load_catalog().measures["kl"].between_gaussians(P.moments, Q.moments), abs=0.025
    )
    rng = np.random.default_rng(0)
    assert looks_gaussian(rng.normal(size=(1000, 4)))
    assert not looks_gaussian(rng.standard_t(6, size=(1000, 4)))
    assert not looks_gaussian(rng.random((1000, 4)))
