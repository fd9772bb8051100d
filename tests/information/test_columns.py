"""The models of one column that `learn` has, against closed forms and slow transcriptions."""

import numpy as np
import pytest
from scipy import stats

from divbench import Column, Context, Sample
from divbench.learn import Classes, Encoder, cross_fit, independence_p_value
from divbench.learn.conditional.shapes import half_window, log_densities
from divbench.learn.learners.tables import Tables


def categories(codes):
    return Sample(codes[:, None], (Column("a", tuple(map(str, range(codes.max() + 1)))),))


@pytest.mark.parametrize("law", [stats.uniform(), stats.norm(), stats.cauchy(), stats.expon()])
def test_spacings_give_the_entropy(law):
    values = law.rvs(4000, random_state=0)
    found = log_densities(values, np.ones(4000), half_window(4000, 4000))
    assert found.mean() == pytest.approx(law.logpdf(values).mean(), abs=0.01)


def test_leaving_a_group_out_of_the_tables_is_counting_without_it():
    rng = np.random.default_rng(0)
    x, noise, groups = rng.integers(12, size=(3, 300))
    target = Classes(np.where(rng.random(300) < 0.7, x, noise))
    rows = Encoder(categories(x))(categories(x))
    tables = Tables.of(rows, target, groups, every_column=True)
    own, others = np.flatnonzero(groups == 3), np.flatnonzero(groups != 3)
    without = Tables(rows.take(others), target.take(others), tables.tables, np.empty(0), 0, 0)
    ratios = without(rows.take(own))
    assert tables.log_ratios[own] == pytest.approx(ratios[np.arange(len(own)), target.y[own]])
    assert without.probabilities(rows, np.arange(12)).sum(axis=1) == pytest.approx(1)


def test_the_stack_learns_from_a_category_of_many_levels():
    x = np.random.default_rng(0).integers(120, size=900)
    fit = cross_fit(categories(x), Classes(x % 6), Context(0))
    assert np.mean(fit.predictions.argmax(axis=1) == x % 6) > 0.97


def test_shuffling_whole_subjects_keeps_the_level():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(30), 3)

    def p_value(link):
        x, y = stats.zscore(rng.exponential(size=(2, 30))[:, who] + rng.random((2, 90)), axis=1)
        rows = Sample(np.empty((90, 0)), (), subjects=who)
        return independence_p_value(x[:, None], (y + link * x)[:, None], rows, rng)

    assert np.mean([p_value(0) <= 0.1 for _ in range(40)]) <= 0.2
    assert p_value(3) <= 0.01
