import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from divbench import Context, NotApplicable
from divbench._support.context import metered
from divbench.catalog.registry import load_catalog
from published import transcriptions as slow

RULES = ["rot", "ml", "amise"]
COLUMNS = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(sigma=1.5, size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(size=n),
    "two clusters": lambda rng, n: rng.normal(size=n) + 50 * (np.arange(n) % 2),
    "an outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e15),
}


def widths_and_warnings(rule, sample, per_column=True):
    choose = load_catalog().bandwidths[rule].widths
    found, _, warnings = metered(
        Context(), lambda c: choose(sample, per_column=per_column, context=c)
    )
    return found, warnings


def widths(rule, sample, per_column=True):
    found, warnings = widths_and_warnings(rule, sample, per_column)
    assert warnings == ()
    return found


def correlated(n, d):
    rng = np.random.default_rng(n)
    return rng.normal(size=(n, d)) @ (np.eye(d) + rng.uniform(size=(d, d)))


@pytest.mark.parametrize("per_column", [False, True])
@pytest.mark.parametrize("d", [1, 2, 20])
def test_rule_of_thumb(d, per_column):
    sample = correlated(50, d)
    expected = slow.rule_of_thumb(sample, per_column)
    np.testing.assert_allclose(widths("rot", sample, per_column), expected, rtol=1e-12)


def test_amise_matches_r():
    x = norm.ppf((np.arange(200) + 0.5) / 200)[:, None]
    assert widths("amise", x) == pytest.approx(0.404034, rel=1e-4)
    assert widths("amise", np.vstack([x - 2, 0.3 * x + 2])) == pytest.approx(0.167668, rel=1e-4)


@pytest.mark.parametrize(("n", "tolerance"), [(5, 1e-7), (17, 1e-7), (256, 1e-7), (400, 1e-3)])
def test_amise_solves_its_equation_exactly_and_binned(n, tolerance):
    rng = np.random.default_rng(0)
    sample = np.column_stack([draw(rng, n) for draw in COLUMNS.values()])
    expected = np.array([slow.sheather_jones(column) for column in sample.T])
    np.testing.assert_allclose(widths("amise", sample), expected, rtol=tolerance)
    common = np.sqrt(np.mean(expected**2))
    np.testing.assert_allclose(widths("amise", sample, per_column=False), common, rtol=tolerance)


@pytest.mark.parametrize(("n", "d"), [(150, 1), (150, 2), (80, 5), (50, 20)])
def test_ml_per_column_is_a_peak_that_another_optimiser_cannot_raise(n, d):
    sample = correlated(n, d)

    def loss(log_widths):
        return -slow.leave_one_out_likelihood(sample, np.exp(log_widths))

    found = np.log(widths("ml", sample))
    polished = minimize(loss, found, method="BFGS")
    assert loss(found) <= polished.fun + 1e-7
    np.testing.assert_allclose(found, polished.x, atol=1e-3)
    assert loss(found) < loss(np.log(slow.rule_of_thumb(sample, True)))


@pytest.mark.parametrize(
    "sample",
    [
        correlated(100, 1),
        correlated(100, 2),
        correlated(40, 20),
        correlated(2, 3),
        # Close twins give a second, higher peak far below the rule of thumb.
        np.repeat(correlated(40, 1), 2, axis=0) + 0.002 * correlated(80, 1),
    ],
)
def test_ml_common_is_the_highest_peak(sample):
    found = widths("ml", sample, per_column=False)
    rivals = [*np.geomspace(1e-3, 30, 60), *(found[0] * np.array([0.998, 1.002]))]
    best = max(slow.leave_one_out_likelihood(sample, width) for width in rivals)
    assert slow.leave_one_out_likelihood(sample, found) >= best


def test_ml_on_a_large_sample_is_within_a_percent_of_the_peak():
    sample = correlated(2100, 1)
    found = widths("ml", sample)
    lower, at, higher = (slow.leave_one_out_likelihood(sample, found * f) for f in (0.99, 1, 1.01))
    assert lower < at > higher


@pytest.mark.parametrize("per_column", [False, True])
def test_ml_on_doubled_rows_stops_at_its_boundary_and_says_so(per_column):
    sample = np.repeat(correlated(60, 2), 2, axis=0)
    found, (warning,) = widths_and_warnings("ml", sample, per_column)
    np.testing.assert_allclose(found, 1e-4 * sample.std(axis=0), rtol=0.6)
    assert "end of its range" in warning


@pytest.mark.parametrize("rule", RULES)
def test_each_column_follows_its_own_scale(rule):
    sample, scales = correlated(300, 4), np.array([1e-200, 1e-9, 1e9, 1e200])
    np.testing.assert_allclose(widths(rule, sample * scales) / scales, widths(rule, sample), 1e-7)


@pytest.mark.parametrize("rule", RULES)
def test_a_constant_column_is_named(rule):
    sample = correlated(30, 3)
    sample[:, 1] = 0.1
    with pytest.raises(NotApplicable, match="column 2 of 3 is constant"):
        widths(rule, sample)
    with pytest.raises(NotApplicable, match="at least 2 rows"):
        widths(rule, sample[:1])


def test_amise_names_a_mostly_constant_column():
    sample = correlated(100, 2)
    sample[:90, 1] = 0
    with pytest.raises(NotApplicable, match="column 2 of 2 has one value in the middle half"):
        widths("amise", sample)
