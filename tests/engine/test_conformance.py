"""`check` passes a sound estimator, and names each fault planted in one."""

import threading

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

import divbench
from divbench.catalog.conformance import run_checks
from divbench.catalog.registry import load_catalog
from runs import PLUGIN


def knn(p, q, size_term=True, k=3):
    own, other = KDTree(p).query(p, [k + 1])[0], KDTree(q).query(p, [k])[0]
    return p.shape[1] * np.log(other / own).mean() + size_term * np.log(len(q) / (len(p) - 1))


def gaussian(p, q):
    ratio, gap = p.var(axis=0) / q.var(axis=0), (p.mean(axis=0) - q.mean(axis=0)) / q.std(axis=0)
    return np.sum(ratio + gap**2 - 1 - np.log(ratio)) / 2


def centring(p, q):
    centre = p.mean(axis=0)
    p -= centre
    return gaussian(p, q - centre)


def sixty_rows(p, q, context):
    return gaussian(context.rng.permutation(p)[:60], context.rng.permutation(q)[:60]) - 0.06


def failed(function, measure="kl", **options):
    findings = run_checks(
        [divbench.Estimator("x", measure, function, **options)], load_catalog().measures
    )
    return {each.check: each.detail for each in findings if each.status == "failed"}


@pytest.mark.parametrize("function", [knn, lambda p, q: knn(p, q, k=10), gaussian])
def test_a_sound_estimator_passes(function):
    findings = divbench.check(divbench.Estimator("kl-sound", "kl", function))
    assert [each.status for each in findings] == ["passed"] * 8


@pytest.mark.parametrize(
    ("function", "check", "words"),
    [
        (lambda p, q: knn(q, p), "direction", "reversed"),
        (lambda p, q: knn(q, p, k=10), "direction", "reversed"),
        (lambda p, q: gaussian(p, q) * len(p) / len(q), "unequal-sizes", "a unit shift"),
        (lambda p, q: (knn(q, p) + knn(p, q)) / 2, "direction", "not KL"),
        (lambda p, q: knn(p, q) / np.log(2), "units", "in bits"),
        (lambda p, q: gaussian(p, q) / np.log(10), "units", "base 10"),
        (lambda p, q: knn(p, q, size_term=False), "unequal-sizes", "against 500"),
        (lambda p, q: gaussian(p, q) + 0.2, "null", "equal distributions give 0.2"),
        (lambda p, q: gaussian(p[: len(p) * 3 // 4], q), "row-order", "sorted"),
        (lambda p, q: gaussian(p, q) + 1e-9 * np.random.random(), "determinism", "context.rng"),
        (centring, "inputs", "modifies p"),
        (sixty_rows, "convergence", "RMSE"),
        (lambda p, q: gaussian(p[:100], q[:100]), "convergence", "RMSE"),
    ],
)
def test_a_planted_fault_is_named(function, check, words):
    failures = failed(function)
    assert words in failures[check]
    assert check == "convergence" or set(failures) <= {check, "convergence"}


def test_an_asymmetric_estimate_of_a_symmetric_measure_fails():
    assert set(failed(lambda p, q: 2 * gaussian(p, q), "j")) == {"direction"}


@pytest.mark.parametrize("seed", range(5))
def test_an_estimator_with_its_own_fixed_seed_passes_row_order(seed):
    def subsampled(p, q):
        rng = np.random.default_rng(seed)
        return gaussian(*(rng.permutation(each)[: len(each) // 2] for each in (p, q)))

    assert "row-order" not in failed(subsampled)


def gaussian_information(x, y):
    return -np.log(1 - np.corrcoef(x.T, y.T)[0, 1] ** 2) / 2


def t_test(p, q):
    return stats.ttest_ind(p[:, 0], q[:, 0]).pvalue


def midpoint_bounds(X, y):
    error = np.mean((X[:, 1] > 1) != y)
    return error / 2, error


def by_correlation(X, y, n_features, X_target):
    return np.argsort(-abs(np.corrcoef(X.T, y)[-1, :-1]))[:n_features]


def random_rows(X, y, test_size, context):
    return context.rng.permutation(len(X))[: int(test_size * len(X))]


@pytest.mark.parametrize(
    ("kind", "function", "faults"),
    [
        (divbench.Information, gaussian_information, set()),
        (divbench.Information, lambda x, y: np.log2(np.e) * gaussian_information(x, y), {"units"}),
        (divbench.Information, lambda x, y: gaussian_information(x, y) + 0.1, {"null"}),
        (divbench.TwoSampleTest, t_test, set()),
        (divbench.TwoSampleTest, lambda p, q: t_test(p, q) / 5, {"level"}),
        (divbench.TwoSampleTest, lambda p, q: t_test(p[:30], q[:30]), {"level"}),
        (divbench.TwoSampleTest, lambda p, q: 1 - t_test(p, q), {"power"}),
        (divbench.Bound, midpoint_bounds, set()),
        (divbench.Bound, lambda X, y: [each / 2 for each in midpoint_bounds(X, y)], {"coverage"}),
        (divbench.Bound, lambda X, y: (0, np.mean(y[1:] != y[:-1])), {"row-order"}),
        (divbench.Selector, by_correlation, set()),
        (divbench.Selector, lambda *given: by_correlation(*given)[::-1], {"signal"}),
        (divbench.Splitter, random_rows, set()),
        (divbench.Splitter, lambda X, y, size: range(int(size * len(X))), {"balance"}),
        (divbench.Splitter, lambda X, y, size: range(0, len(X), 2), {"size"}),
        (
            divbench.Splitter,
            lambda X, y, size: np.random.permutation(len(X))[: len(X) // 4],
            {"determinism"},
        ),
    ],
)
def test_every_kind_of_entrant_is_checked(kind, function, faults):
    findings = run_checks([kind("x", function)], load_catalog().measures)
    assert {each.check for each in findings if each.status != "passed"} - {"convergence"} == faults


def test_every_measure_is_held_to_its_units():
    def squared_shift(p, q):
        return np.sum((p.mean(axis=0) - q.mean(axis=0)) ** 2)

    assert failed(squared_shift, "w2") == {}
    assert "units" in failed(lambda p, q: 10 * squared_shift(p, q), "w2")


def test_an_estimator_of_one_column_is_checked_on_one():
    def reversed_on_one_column(p, q):
        if p.shape[1] > 1:
            raise divbench.NotApplicable("one column only")
        return gaussian(q, p)

    assert set(failed(reversed_on_one_column)) == {"direction"}


def test_a_declared_weakness_is_no_failure_but_others_are():
    assert failed(centring, weaknesses={"inputs": "saves memory"}) == {}
    with pytest.raises(AssertionError, match="x fails inputs"):
        divbench.check(divbench.Estimator("x", "kl", centring, weaknesses={"null": "biased"}))


def test_the_command_exits_1_on_a_failure(cli):
    assert cli("check", "kl-knn-k3").status == 0
    result = cli("check", "kl-raise", "--plugin", PLUGIN)
    assert result.status == 1
    assert "ZeroDivisionError" in result.out


@pytest.mark.parametrize("name", ["*-parzen-rot2s", "*-knn-k[19]", "dp-mst", "kl-gaussian"])
def test_builtins_fail_only_where_they_say_so(name):
    assert "passed" in {each.status for each in divbench.check(name)}


def test_checking_diverts_only_its_own_threads_prints(capsys):
    def chatty(p, q):
        print("inside")
        other = threading.Thread(target=print, args=["beside"])
        other.start()
        other.join()
        return gaussian(p, q)

    next(run_checks([divbench.Estimator("kl-chatty", "kl", chatty)], load_catalog().measures))
    out, err = capsys.readouterr()
    assert (set(out.split()), set(err.split())) == ({"beside"}, {"inside"})
