import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from divbench import Column, Sample
from divbench.learn import Classes, fit_ridge, log_loss, logistic, stack_weights
from divbench.learn.features.codings import Roundness, point_masses
from divbench.learn.learners.terms.effects import VARIANCES, evidence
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
    found = evidence(means * curvature, curvature, np.zeros(1, np.intp))
    assert found[0] == pytest.approx(expected, abs=1e-3)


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
