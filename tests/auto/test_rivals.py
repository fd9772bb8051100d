import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.spatial.distance import cdist
from scipy.special import digamma

import divbench
from divbench_builtin.divergences.rivals.neighbours import dp_ensemble, ensemble_weights


def samples(d, n=90, m=60, shift=0.7):
    rng = np.random.default_rng(d)
    return rng.normal(size=(n, d)), 0.8 * rng.normal(size=(m, d)) + shift


def test_gaussian_plug_ins_match_quadrature():
    x, y = samples(1)
    p, q = (stats.norm(each.mean(), each.std(ddof=1)).pdf for each in (x, y))
    grid = np.linspace(-12, 12, 100_001)
    p, q, a, b = p(grid), q(grid), 0.6, 0.4

    def total(values):
        return integrate.trapezoid(values, grid)

    expected = {
        "kl": total(p * np.log(p / q)),
        "j": total((p - q) * np.log(p / q)),
        "js": total(p * np.log(2 * p / (p + q)) + q * np.log(2 * q / (p + q))) / 2,
        "dp": (total((a * p - b * q) ** 2 / (a * p + b * q)) - (a - b) ** 2) / (4 * a * b),
        "hellinger": 1 - total(np.sqrt(p * q)),
        "tv": total(np.abs(p - q)) / 2,
        "cs": -np.log(total(p * q) / np.sqrt(total(p * p) * total(q * q))),
        "ise": total((p - q) ** 2),
    }
    found = divbench.estimate_many(x, y, [f"{name}-gaussian" for name in expected]).values()
    assert {each.measure: each.value for each in found} == pytest.approx(expected, abs=1e-5)


def test_a_singular_sample_has_no_gaussian():
    p, q = (np.column_stack([each, each.sum(axis=1)]) for each in samples(2))
    with pytest.raises(divbench.NotApplicable, match="follows from others"):
        divbench.estimate(p, q, "kl-gaussian")


@pytest.mark.parametrize(("d", "shift"), [(1, 0.7), (2, 5), (20, 0.3)])
def test_kl_wkv_matches_its_formula(d, shift):
    p, q = samples(d, shift=shift)
    terms = []
    for i, row in enumerate(p):
        own, other = cdist([row], np.delete(p, i, axis=0))[0], cdist([row], q)[0]
        radius = max(own.min(), other.min())
        own, other = own[own <= radius], other[other <= radius]
        terms.append(d * np.log(other.max() / own.max()) + digamma(len(own)) - digamma(len(other)))
    expected = np.mean(terms) + np.log(len(q) / (len(p) - 1))
    assert divbench.estimate(p, q, "kl-wkv").value == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("n", "m"), [(200, 200), (320, 80)])
def test_dp_ensemble_finds_nothing_in_fifty_columns_of_noise(n, m):
    draws = np.random.default_rng(0).normal(size=(10, n + m, 50))
    values = [dp_ensemble(rows[:n], rows[n:]) for rows in draws]
    assert np.mean(values) == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize(("n", "m"), [(1500, 1500), (3000, 600), (600, 3000)])
def test_dp_ensemble_matches_quadrature_at_any_priors(n, m):
    x, a = np.linspace(-12, 12, 2001), n / (n + m)
    f, g = stats.norm.pdf(x), stats.norm.pdf(x, 1, 0.5)
    expected = 1 - integrate.trapezoid(f * g / (a * f + (1 - a) * g), x)
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=n), rng.normal(1, 0.5, size=m)
    assert divbench.estimate(p, q, "dp-ensemble").value == pytest.approx(expected, abs=0.03)


def test_ensemble_weights_solve_their_programme():
    ks, rows = np.array([3, 8, 15, 30]), 100

    def cost(w):
        biases = [w @ (ks / rows) ** 0.5, w @ (ks / rows), w @ (1 / ks)]
        return np.sum(np.square(biases)) + w @ w / rows

    one = {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = optimize.minimize(cost, np.full(4, 0.25), constraints=one, tol=1e-14).x
    assert ensemble_weights(ks, rows, 2) == pytest.approx(best, abs=1e-4)
