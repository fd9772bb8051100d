import math
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import divbench
from divbench import Column, Context, Ratio, RatioFit, Sample
from divbench.catalog.registry import load_catalog
from divbench_builtin.divergences.ratios import divbench_estimators

LOG_2 = math.log(2)
FIVE_LINES = """import divbench
from sklearn.naive_bayes import GaussianNB
@divbench.hookimpl
def divbench_densities():
    yield divbench.Ratio.from_classifier("nb", GaussianNB())
"""
BAYES = Ratio.from_classifier("nb", GaussianNB())
TREES = Ratio.from_classifier("trees", ExtraTreesClassifier(5))


def estimated(measure, ratio, p, q, seed=0):
    (estimator,) = divbench_estimators([ratio], [load_catalog().measures[measure]])
    return estimator(p, q, Context(seed))


def shifted(n, m, shift=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(shift, size=(n, 1)), rng.normal(size=(m, 1))


def mixed(codes_p, codes_q, levels):
    """A column of noise, and a category with these codes."""
    rng = np.random.default_rng(0)
    columns = (Column("noise"), Column("town", tuple(map(str, range(levels)))))
    return [
        Sample(np.column_stack([rng.normal(size=len(codes)), codes]), columns)
        for codes in (codes_p, codes_q)
    ]


def test_five_lines_enter_every_ratio_measures_leaderboard():
    Path("nb.py").write_text(FIVE_LINES)
    measures = {name for name, each in load_catalog().measures.items() if each.term}
    names = {name for name in load_catalog(["nb.py"]).entrants if name.endswith("-nb")}
    assert names == {f"{measure}-nb" for measure in measures}
    board = divbench.compare(
        ["*-nb"], datasets=["toy2"], sizes=[500], repeats=1, plugins=["nb.py"], jobs=1
    ).to_frame()
    assert {"kl", "j", "js", "dp", "hellinger", "tv"} <= set(board["measure"])
    rows = divbench.export().query("metric == 'estimate' and entrant == 'js-nb'")
    assert rows["value"].item() == pytest.approx(0.3304, abs=0.04)


@pytest.mark.parametrize(
    "classifier",
    [GaussianNB(), RidgeClassifier(), LogisticRegression(class_weight="balanced")],
    ids=["probabilities", "margins", "reweighted"],
)
def test_the_ratio_is_calibrated_at_unequal_sizes_and_pickles(classifier):
    ratio, (p, q) = Ratio.from_classifier("mine", classifier), shifted(3000, 600)
    fit = pickle.loads(pickle.dumps(ratio(p, q, Context(0))))
    x = np.linspace(-1, 2, 5)
    assert fit.log_ratio(Sample.of(x)) == pytest.approx(x - 0.5, abs=0.2)
    assert np.abs(fit.q - (q[:, 0] - 0.5)).mean() < 0.1


def test_each_measure_is_read_off_one_cross_fit():
    fits = []

    def doubled(p, q):
        fits.append(len(p))
        return lambda rows: 2 * rows.values[:, 0] + 7

    measures = [each for each in load_catalog().measures.values() if each.term and each.gaussian]
    (p, q), context, unit = shifted(8000, 2000), Context(0), np.eye(1)
    best = (np.mean(p > 0.5) + np.mean(q < 0.5)) / 2
    for measure, estimator in zip(
        measures, divbench_estimators([Ratio("mine", doubled)], measures), strict=True
    ):
        found = estimator(p, q, context)
        truth = measure.between_gaussians((unit[0], unit), (0 * unit[0], unit), prior=0.8)
        assert found.value == pytest.approx(truth, rel=0.08), measure.name
        assert found.accuracy.value == pytest.approx(best, abs=0.015)
        assert found.p_value < 1e-9
        assert found.interval[0] < truth < found.interval[1]
    assert fits == [6400] * 5


def test_a_classifier_that_memorises_its_rows_is_not_credited_for_that():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 1000, 4))
    q[:, 0] += 1
    found = estimated("js", Ratio.from_classifier("mine", ExtraTreesClassifier(30)), p, q)
    truth = load_catalog().measures["js"].for_unit_shift(1)
    assert found.interval[0] < truth < found.interval[1]
    assert 0.6 * truth < found.value < 1.15 * truth


def test_a_pipeline_gets_a_frame_with_its_columns_in_place():
    codes = np.arange(200) % 4
    for columns in (["town"], [1]):
        steps = make_column_transformer((OneHotEncoder(), columns)), LogisticRegression()
        ratio = Ratio.from_classifier("mine", make_pipeline(*steps))
        found = estimated("js", ratio, *mixed(codes, codes + 2, 6))
        assert found.value == pytest.approx(LOG_2 / 2, abs=0.03)


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_the_builtins_see_hundreds_of_rare_levels_and_gaps(name):
    ratio, codes = load_catalog().ratios[name], np.arange(900) % 150
    p, q = mixed(codes, codes + 150, 300)
    fit = pickle.loads(pickle.dumps(ratio(p, q, Context(0))))
    assert fit.log_ratio(p).min() > 2
    assert fit.log_ratio(q).max() < -2
    p = np.random.default_rng(0).normal(size=(100, 2))
    found = estimated("kl", ratio, p, p[::-1] * [1, np.nan] + 0.01)
    assert found.accuracy.value > 0.98
    assert "far larger" in found.warnings[0]


def test_the_network_sees_a_spike():
    p, q = shifted(150, 150, 0)
    q[:75] = 0
    # Half of Q lies where P has nothing.
    truth = (math.log(4 / 3) + (math.log(2 / 3) + LOG_2) / 2) / 2
    found = estimated("js", load_catalog().ratios["mlp"], p, q)
    assert found.value == pytest.approx(truth, abs=0.03)


def test_a_few_rows_in_a_new_category_are_significant_and_leave_kl_unbounded():
    codes = np.arange(500) % 10
    ratio = Ratio("mine", lambda p, q: lambda rows: rows.values @ [0.1, 3])
    p, q = mixed(codes == 0, 0 * codes, 2)
    found = estimated("kl", ratio, p, q)
    assert found.p_value < 0.05
    assert "far larger" in found.warnings[0]
    assert not estimated("kl", BAYES, *shifted(500, 500)).warnings


def test_native_categories_stay_within_the_trees_limit():
    codes = np.repeat(np.arange(300), 6 + np.arange(300) // 100)
    p, q = mixed(codes, np.append(codes, np.full(500, np.nan)), 300)
    model = load_catalog().ratios["boosting"].fit(p, q, context=Context(0))
    assert model(q.take(np.isnan(q.values[:, 1]))).max() < -2


def test_subjects_are_not_mistaken_for_a_difference():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    rows = Sample.of(rng.normal(size=(60, 4))[subjects] + rng.normal(0, 0.05, (600, 4)))
    sides = subjects < 30, subjects >= 30
    assert estimated("js", TREES, *map(rows.take, sides)).value > 0.5
    rows = replace(rows, subjects=subjects)
    found = estimated("js", TREES, *map(rows.take, sides))
    assert found.value < 0.05
    assert found.p_value > 0.05
    few = estimated("js", TREES, rows.take(subjects < 2), rows.take(sides[1]))
    assert (few.interval, few.p_value) == ((0, LOG_2), 1)


def test_the_p_value_holds_its_level():
    def centroids(p, q):
        return lambda rows: rows.values @ (p.values.mean(axis=0) - q.values.mean(axis=0))

    ratio = Ratio("mine", centroids)
    p_values = [ratio(*shifted(90, 30, 0, seed), Context(seed)).p_value for seed in range(60)]
    assert np.mean(np.less(p_values, 0.2)) < 0.2
    assert ratio(*shifted(20, 1000, 3), Context(0)).p_value < 0.01


def test_the_seed_decides_and_the_order_and_units_do_not():
    p, q = np.random.default_rng(0).normal(size=(2, 60, 3)) + np.reshape([0, 1], (2, 1, 1))
    value = estimated("js", TREES, p, q).value
    assert estimated("js", TREES, 8 * p[::-1, ::-1], 8 * q[:, ::-1]).value == pytest.approx(value)
    assert estimated("js", TREES, p, q, seed=1).value != pytest.approx(value)


def test_a_ratio_that_cross_fits_is_read_as_it_is():
    def own(p, q):
        return RatioFit(np.full(len(p), math.log(3)), np.full(len(q), -math.log(3)), None)

    found = estimated("tv", Ratio("mine", own, cross_fits=True), *shifted(20, 20))
    assert (found.value, found.p_value) == (pytest.approx(0.5), None)


def test_what_cannot_work_says_why():
    with pytest.raises(divbench.InputError, match="an instance"):
        Ratio.from_classifier("mine", GaussianNB)
    with pytest.raises(divbench.InputError, match="neither predict_proba"):
        estimated("js", Ratio.from_classifier("mine", LinearRegression()), *shifted(20, 20))
    with pytest.raises(divbench.NotApplicable, match="too few rows"):
        estimated("js", BAYES, *shifted(10, 10))
    hasty = Ratio.from_classifier("mine", LogisticRegression(max_iter=1))
    assert "ConvergenceWarning" in estimated("js", hasty, *shifted(50, 50)).warnings[0]
