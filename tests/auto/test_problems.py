import cloudpickle
import numpy as np
import pytest
from scipy import integrate, stats

from divbench import InputError
from divbench.api.tilting import Tilt, tilted_pairs
from divbench.catalog.registry import load_catalog
from divbench.data import prepare
from divbench_builtin.datasets.synthetic import distributions
from divbench_builtin.datasets.synthetic.distributions import Gaussian, Mixture
from divbench_builtin.datasets.synthetic.pairs import Warp, known_pair
from divbench_builtin.measures import DP

TOYS = {
    "toy1": (1.766944, 2.4, 0.173967, 0.323024, 0.103892, 0.294699),
    "toy2": (4.05, 8.1, 0.330400, 0.553456, 0.213919, 0.511449),
    "toy3": (4.9, 9.8, 0.545318, 2.45, 0.333618, 0.825895),
}
BAYES_ERRORS = {
    "toy1": 0.264550,
    "toy2": 2 / np.pi * np.arctan(0.1**0.5),
    "toy3": stats.norm.cdf(-(9.8**0.5) / 2),
}


@pytest.mark.parametrize("name", TOYS)
def test_toy_truths(name):
    pair = load_catalog().datasets[name]
    found = [pair.truth(measure).value for measure in ("kl", "j", "js", "cs", "ise", "dp")]
    assert found == pytest.approx(TOYS[name], abs=1e-6)
    assert pair.truth("bayes_error").value == pytest.approx(BAYES_ERRORS[name], abs=1e-6)


def test_toy4_has_the_studys_ise():
    pair = load_catalog().datasets["toy4"]
    assert pair.truth("kl").value == pytest.approx(67.375, abs=5e-4)
    assert pair.truth("ise").value / 1e-11 == pytest.approx(1.0184, abs=1e-4)


def test_dp_depends_on_the_prior():
    p, q = Gaussian([0, 0]), Gaussian([0.5, -0.5], [[0.5, 0.1], [0.1, 0.3]])
    assert DP.between_gaussians(p.moments, q.moments, prior=0.8) == pytest.approx(0.176, abs=5e-4)
    x = p.sample(np.random.default_rng(0), 200_000)
    x[:50_000] = q.sample(np.random.default_rng(1), 50_000)
    terms = DP.pooled_terms(p.log_density(x) - q.log_density(x), share=0.75, prior=0.8)
    assert terms.mean() == pytest.approx(0.176, abs=2e-3)


def test_simulated_truths_lie_within_their_errors_of_the_exact_ones():
    p, q = Gaussian([0, 0]), Gaussian([0.5, 1], [[2, 0.3], [0.3, 0.7]])
    exact, simulated = known_pair("a", p, q), known_pair("b", Mixture([p]), q)
    for measure in exact.truths:
        truth = simulated.truth(measure)
        assert 0 < truth.standard_error < 0.01 * truth.value
        assert abs(truth.value - exact.truth(measure).value) < 4 * truth.standard_error


def test_a_warp_changes_only_cs_and_ise():
    p, q = Gaussian([0], 0.25), Gaussian([0.5], 0.25)
    pair = known_pair("a", p, q, warp=Warp(np.exp, lambda x: x[:, 0]))
    first, second = stats.lognorm(0.5), stats.lognorm(0.5, scale=np.exp(0.5))
    ise = integrate.quad(lambda x: (first.pdf(x) - second.pdf(x)) ** 2, 0, 40)[0]
    assert pair.truth("ise").value == pytest.approx(ise, rel=0.01)
    assert pair.truth("kl").value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Gaussian([1], 4), stats.norm(1, 2)),
        (distributions.StudentT([1], 4, df=3), stats.t(3, 1, 2)),
        (distributions.Beta([0.8], [2]), stats.beta(0.8, 2)),
        (distributions.Gamma([2], [3]), stats.gamma(2, scale=3)),
    ],
)
def test_distributions_match_scipy(ours, theirs):
    x = ours.sample(np.random.default_rng(0), 5000)
    assert ours.log_density(x) == pytest.approx(theirs.logpdf(x[:, 0]))
    assert stats.kstest(x[:, 0], theirs.cdf).pvalue > 0.01


def test_discrete_probabilities_match_their_frequencies():
    both = distributions.Independent(
        distributions.Bernoulli([0.3]), distributions.RoundedNormal([0.4], 1, 1)
    )
    rows, counts = np.unique(
        both.sample(np.random.default_rng(0), 50_000), axis=0, return_counts=True
    )
    assert np.exp(both.log_density(rows)) == pytest.approx(counts / 50_000, abs=0.006)


def test_the_standard_suite_draws_what_it_declares():
    catalog = load_catalog()
    names = catalog.suite("standard").datasets
    held_out = catalog.suite("standard-held-out").datasets
    assert set(held_out) < set(names)
    assert len(held_out) >= len(names) / 3
    for pair in catalog.select_datasets(names):
        p, q = pair.sample(np.random.default_rng(0), pair.max_size or 30, 20)
        assert (p.shape, q.shape) == ((pair.max_size or 30, pair.dimension), (20, pair.dimension))
        assert {"kl", "j", "js", "dp", "hellinger", "tv", "bayes_error"} <= set(pair.truths)


def test_tilted_rows_follow_the_stated_ratio():
    table = np.random.default_rng(0).gamma(2, size=(20_000, 3))
    tilt = Tilt(lambda: table, "wave", "strong", seed=0)
    ratio_of = dict(zip(table[:, 0], tilt.log_ratio, strict=True))
    p, q = tilt.sample(np.random.default_rng(1), 9000, 9000)
    at_p, at_q = (np.mean([ratio_of[x] for x in sample[:, 0]]) for sample in (p, q))
    assert at_p == pytest.approx(tilt.truth(load_catalog().measures["kl"]).value, abs=0.05)
    assert at_p - at_q == pytest.approx(tilt.truth(load_catalog().measures["j"]).value, abs=0.07)


def test_tilted_pairs_travel_and_survive_preparation():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=400), rng.integers(2, size=400)])
    pairs = tilted_pairs("mine", np.vstack([table, table[:100]]))
    for pair in cloudpickle.loads(cloudpickle.dumps(pairs)):
        p, q = pair.sample(rng, pair.max_size, pair.max_size)
        assert np.array_equal(prepare(p, q, rng=rng).p, p)
        assert pair.truth("js").value > 0.03
    assert tilted_pairs("mine", table)[0].revision == tilted_pairs("other", table)[0].revision
    assert tilted_pairs("mine", table)[0].revision != tilted_pairs("mine", table[1:])[0].revision


def test_tilting_takes_one_column_and_refuses_a_short_table():
    column = np.random.default_rng(0).normal(size=200)
    assert all(pair.truth("kl").value > 0.1 for pair in tilted_pairs("mine", column))
    with pytest.raises(InputError, match="at least 60"):
        tilted_pairs("mine", column[:30])
