import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit, softmax
from sklearn.linear_model import LogisticRegression

import divbench
from divbench import Context, Ratio, Sample
from divbench.catalog.registry import load_catalog
from divbench.learn import Classes, Numbers, assign_folds, cross_fit

LOG_2 = math.log(2)


def holds(found, truth):
    low, high = getattr(found, "interval", None) or (found.low, found.high)
    return low <= truth <= high


def test_a_number_gives_its_mean_and_the_information_of_a_gaussian():
    x, noise = np.split(np.random.default_rng(0).normal(size=(800, 4)), [3], axis=1)
    fit = cross_fit(Sample.of(x), Numbers(100 + 5 * (x[:, 0] + noise[:, 0])), Context(0))
    assert holds(fit.information, LOG_2 / 2)
    assert fit.predict(Sample.of([[1.0, 0, 0]])) == pytest.approx(105, abs=0.6)
    sharp = cross_fit(Sample.of(x), Numbers(x[:, 0] + 1e-4 * noise[:, 0]), Context(0))
    assert sharp.information.value == pytest.approx(math.log(1e4), abs=0.1)


def test_a_number_that_follows_a_curve_to_four_digits_is_found_to_them():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    y = np.sin(2 * np.tanh(x)) + 1e-4 * noise
    fit = cross_fit(Sample.of(x[:, None]), Numbers(y), Context(0))
    assert np.median(np.abs(fit.predictions - y)) < 2e-4


def test_many_classes_give_their_probabilities_and_a_lone_row_is_no_obstacle():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 3))
    truth = softmax(1.5 * x, axis=1)
    y = (rng.random((900, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    fit = cross_fit(Sample.of(x), Classes(y), Context(0))
    assert holds(fit.information, math.log(3) - entr(truth).sum(axis=1).mean())
    assert np.abs(fit.predictions - truth).mean() < 0.04
    assert np.exp(fit.log_likelihoods) == pytest.approx(fit.predictions[np.arange(900), y])
    y[0] = 3
    lone = pickle.loads(pickle.dumps(cross_fit(Sample.of(x), Classes(y), Context(0))))
    assert np.abs(lone.predict(Sample.of(x))[:, :3] - truth).mean() < 0.04


def test_a_start_leaves_only_what_the_other_columns_add():
    rng = np.random.default_rng(0)
    z, noise, own = rng.normal(size=(3, 1200))
    y = Classes(rng.random(1200) < expit(2 * z + own))
    rows = Sample.of(np.column_stack([z, z + noise, own]))
    start = cross_fit(rows.select([0]), y, Context(0))
    proxy = cross_fit(rows.select([0, 1]), y, Context(0), start=start)
    assert proxy.information.value < 0.005
    assert proxy.information.p_value > 0.05
    whole = cross_fit(rows, y, Context(0), start=start)
    given_z = expit(2 * z[:, None] + rng.normal(size=2000)).mean(axis=1)
    entropies = [np.mean(entr(each) + entr(1 - each)) for each in (given_z, expit(2 * z + own))]
    assert holds(whole.information, entropies[0] - entropies[1])
    assert np.abs(whole.predict(rows)[:, 1] - expit(2 * z + own)).mean() < 0.05


def test_weights_undo_a_sampling_design():
    rng = np.random.default_rng(0)
    p, q = Sample.of(rng.normal(size=(1000, 2))), Sample.of(rng.normal([0.7, 0], size=(1000, 2)))
    fitted = divbench.learn.fit_ratio(p, q, Context(0))
    assert fitted.stack.information.low > 0.03
    p, q = replace(p, weights=np.ones(1000)), replace(q, weights=np.exp(-0.7 * q.values[:, 0]))
    for ratio in (divbench.learn.fit_ratio, Ratio.from_classifier("mine", LogisticRegression())):
        fitted = ratio(p, q, Context(0))
        assert fitted.stack.information.value < 0.005
        assert fitted.p_value > 0.05


def test_a_sample_whose_weight_is_on_three_rows_rules_nothing_out():
    p, q = np.random.default_rng(0).normal(size=(2, 200, 2))
    found = divbench.estimate(p, q, weights=(1.0 * (np.arange(200) < 3), np.ones(200)))
    assert found.interval[1] > 0.5


def test_a_users_classifier_honours_conditions():
    p, q = np.random.default_rng(0).normal(size=(2, 600, 2))
    p, q = (replace(Sample.of(each), given=("x0",)) for each in (p + 1, q))
    fit = Ratio.from_classifier("mine", LogisticRegression())(p, q, Context(0))
    measure = load_catalog().measures["js"]
    assert holds(fit.stack.information, measure.for_unit_shift(2**0.5) - measure.for_unit_shift(1))
    assert np.abs(fit.q - (q.values[:, 1] - 0.5)).mean() < 0.25


@pytest.mark.parametrize("seed", range(3))
def test_folds_keep_groups_whole_and_share_out_each_stratum(seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(200, size=600), return_inverse=True)[1]
    folds = assign_folds(groups % 3, groups, 5, rng)
    by_group = pd.DataFrame({"fold": folds, "stratum": groups % 3}).groupby(groups)
    assert (by_group["fold"].nunique() == 1).all()
    counts = pd.crosstab(*by_group.first().T.to_numpy())
    assert (counts.max() - counts.min()).max() <= 1


@pytest.mark.parametrize("seed", range(3))
def test_values_that_belong_to_one_side_count_before_most_have_recurred(seed):
    rng = np.random.default_rng(seed)
    rates, ages = rng.permutation(50_000)[:5000] / 100, rng.integers(18, 80, (2, 500))
    p, q = (
        np.column_stack([rng.choice(e, 500), ages[k]]) for k, e in enumerate(np.split(rates, 2))
    )
    found = divbench.estimate(p, q)
    assert found.value > 0.25
    assert 0 < found.interval[0] < found.interval[1] == LOG_2
    shared = (np.column_stack([rng.choice(rates[:2500], 500), each]) for each in ages)
    assert divbench.estimate(*shared).interval[1] < 0.05


def test_a_few_standard_prices_say_nothing_of_the_measured_ones():
    rng = np.random.default_rng(0)
    p, q = rng.uniform(0, 100, (2, 1000, 2))
    for rows in (p, q):
        rows[:100, 0] = rng.choice(rng.uniform(0, 100, 35), 100)
    assert divbench.estimate(p, q).value == pytest.approx(LOG_2 / 10, abs=0.05)


def test_two_columns_are_compared_inside_a_rule():
    rng = np.random.default_rng(0)
    planned = rng.gamma(2, 20, 2000).round()
    table = pd.DataFrame({"planned": planned, "actual": planned + rng.integers(-20, 21, 2000)})
    table["site"] = rng.choice(list("abc"), 2000)
    is_odd = (table["actual"] > planned) ^ (table["site"] == "a")
    in_p = rng.random(2000) < np.where(is_odd, 0.75, 0.25)
    found = divbench.estimate(table[in_p], table[~in_p])
    truth = LOG_2 - entr(0.75) - entr(0.25)
    assert found.value == pytest.approx(truth, rel=0.2)
    assert holds(found, truth)
