import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from divbench import Column, Sample
from divbench.kernels import effects_evidence, level_sums, step_effects
from divbench.learn import Classes, fit_ridge, log_loss, logistic, stack_weights
from divbench.learn.features.codings import Roundness, point_masses
from divbench.learn.features.warps import NormalScores
from divbench.learn.learners.laplace import LaplaceRidge
from divbench.learn.learners.shrinkage import shrunk
from divbench.learn.learners.terms.effects import VARIANCES
from divbench.toolkit import Pool


def test_the_logistic_fit_is_ridge_regression_at_the_variance_that_it_learnt():
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(3000, 30)), rng.normal(0, 0.3, 30)
    y = rng.random(3000) < expit(x @ truth)
    fit = fit_ridge(np.vstack([np.ones(3000), x.T]), Classes(y), 12)
    assert fit.variances[1] == pytest.approx(np.mean(truth**2), rel=0.2)
    ridge = LogisticRegression(C=fit.variances[1], tol=1e-8).fit(x, y)
    assert fit.coefficients[1:] == pytest.approx(ridge.coef_[0], abs=1e-4)


def test_the_evidence_for_effects_is_a_ratio_of_normal_densities():
    means, curvature = np.array([0.9, -0.4, 0.1, 1.5]), np.array([4.0, 20, 9, 2])
    free_mean = np.diag(1 / curvature) + 1e6

    def log_density(variance):
        return multivariate_normal(np.zeros(4), free_mean + variance * np.eye(4)).logpdf(means)

    expected = [2 * (log_density(each) - log_density(0)) for each in VARIANCES]
    found = effects_evidence(((means + 1j) * curvature)[None], np.array([0, 4]), VARIANCES)
    assert found[0, 0] == pytest.approx(expected, abs=1e-3)


def test_the_evidence_for_thousands_of_empty_looking_levels_is_their_price():
    found = effects_evidence(np.full((1, 5000), 100j), np.array([0, 5000]), VARIANCES)
    assert found[0, 0] == pytest.approx(-4999 * np.log1p(100 * VARIANCES))


def test_sums_by_level_are_bincounts():
    rng = np.random.default_rng(0)
    codes = rng.integers([3, 400], size=(900, 2), dtype=np.int32)
    (gradient, hessian), slopes = rng.random((2, 900)), rng.random((2, 900), np.float32)
    found = level_sums(codes, np.array([0, 3, 403]), gradient, hessian, slopes)
    for slope, sums in zip(slopes, found, strict=True):
        for part, terms in (sums.real, gradient * slope), (sums.imag, hessian * slope**2):
            expected = [np.bincount(codes[:, j], terms, size) for j, size in enumerate((3, 400))]
            assert part == pytest.approx(np.concatenate(expected))


def test_a_step_of_effects_reaches_the_posterior_means_of_a_normal_likelihood():
    means, curvature, values = np.array([0.9, -0.4, 1.5]), np.array([4.0, 20, 2]), np.full(3, 0.3)
    prior = 0.5 * np.eye(3) + 1e8
    expected = prior @ np.linalg.solve(prior + np.diag(1 / curvature), means)
    step_effects(values, (means - values + 1j) * curvature, 0.5)
    assert values == pytest.approx(expected, abs=1e-6)


def test_shrinkage_nears_the_posterior_means_under_the_true_prior():
    rng = np.random.default_rng(0)
    z = rng.normal(0, np.sqrt(5), 3000)
    assert np.mean((shrunk(z) - 0.8 * z) ** 2) < 0.01
    z = np.append(rng.normal(size=200), 12)
    assert shrunk(z)[-1] > 11
    assert np.abs(shrunk(z)[:-1]).mean() < 0.02


@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (900, 2), (2700, 2), (700, 3)])
def test_the_laplace_kernel_is_ridge_regression_on_its_first_rows(rows, classes):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(rows, 3)).round(1), rng.normal(size=(50, 3))
    y = (np.floor(x[:, 0] + rng.random(rows)) % classes).astype(int)
    weights = np.append(1e-60, rng.lognormal(size=rows - 1))
    model = LaplaceRidge.fit(x, Classes(y, weights=weights))
    stretch, centres, _ = model.passes[-1]
    used = Classes(y[: len(centres)], weights=weights[: len(centres)])
    residuals = used.indicators - (used.shares if classes > 2 else used.shares[1])
    gram = np.exp(-cdist(centres, centres)) + np.diag(0.05 / used.weights.clip(1e-9))
    for at in (x, new):
        expected = 6 * np.exp(-cdist(at @ stretch, centres)) @ np.linalg.solve(gram, residuals)
        assert np.linalg.norm(model(at)[-1] - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("distinct", [1, 2, 50])
def test_normal_scores_are_interpolated(distinct):
    rng = np.random.default_rng(0)
    scores, new = NormalScores.of(rng.integers(distinct, size=500) / 7), rng.normal(2, 4, 300)
    new = np.append(new, scores.knots)
    assert scores(new) == pytest.approx(np.interp(new, scores.knots, scores.scores), abs=1e-12)


def test_point_masses_and_round_values_are_told_from_their_neighbours():
    values = np.random.default_rng(0).normal(50, 15, 3000).round()
    assert len(point_masses(*np.unique(values, return_counts=True))) == 0
    assert point_masses(*np.unique(np.minimum(values, 70), return_counts=True)).tolist() == [70]
    roundness = Roundness.of(*np.unique(values, return_counts=True), width=15)
    assert roundness(np.array([41, 45, 40, np.nan])).tolist() == [0, 1, 2, 0]


def test_a_levels_code_says_nothing_of_its_sample():
    rng = np.random.default_rng(0)
    column = (Column("town", tuple(map(str, range(500)))),)
    pool = Pool.of(*(Sample(rng.integers(500, size=(1000, 1)), column) for _ in "pq"), rng)
    codes = pool.sample.values[:, 0].astype(int)
    shares = np.bincount(codes, pool.in_p) / np.bincount(codes)
    assert abs(np.corrcoef(shares[1:], shares[:-1])[0, 1]) < 0.15


def test_an_earlier_pool_changes_nothing_of_a_later_one():
    rng, columns = np.random.default_rng(0), (Column("x"), Column("town", tuple("abcdef")))
    p, q = (Sample(rng.integers(6, size=(rows, 2)), columns) for rows in (70, 50))
    pools = [Pool.of(p, q, np.random.default_rng(1), earlier=e) for e in (None, Pool.of(p, q, rng))]
    assert np.array_equal(pools[0].origin, pools[1].origin)
    assert pools[0].sample.fingerprint == pools[1].sample.fingerprint


def test_the_logistic_function_and_its_loss_match_scipy():
    logits = np.random.default_rng(0).normal(size=(50, 20)) * np.geomspace(1e-6, 15, 20)
    assert logistic(logits) == pytest.approx(expit(logits), rel=1e-10, abs=0)
    assert log_loss(logits, np.zeros(20)) == pytest.approx(-log_expit(-logits), rel=1e-10, abs=0)
    ends = np.array([-np.inf, np.inf, np.nan])
    assert logistic(ends) == pytest.approx([0, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize("seed", range(5))
def test_a_stacks_weights_are_the_best_that_are_not_negative(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=500)
    outputs = rng.normal(size=(12, 1)) * truth + rng.normal(size=(12, 3)) @ rng.normal(
        size=(3, 500)
    )
    outputs += rng.normal(0, 0.3, outputs.shape)
    target = Classes(rng.random(500) < expit(truth))
    best = minimize(
        lambda w: target.loss(w @ outputs) + 1.5 * w @ w, np.zeros(12), bounds=[(0, None)] * 12
    )
    weights, cost = stack_weights(outputs, target, rng.random(12) * (seed % 2))
    assert cost == pytest.approx(best.fun, abs=1e-3)
    assert weights == pytest.approx(best.x, abs=0.01)
    assert weights.min() == 0
