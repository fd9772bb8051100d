import json

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.utils.estimator_checks import parametrize_with_checks

from divbench import AutoSelector, DpSelector, InputError, Sample
from divbench_builtin.selectors.auto import posterior
from divbench_builtin.selectors.auto.coordinates import Coordinates


def shifted_classes(gaps, rows=400, seed=0, share=0.5):
    y = (np.arange(rows) < share * rows).astype(int)
    return np.random.default_rng(seed).normal(np.outer(y, gaps)), y


def order(X, y, count, *others, **options):
    return AutoSelector(count, folds=0, **options).fit(X, y, *others).order_.tolist()


@parametrize_with_checks([AutoSelector(2, folds=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_the_information_is_that_of_equally_likely_gaussian_classes(share):
    def truth(gap):
        lost = quad(lambda x: norm.pdf(x) * np.logaddexp(0, gap * x - gap**2 / 2), -9, 9)[0]
        return np.log(2) - lost

    selector = AutoSelector(3).fit(*shifted_classes([0, 1.2, 1.6], 3000, share=share))
    assert (selector.order_.tolist(), selector.n_useful_) == ([2, 1, 0], 2)
    assert selector.information_ == pytest.approx([truth(1.6), truth(2), truth(2)], abs=0.03)
    assert selector.gain_.cumsum() == pytest.approx(selector.information_)


@pytest.mark.parametrize("subjects", [None, np.arange(40) // 5])
def test_held_out_scores_equal_those_of_fitting_again(subjects):
    X, y = shifted_classes([1, 0], 40)
    rows = Coordinates.of(Sample(X, Sample.of(X).columns, subjects=subjects), y, None)
    model = posterior.Posterior(rows, np.random.default_rng(0))
    fit = model.fit([0, 1])
    kernel = np.exp(-fit.features.decay * ((rows.X[:, None] - rows.X) ** 2).sum(axis=2))
    prior = kernel / posterior._KERNEL_RIDGE + rows.X @ rows.X.T / posterior._LINEAR_RIDGE + 1e6
    for unit in 0, 7:
        held, rest = rows.groups == unit, rows.groups != unit
        dual = np.linalg.solve(prior[rest][:, rest] + np.eye(rest.sum()), rows.responses[rest])
        expected = rows.responses[held] - prior[held][:, rest] @ dual
        assert fit.residuals[held] == pytest.approx(expected, abs=1e-3)


def test_the_best_of_many_useless_columns_shows_no_gain():
    selector = AutoSelector(4).fit(*shifted_classes(np.zeros(200), 120))
    assert selector.n_useful_ == 0
    assert selector.information_.max() < 0.02


def test_two_subjects_prove_nothing():
    selector = AutoSelector(2).fit(*shifted_classes([1, 0], 40), subject=np.arange(40) % 2)
    assert selector.n_useful_ == 0
    assert selector.information_.min() > -7


def test_a_near_copy_is_passed_over_for_a_weaker_column():
    X, y = shifted_classes([2, 0, 0.8, 0])
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    assert order(X, y, 2)[1] == 2


def test_columns_that_matter_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(400, 100))
    assert set(order(X, X[:, 17] * X[:, 60] > 0, 2)) == {17, 60}
    levels = pd.DataFrame(np.where(X[:, :30] > 0, "yes", "no")).add_prefix("answer")
    assert set(order(levels, levels["answer4"] == levels["answer9"], 2)) == {4, 9}


def test_units_skew_and_a_wild_cell_change_nothing():
    X, y = shifted_classes([0, 0.6, 1.5, 1])
    bent = np.exp(3 * X) * [1e-9, 1, 1e9, 1]
    bent[X[:, 3].argmax(), 3] = 1e30
    assert order(bent, y, 3) == order(X, y, 3) == [2, 3, 1]


def test_a_category_is_one_column_and_gaps_inform():
    rng, (X, y) = np.random.default_rng(1), shifted_classes([0, 0, 0.4])
    frame = pd.DataFrame(X, columns=["noise", "dose", "weak"]).assign(
        town=[f"t{n}" for n in 2 * rng.integers(6, size=400) + (y ^ (rng.random(400) < 0.1))],
        name=[f"n{n}" for n in range(400)],
    )
    frame.loc[(y == 1) & (rng.random(400) < 0.5), "dose"] = np.nan
    assert order(frame, y, 2) == [3, 1]


def test_seeds_agree_with_a_rare_class():
    X, y = shifted_classes([1.3, 1, *[0.2] * 18], 2000, share=0.05)
    chosen = {tuple(sorted(order(X, y, 2, random_state=seed, max_rows=800))) for seed in range(5)}
    assert chosen == {(0, 1)}


@pytest.mark.parametrize(
    ("move", "share", "first"),
    [(0, 0.5, 0), (0.4, 0.5, 0), (4, 0.5, 1), (np.nan, 0.5, 1), (0, 0.05, 0)],
    ids=["none", "harmless", "costly", "emptied", "other class shares"],
)
def test_only_a_costly_shift_is_avoided(move, share, first):
    gaps = [3, 1.5, 1, 0]
    (X, y), (target, _) = shifted_classes(gaps), shifted_classes(gaps, seed=1, share=share)
    target[:, 0] += move
    selector = AutoSelector(1, folds=2).fit(X, y, target)
    assert selector.order_ == [first]
    assert abs(selector.shift_[0]) < 0.08


def test_a_category_whose_levels_are_new_in_the_target_is_avoided():
    X, y = shifted_classes([1.5])
    frame = pd.DataFrame({"ward": np.where(y, "a", "b"), "x": X[:, 0]})
    assert order(frame, y, 1, frame.sample(frac=1, random_state=0)) == [0]
    with pytest.warns(UserWarning, match="only in X_target"):
        assert order(frame, y, 1, frame.assign(ward=np.where(y, "c", "d"))) == [1]


@pytest.fixture
def visits():
    """40 patients. Each has a value of their own in `voice`, and only `sign` bears on the label."""
    rng, patient = np.random.default_rng(0), np.arange(400) // 10
    traits = rng.normal(rng.normal(size=(40, 4))[patient], 0.001)
    frame = pd.DataFrame(traits).add_prefix("voice").assign(sign=rng.normal(1.5 * (patient % 2)))
    frame.insert(0, "patient", [f"p{n}" for n in patient])
    return frame, patient % 2


@pytest.mark.parametrize("selector", [AutoSelector, DpSelector])
def test_subjects_are_not_told_by_their_own_rows(selector, visits):
    X, y = visits
    named = selector(1).fit(X, y, subject="patient")
    assert named.get_feature_names_out().tolist() == ["sign"]
    assert selector(1).fit(X.iloc[:, 1:].to_numpy(), y, subject=X["patient"]).order_ == [4]
    with pytest.raises(InputError, match="patent"):
        selector(1).fit(X, y, subject="patent")


def test_the_command_finds_nothing_in_what_only_tells_subjects_apart(cli, visits):
    visits[0].drop(columns="sign").assign(sick=visits[1]).to_csv("visits.csv", index=False)
    line = "select", "visits.csv", "--label=sick", "--exclude=patient", "--format=json"
    assert json.loads(cli(*line).out)["useful"] > 0
    printed = cli(*line[:3], "--subject=patient").out
    assert "400 rows of 40 subjects" in printed
    assert "No column clearly helps" in printed


@pytest.mark.parametrize(
    ("options", "labels", "subject", "cause"),
    [
        ({"folds": 1}, np.arange(40) % 2, None, "folds"),
        ({"n_features": 3}, np.arange(40) % 2, None, "3 columns from a table with 2"),
        ({"max_rows": 4}, np.arange(40) % 4, None, "each of 4 classes"),
        ({}, np.zeros(40), None, "one class"),
        ({}, np.arange(40) == 0, None, "only one row"),
        ({}, np.arange(40) < 10, np.arange(40) // 10, "'True' has only one subject"),
    ],
)
def test_bad_input_is_named(options, labels, subject, cause):
    with pytest.raises(InputError, match=cause):
        AutoSelector(**options).fit(shifted_classes([0, 0], 40)[0], labels, subject=subject)
