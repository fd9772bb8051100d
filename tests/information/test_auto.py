import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import divbench
from divbench import mutual_information
from divbench_builtin.information.auto import estimator, independence
from divbench_builtin.information.auto.matching import matched, nearness
from divbench_builtin.information.auto.readout import Finding
from divbench_builtin.information.auto.sides import Side


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def holds(found, truth, width):
    low, high = found.interval
    return low <= truth <= high < low + width


def test_matching_ignores_additive_terms_and_beats_info_nce_in_small_blocks(rng):
    correlation, rows = 0.8, 40
    x, noise = rng.normal(size=(2, 600, rows, 1))
    y, scale = correlation * x + 0.6 * noise, np.sqrt(correlation) / 0.6
    scores = np.array([nearness(scale * a, scale * b) for a, b in zip(x, y, strict=True)])
    chances, ratios = matched(scores, 60)
    assert chances.sum(axis=1) == pytest.approx(1, abs=0.05)
    assert matched(scores + x - 2 * y.mT, 60)[1] == pytest.approx(ratios, abs=0.1)
    exact = stats.norm.logpdf(y.mT, correlation * x, 0.6) - stats.norm.logpdf(y.mT)
    info_nce = np.log(rows * softmax(exact, axis=2).diagonal(axis1=1, axis2=2)).mean()
    assert info_nce + 0.01 < ratios.mean() < exact.diagonal(axis1=1, axis2=2).mean()


def test_it_finds_a_product_of_columns_behind_a_warp(rng):
    x, noise = rng.normal(size=(800, 3)), rng.normal(size=800)
    y = np.sign(x[:, 0]) * x[:, 1] + 0.5 * noise  # normal, with variance 1.25
    found = mutual_information(np.exp(x), y**3)
    assert found.estimator == "mi-auto"
    assert holds(found, np.log(5) / 2, 0.45)
    assert found.p_value < 1e-6


def test_a_shared_scale_is_dependence(rng):
    rows = stats.multivariate_t(np.zeros(4), df=1.5, seed=rng).rvs(50_000)
    x, y, both = (
        stats.multivariate_t(np.zeros(len(z.T)), df=1.5).logpdf(z).mean()
        for z in (rows[:, :2], rows[:, 2:], rows)
    )
    assert holds(mutual_information(*np.hsplit(np.arcsinh(rows[:600]), 2)), both - x - y, 0.2)


def test_a_label_gets_its_entropy_less_the_log_loss_and_never_more(rng):
    x = rng.normal(size=(600, 2))
    chances = softmax(x @ [[2, 0, -2], [0, 2, 0]], axis=1)
    label = (chances.cumsum(axis=1) < rng.random((600, 1))).sum(axis=1)
    truth = stats.entropy(chances.mean(axis=0)) - stats.entropy(chances, axis=1).mean()
    assert holds(mutual_information(x, np.array(list("abc"))[label]), truth, 0.25)
    many = pd.Series(rng.choice(list("abcdefg"), 99))
    found = mutual_information(many, many.map(ord) % 6)
    assert 0.9 * found.y_entropy < found.value <= found.interval[1] <= found.y_entropy + 1e-12


def test_too_strong_a_dependence_is_at_least(rng):
    x = rng.normal(size=(90, 2))
    found = mutual_information(x, x.sum(axis=1))
    assert 2 < found.interval[0] < found.interval[1] == np.inf
    assert "at least" in found.verdict


def test_copied_rows_are_no_evidence_and_their_order_does_not_matter(rng):
    rows = np.tile(rng.normal(size=(110, 3)), (4, 1))
    found = mutual_information(rows[:, :2], rows[:, 2])
    assert found.p_value > 0.05
    assert found.interval[0] == 0 <= found.value < 0.03
    assert any("took 330 repeated rows" in each for each in found.warnings)
    x, y = rng.normal(size=(2, 80))
    assert mutual_information(x, x + y).value == mutual_information(x[::-1], (x + y)[::-1]).value


def test_subjects_count_once_here_and_in_the_command(cli, rng):
    who = np.repeat(np.arange(24), 4)
    frame = pd.DataFrame(rng.normal(size=(24, 6))[who], columns=list("abcdey"))
    frame += 0.01 * rng.normal(size=frame.shape)
    naive = mutual_information(frame[list("abcde")], frame["y"], "mi-gaussian")
    assert "read as a series" in naive.verdict
    frame["who"] = who
    found = mutual_information(frame.drop(columns="y"), frame["y"], subject="who")
    assert found.p_value > 0.05
    assert mutual_information(frame[list("abcde")], frame["y"], subject=who).value == found.value
    frame.to_csv("table.csv", index=False)
    line = ["table.csv", "--y", "y", "--subject", "who", "--format", "json"]
    (record,) = json.loads(cli("information", *line).out)
    assert record["x_columns"] == list("abcde")
    assert record["p_value"] == pytest.approx(found.p_value, abs=0.1)
    with pytest.raises(divbench.InputError, match="needs 20 subjects, not 12"):
        mutual_information(frame["a"], frame["y"], subject=who // 2)


def test_the_test_keeps_its_level(rng, monkeypatch):
    monkeypatch.setattr(independence, "_DRAWS", 39)
    units = np.arange(90) // 3

    def p_value(link):
        x, y = rng.exponential(size=(2, 90))[:, units] + 0.1 * rng.random((2, 90))
        sides = (Side.of(divbench.Sample.of(z)) for z in (x, y + link * x))
        return independence.p_value(*sides, units, rng)

    assert np.mean([p_value(0) <= 0.1 for _ in range(40)]) <= 0.2
    assert p_value(3) <= 0.1


def test_structure_too_fine_for_the_models_is_not_called_independence(rng):
    x = rng.random(1500)
    first, second = (Side.of(divbench.Sample.of(z)) for z in (x, np.sin(60 * x)))
    nothing = Finding(0, 0, 0.01, 0.5)
    found = estimator._checked_by_neighbours(nothing, first, second)
    assert found.limit
    assert found.p_value < 0.01 < found.low
    unrelated = Side.of(divbench.Sample.of(rng.random(1500)))
    assert estimator._checked_by_neighbours(nothing, first, unrelated) == nothing
