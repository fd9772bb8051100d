"""Every published estimator against a transcription of its formula."""

import itertools

import numpy as np
import pytest
from scipy.special import digamma

from divbench import Context, InputError
from divbench.catalog.registry import load_catalog
from published import transcriptions as slow


def pair(d, n=70, m=45):
    rng = np.random.default_rng(d)
    return rng.normal(size=(n, d)), rng.normal(0.4, 1.3, size=(m, d)) * rng.uniform(0.5, 2, size=d)


def run(name, p, q):
    return load_catalog().entrant(name)(p, q, Context())


@pytest.mark.parametrize("mode", ["1c", "1s", "2c", "2s"])
@pytest.mark.parametrize("rule", ["rot", "ml", "amise"])
@pytest.mark.parametrize("d", [1, 2, 20])
def test_parzen_and_loo(d, rule, mode):
    p, q = pair(d)
    # The widths have their own tests, so the sums can be held to 1e-8 under every rule.
    choose = load_catalog().bandwidths[rule].widths
    sources = [np.vstack([p, q])] * 2 if mode[1] == "c" else [p, q]
    hp, hq = (choose(each, per_column=mode[0] == "2", context=Context()) for each in sources)
    for density in ("parzen", "loo"):
        for measure, expected in slow.parzen(p, q, hp, hq, density == "loo").items():
            value = run(f"{measure}-{density}-{rule}{mode}", p, q).value
            assert value == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 7, 9, 44])
@pytest.mark.parametrize("d", [1, 2, 20])
def test_knn(d, k):
    p, q = pair(d)
    for measure, expected in slow.knn(p, q, k).items():
        assert run(f"{measure}-knn-k{k}", p, q).value == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("d", [1, 2, 20])
def test_dp(d):
    p, q = pair(d)
    assert run("dp-mst", p, q).value == pytest.approx(slow.dp(p, q), rel=1e-12)


def test_densities_at_new_rows():
    p, q = pair(2)
    rows, densities = pair(2, 9, 9)[1] + 0.01, load_catalog().densities
    expected = slow.log_mean_kernel(rows, q, slow.rule_of_thumb(q, True))
    for name in ("parzen-rot2s", "loo-rot2s"):
        np.testing.assert_allclose(
            densities[name](p, q, Context()).log_density("q", rows), expected
        )
    found = densities["knn-k3"](p, q, Context()).log_density("p", rows)
    np.testing.assert_allclose(found, slow.log_knn_density(rows, p, 3, False))


@pytest.mark.parametrize("k", [1, 3])
def test_js_knn_keeps_its_known_offset(k):
    p, q = np.random.default_rng(0).normal(size=(2, 20_000, 2))
    limit = np.log(2) + digamma(k) - digamma(2 * k)
    assert run(f"js-knn-k{k}", p, q).value == pytest.approx(limit, abs=0.015)


@pytest.mark.parametrize(("n", "m", "d"), [(100, 100, 2), (150, 40, 1), (60, 90, 20), (35, 5, 2)])
@pytest.mark.parametrize("shift", [0, 0.7, 1.2])
def test_the_p_value_follows_the_permutation_distribution(n, m, d, shift):
    rng = np.random.default_rng(5)
    p, q = rng.normal(size=(n, d)), rng.normal(shift / np.sqrt(d), size=(m, d))
    (a, b), labels = slow.tree_edges(p, q).T, np.arange(n + m) < n
    shuffled = rng.permuted(np.tile(labels, (10_000, 1)), axis=1)
    as_few = (shuffled[:, a] != shuffled[:, b]).sum(axis=1) <= (labels[a] != labels[b]).sum()
    assert run("dp-mst", p, q).p_value == pytest.approx(as_few.mean(), rel=0.15, abs=0.01)


def test_the_p_value_is_small_for_separate_samples_and_large_for_interleaved_ones():
    line = np.arange(50.0)[:, None]
    assert run("dp-mst", line, line + 100).p_value < 1e-12
    assert run("dp-mst", line, line + 0.5).p_value > 0.999


def test_the_studys_80_codes_are_aliases():
    rules = ["".join(each) for each in itertools.product(("rot", "ml", "amise"), "12", "cs")]
    codes = {f"cs-{rule}": f"cs-parzen-{rule}" for rule in rules}
    for measure in ("kl", "j", "js", "ise"):
        codes |= {f"{measure}1-{rule}": f"{measure}-parzen-{rule}" for rule in rules}
        codes |= {f"{measure}2-k{k}": f"{measure}-knn-k{k}" for k in (1, 2, 3, 5, 9)}
    catalog = load_catalog()
    assert len(codes) == 80
    assert all(catalog.entrant(code) is catalog.entrants[name] for code, name in codes.items())
    assert catalog.entrant("kl2-k7") is catalog.entrant("kl-knn-k7")


@pytest.mark.parametrize(
    "name", ["kl-knn-k0", "kl-knn-k03", "cs-knn-k3", "kl-knn-k", "kl-knn-k2.5"]
)
def test_names_outside_the_family_are_unknown(name):
    with pytest.raises(InputError, match="unknown estimator"):
        load_catalog().entrant(name)


def test_a_third_partys_rule_meets_every_mode_and_measure(tmp_path):
    (tmp_path / "rule.py").write_text(
        "import divbench\n"
        "@divbench.hookimpl\n"
        "def divbench_bandwidths():\n"
        "    yield divbench.Bandwidth('half', lambda sample: sample.std(axis=0) / 2)\n"
        "    yield divbench.Bandwidth('zero', lambda sample: sample[0] * 0)\n"
    )
    entrants, (p, q) = load_catalog([tmp_path / "rule.py"]).entrants, pair(2)
    assert sum("-half" in name for name in entrants) == 5 * 2 * 4
    expected = slow.parzen(p, q, p.std(axis=0) / 2, q.std(axis=0) / 2, True)["cs"]
    assert entrants["cs-loo-half2s"](p, q, Context()).value == pytest.approx(expected)
    with pytest.raises(InputError, match="the rule 'zero' gave a width"):
        entrants["kl-loo-zero2s"](p, q, Context())
