import json
from collections import Counter

import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from divbench import Context, Estimator, InputError, NotApplicable, Problem, Splitter
from divbench.catalog.registry import load_catalog
from divbench_builtin.tasks.sampling.classifiers import CLASSIFIERS
from divbench_builtin.tasks.sampling.splits import ordered_splits

CATALOG = load_catalog()
TASK = CATALOG.task("sampling")
SMALL = {"splits": 21, "cv_repeats": 2, "draws": 2, "classifiers": "udc"}


def mean_gap(p, q):
    return float(abs(p[:, 0].mean() - q[:, 0].mean()))


GAP = Estimator("kl-gap", "kl", mean_gap)


def draw(dataset="liv", size=1000, **parameters):
    problem = Problem(
        CATALOG.datasets[dataset], size, 0, {**TASK.parameters, **SMALL, **parameters}
    )
    return TASK.draw(problem, Context(0))


def class_gap(samples, label, test):
    held, member = np.isin(np.arange(len(samples.y)), test), samples.y == label
    return mean_gap(samples.X[member & ~held], samples.X[member & held])


def test_classes_are_sorted_apart_and_joined_at_equal_quantiles():
    samples = draw()
    values, tests = ordered_splits(GAP, samples, Context(0))
    by_class = [
        sorted(class_gap(samples, c, test) for test in samples.held_out[c])[::2] for c in (0, 1)
    ]
    assert tests.shape == (11, 44)
    assert values == pytest.approx(np.mean(by_class, axis=0))
    for c in (0, 1):
        assert [class_gap(samples, c, test) for test in tests] == pytest.approx(by_class[c])


def test_a_cell_agrees_with_scikit_learn_and_scipy():
    samples = draw()

    def errors(tests):
        splits = [(np.setdiff1d(np.arange(345), test), test) for test in tests]
        return 1 - cross_val_score(GaussianNB(), samples.X, samples.y, cv=splits)

    folds = [np.frombuffer(key, dtype=np.intp) for key in samples.fold_keys]
    assert (np.bincount(np.concatenate(folds)) == 2).all()
    values, tests = ordered_splits(GAP, samples, Context(0))
    biases = errors(tests) - errors(folds).mean()
    cell = TASK.run(GAP, samples, Context(0))
    assert cell["signed/udc"] == pytest.approx(pearsonr(values, biases)[0], abs=1e-3)
    assert cell["absolute/udc"] == pytest.approx(pearsonr(values, abs(biases))[0], abs=1e-3)
    assert cell["ratio"] == pytest.approx(biases[0] ** 2 / errors(folds).var(), rel=0.01)


def test_a_constant_series_is_recorded_and_counts_as_zero():
    cell = TASK.run(Estimator("kl-flat", "kl", lambda p, q: 1.0), draw(), Context(0))
    assert "signed/udc" not in cell
    assert (cell["signed"], cell["absolute"], cell["strong"], cell["constant"]) == (0, 0, 0, 1)


def test_negative_estimates_are_dropped_unless_kept():
    negative = Estimator("kl-negative", "kl", lambda p, q: mean_gap(p, q) - 100)
    with pytest.raises(NotApplicable, match="keep_negative"):
        TASK.run(negative, draw(), Context(0))
    kept = draw(keep_negative=True)
    assert TASK.run(negative, kept, Context(0)) == TASK.run(GAP, kept, Context(0))


def test_k_is_capped_and_rare_classes_are_not_ordered():
    samples = draw("gla", keep_negative=True)
    sizes = [each.shape[1] for each in samples.held_out]
    assert (min(sizes), max(sizes)) == (1, 9)
    capped, exact = (
        ordered_splits(CATALOG.entrant(f"j-knn-k{k}"), samples, Context(0)) for k in (30, 8)
    )
    assert np.array_equal(capped[0], exact[0])
    rarest = capped[1][samples.y[capped[1]] == np.argmin(sizes)]
    assert len(set(rarest)) == 1


def test_no_classifier_is_fitted_twice_on_one_split(monkeypatch):
    fits = Counter()

    class Counting(GaussianNB):
        def fit(self, X, y):
            fits[X.tobytes()] += 1
            return super().fit(X, y)

    monkeypatch.setitem(CLASSIFIERS, "udc", Counting)
    samples, context = draw(), Context(0)
    fold = np.frombuffer(samples.fold_keys[0], dtype=np.intp)
    doubled = Estimator("kl-doubled", "kl", lambda p, q: 2 * mean_gap(p, q))
    for entrant in (GAP, doubled, Splitter("a-fold", lambda X, y, size: fold[::-1])):
        TASK.run(entrant, samples, context)
    assert list(fits.values()) == [1] * (16 + 11)


def test_random_splits_score_about_one():
    samples = draw(cv_repeats=20, draws=160)
    cell = TASK.run(CATALOG.entrant("split-random"), samples, Context(0))
    assert cell["ratio"] ** 0.5 == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("test", [[0] * 44, range(100), range(-44, 0), []])
def test_a_splitter_cannot_bend_the_rules(test):
    with pytest.raises(ValueError, match="test rows"):
        TASK.run(Splitter("cheat", lambda X, y, size: list(test)), draw(), Context(0))


def test_large_tables_are_sampled_by_class_and_pairs_are_drawn():
    assert np.bincount(draw("ga2").y).tolist() == [500, 500]
    assert len(draw("veh", size=700).y) == 846
    shuttle = draw("shu")
    assert sorted(np.bincount(shuttle.y)) == [3, 56, 154, 786]
    assert shuttle.X.std(axis=0) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "parameters",
    [{"splits": 5}, {"draws": "many"}, {"classifiers": "ldx"}, {"keep_negative": "no"}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))[:-1]):
        draw(**parameters)


def test_the_studys_suite_is_whole():
    suite = CATALOG.suite("paper-sampling")
    assert len(CATALOG.select_entrants(suite.estimators[:-1], (Estimator,))) == 80
    assert (len(suite.datasets), TASK.parameters["splits"]) == (26, 400)


def test_estimators_and_splitters_share_a_leaderboard_and_missing_sets_are_skipped(cli, tmp_path):
    (tmp_path / "small.toml").write_text(
        'task = "sampling"\nestimators = ["cs-rot1s", "split-random"]\ndatasets = ["liv", "azi"]\n'
        '[parameters]\nsplits = 11\ncv_repeats = 1\nclassifiers = "udc,perlc"\n'
    )
    done = cli("compare", "--suite", "small.toml", "--jobs", "1", "--format", "json")
    assert done.status == 0, done.err
    assert "azi.csv" in done.err
    rows = {row["entrant"]: row for row in json.loads(done.out)}
    assert rows["cs-parzen-rot1s"]["signed"] is not None
    assert rows["split-random"].get("signed") is None
    for row in rows.values():
        assert min(row["like"], row["unlike"]) <= row["score"] <= max(row["like"], row["unlike"])
