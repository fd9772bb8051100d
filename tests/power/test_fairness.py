"""No entrant is held back by the form in which a task hands it the rows."""

import numpy as np
import pytest

import divbench
from divbench import Context, Estimator, Pair, Problem
from divbench.catalog.registry import load_catalog

CATALOG = load_catalog()


def cell(task, entrant, dataset, size):
    task, context = CATALOG.task(task), Context(0)
    return task.run(entrant, task.draw(Problem(dataset, size, 0, {}), context), context)


def in_units(scale):
    def sample(rng, n, m):
        return rng.normal(size=(n, 2)) * scale, rng.normal([1, 0], size=(m, 2)) * scale

    return Pair("shift", sample, dict.fromkeys(["kl", "cs", "ise", "energy", "own"], 0.5))


@pytest.mark.parametrize("name", ["kl-knn-k9", "kl-wkv", "cs-parzen-rot1s"])
def test_units_do_not_count_against_an_estimator(name):
    even, uneven = (
        cell("convergence", CATALOG.entrant(name), in_units(scale), 200)["estimate"]
        for scale in ([1, 1], [1, 1000])
    )
    assert uneven == pytest.approx(even)


@pytest.mark.parametrize(
    ("measure", "scale_free"), [("ise", False), ("energy", False), ("own", False), ("kl", True)]
)
def test_units_stay_where_they_may_matter_or_cannot(measure, scale_free):
    spread = Estimator("spread", measure, lambda p, q: p[:, 1].std(), scale_free=scale_free)
    assert cell("convergence", spread, in_units([1, 1000]), 200)["estimate"] > 800


def test_the_studys_problems_keep_their_units():
    toy = CATALOG.datasets["toy1"]
    p, q = toy.sample(Context(0).generator("rows"), 50, 50)
    found = cell("convergence", CATALOG.entrant("kl-knn-k3"), toy, 50)["estimate"]
    assert found == divbench.estimate(p, q, "kl-knn-k3").value


def test_ksg_does_not_depend_on_the_marginals():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    plain, skewed = (
        divbench.mutual_information(f(x), f(x + noise), "mi-ksg").value
        for f in (np.positive, lambda z: np.exp(3 * z))
    )
    assert skewed == plain == pytest.approx(np.log(2) / 2, abs=0.06)


@pytest.mark.parametrize("name", ["test-energy", "test-mmd-fuse", "test-mmd-agg"])
def test_kernel_tests_see_exact_values(name):
    def sample(rng, n, m):
        p, q = rng.integers(2, size=(2, n, 6))
        q[: m // 2, :3] = q[: m // 2, 3:]
        return p, q

    pair, test = Pair("linked", sample, {"kl": 1.0}), CATALOG.entrant(name)
    p, q = sample(Context(0).generator("rows"), 100, 100)
    pooled = np.vstack([p, q])
    exact = test(p / pooled.std(axis=0), q / pooled.std(axis=0), Context(0))
    assert cell("power", test, pair, 100)["p_value"] == pytest.approx(exact, abs=0.003)
