from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import divbench
from divbench import Bound, Context, Estimator, Problem, Selector, Table
from divbench.catalog.registry import load_catalog


def draw(task, dataset, size, repeat=0, **parameters):
    catalog = load_catalog()
    task, dataset = catalog.task(task), catalog.datasets.get(dataset, dataset)
    return task.draw(Problem(dataset, size, repeat, task.parameters | parameters), Context(repeat))


def cell(task, entrant, dataset, size, repeat=0, **parameters):
    catalog = load_catalog()
    entrant = catalog.entrant(entrant) if isinstance(entrant, str) else entrant
    samples = draw(task, dataset, size, repeat, **parameters)
    return catalog.task(task).run(entrant, samples, Context(repeat, "run"))


def small_table():
    """All columns carry the class. The last does so most clearly, but moves between domains."""
    rng = np.random.default_rng(0)
    domain, y = np.divmod(np.arange(800) % 4, 2)
    columns = {f"steady{i}": rng.normal(2.5 * y) for i in range(4)}
    columns["moved"] = rng.normal(6 * y + 20 * domain)
    frame = pd.DataFrame({**columns, "site": domain, "class": y})
    return Table("small", frame.copy, domain="site")


@pytest.mark.parametrize(
    ("name", "percent"),
    [("ga2", 26.376), ("ga4", 17.644), ("ga8", 9.001), ("syn", 8.93), ("clo", 9.65), ("cnc", 0)],
)
def test_generated_sets_have_the_published_bayes_errors(name, percent):
    truth = load_catalog().datasets[name].truth("bayes_error")
    assert truth.value == pytest.approx(percent / 100, abs=1e-5 + 4 * truth.standard_error)


def test_the_disc_and_the_ring_are_uniform_and_apart():
    disc, ring = load_catalog().datasets["cnc"].sample(np.random.default_rng(0), 4000, 4000)
    inside, outside = (disc**2).sum(axis=1), (ring**2).sum(axis=1)
    assert inside.max() <= 0.09 <= outside.min() < outside.max() <= 0.25
    assert (inside.mean(), outside.mean()) == pytest.approx((0.045, 0.17), abs=0.003)


@pytest.mark.parametrize(
    ("name", "bayes", "mahalanobis", "bhattacharyya", "dp_at_100", "dp_at_500"),
    [
        ("fukunaga1", 10.03, 18.95, 22.04, 18.7, 16.8),
        ("fukunaga2", 1.81, 14.13, 4.74, 5.8, 4.3),
        ("fukunaga2-sd", 0.33, 20.75, 0.86, 4.10, 2.25),
    ],
)
def test_table_two(name, bayes, mahalanobis, bhattacharyya, dp_at_100, dp_at_500):
    assert name in load_catalog().suite("berisha-table2").datasets
    for bound, percent in ("mahalanobis", mahalanobis), ("bhattacharyya", bhattacharyya):
        metrics = cell("bayes-error", bound, name, 5000)
        assert 100 * metrics["exact_upper"] == pytest.approx(percent, abs=0.006)
        assert 100 * metrics["upper"] == pytest.approx(percent, rel=0.08)
        assert 100 * metrics["truth"] == pytest.approx(bayes, abs=0.015)
    for size, percent in (100, dp_at_100), (500, dp_at_500):
        uppers = [100 * cell("bayes-error", "dp-mst", name, size, r)["upper"] for r in range(30)]
        assert np.mean(uppers) == pytest.approx(percent, abs=4 * np.std(uppers) / 30**0.5)


def test_the_sweeps_exact_bounds_are_nested():
    for name in (f"sweep{gap / 2:.1f}" for gap in range(1, 11)):
        dp, wide = (cell("bayes-error", each, name, 10) for each in ("dp-mst", "bhattacharyya"))
        assert dp["truth"] == pytest.approx(norm.cdf(-float(name[5:]) / 2))
        ends = [wide["exact_lower"], dp["exact_lower"], dp["truth"]]
        assert np.all(np.diff([*ends, dp["exact_upper"], wide["exact_upper"]]) > 0)


@pytest.mark.parametrize(
    ("ends", "holds", "loss"),
    [((0.1, 0.2), 1, 0.1), ((0.2, 0.25), 0, 0.05 + 20 * (0.2 - norm.cdf(-1)))],
)
def test_a_bound_pays_for_its_width_and_its_misses(ends, holds, loss):
    metrics = cell("bayes-error", Bound("fixed", lambda X, y: ends), "sweep2.0", 10)
    assert (metrics["holds"], metrics["loss"]) == pytest.approx((holds, loss))


def test_label_noise_rewards_the_true_error_and_not_a_vacuous_bound():
    x = np.concatenate([np.linspace(0, 1, 300) ** 2, np.linspace(5, 6, 300) ** 2])
    table = Table("apart", pd.DataFrame({"x": x, "class": x > 3}).copy)
    knowing = Bound("knowing", lambda X, y: (np.mean((X[:, 0] > 0) != y),) * 2)
    assert cell("bayes-error", knowing, table, 0)["loss"] < 0.025
    vacuous = cell("bayes-error", Bound("vacuous", lambda X, y: (0, 0.5)), table, 0)
    assert (vacuous["loss"], vacuous["holds"]) == pytest.approx((0.25, 1))


def test_training_and_test_rows_follow_the_protocol():
    (trial,) = draw("feature-selection", "wine_quality", 200)
    assert np.bincount(trial.y).tolist() == [200, 200]
    assert np.bincount(trial.y_test).tolist() == [300, 300]
    assert len(np.unique(np.vstack([trial.X, trial.X_test]), axis=0)) == 1000

    catalog = load_catalog()
    assert catalog.task("feature-selection").fit_sizes(catalog.datasets["pd_speech"], [300]) == [0]
    (halves,) = draw("feature-selection", "pd_speech", 0)
    assert np.bincount(halves.y).tolist() == np.bincount(halves.y_test).tolist() == [94, 32]

    there, back = draw("domain-adaptation", small_table(), 50)
    assert (
        (there.X[:, 4].mean() > 13) == (back.X_test[:, 4].mean() > 13) != (back.X[:, 4].mean() > 13)
    )


@pytest.mark.parametrize("task", ["feature-selection", "domain-adaptation"])
def test_selectors_see_nothing_of_the_test_labels(task):
    seen = []
    spy = Selector("spy", lambda *given: seen.append(given) or [0, 1, 2, 3, 4])
    trial = draw(task, small_table(), 50)[0]
    for y_test in trial.y_test, 1 - trial.y_test:
        load_catalog().task(task).run(spy, [replace(trial, y_test=y_test)], Context())
    np.testing.assert_equal(*seen)
    X, _, _, X_target = seen[0]
    assert X.std(axis=0) == pytest.approx(1)
    assert (X_target is None) == (task == "feature-selection")


def test_the_order_of_the_target_rows_does_not_give_their_labels_away():
    y_test = draw("domain-adaptation", small_table(), 50)[0].y_test
    assert np.count_nonzero(np.diff(y_test)) > len(y_test) / 3


@pytest.mark.parametrize(
    ("entrant", "accuracy"),
    [
        *[(name, 0.5) for name in ("select-dp0", "bc", "select-mi")],
        *[(name, norm.cdf(1.25)) for name in ("select-dp", "cpm", "dp-mst", "kl-knn-k3")],
        *[(name, 1.0) for name in ("select-dp0-fn", "bcfn", "select-all-fn")],
    ],
)
def test_the_first_column_chosen_under_shift(entrant, accuracy):
    metrics = cell("domain-adaptation", entrant, small_table(), 100, features=2)
    assert metrics["balanced@1"] == pytest.approx(accuracy, abs=0.05)


def test_any_dp_estimator_guides_as_the_selector_does():
    renamed = Estimator("dp-renamed", "dp", load_catalog().entrant("dp-mst").function)
    guided, direct = (
        cell("feature-selection", e, small_table(), 60) for e in (renamed, "select-dp")
    )
    assert guided == direct


def test_bhattacharyya_selection_matches_the_bound_it_minimises():
    from divbench_builtin.bounds.gaussian import bhattacharyya, fitted_bound

    rng, y = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(rng.random((3, 7))[y] * 5, 0.5 + rng.random((3, 7))[y])
    chosen = []
    for _ in range(4):
        others = set(range(7)) - set(chosen)
        chosen.append(
            min(others, key=lambda j: fitted_bound(bhattacharyya, X[:, [*chosen, j]], y)[1])
        )
    assert load_catalog().entrant("bc")(X, y, 4, None, Context()).tolist() == chosen


@pytest.mark.parametrize("order", [[0, 0, 1, 2, 3], [0, 1], [0, 1, 2, 3, 9], [-1, 0, 1, 2, 3]])
def test_an_impossible_choice_of_columns_is_an_error(order):
    with pytest.raises(ValueError, match="5 different column indices"):
        cell("feature-selection", Selector("bad", lambda *given: order), small_table(), 20)


def test_the_tasks_run_through_compare():
    options = {"sizes": [200], "repeats": 2, "jobs": 1, "progress": False}
    bounds = divbench.compare(
        ["dp-mst", "mahalanobis"], task="bayes-error", datasets="sweep1.5", **options
    )
    assert bounds.to_frame()["entrant"].tolist() == ["dp-mst", "mahalanobis"]
    selectors = divbench.compare(
        ["select-dp0", "select-dp"], task="domain-adaptation", datasets=small_table(), **options
    )
    assert selectors.to_frame()["entrant"].tolist() == ["select-dp", "select-dp0"]
