"""A label's rule, and a model's performance."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit
from sklearn import metrics

import divbench

ROLES = {"label": "churn", "prediction": "score"}


def customers(seed, shift=0.0, move=0.0, rows=700):
    """The model misses what the region does, so its confidence says too little of its accuracy."""
    rng = np.random.default_rng(seed)
    x, is_north = rng.normal(shift, size=rows), rng.random(rows) < 0.3 + shift / 3
    rule = expit(np.where(is_north, 0.5, 3) * x)
    moved = expit(np.where(is_north, 0.5 * x + move, 3 * x))
    table = pd.DataFrame({"x": x, "region": np.where(is_north, "north", "south")})
    return table.assign(
        score=expit(2 * x), churn=np.where(rng.random(rows) < moved, "yes", "no")
    ), rule


def test_a_change_of_inputs_is_no_change_of_the_rule_and_needs_no_labels():
    (p, _), (q, rule) = customers(0), customers(1, shift=1)
    found = divbench.diff(p, q, **ROLES)
    assert found.estimate == divbench.estimate(p[["x", "region"]], q[["x", "region"]])
    assert found.label_shift.p_value > 0.05
    table = found.performance.set_index("metric")
    for name, rows in {"p": p, "q": q}.items():
        y, score = rows["churn"] == "yes", rows["score"]
        seen = [metrics.accuracy_score(y, score > 0.5), metrics.roc_auc_score(y, score)]
        assert table[name].tolist() == pytest.approx([*seen, metrics.log_loss(y, score)])
    truth = np.where(q["score"] > 0.5, rule, 1 - rule).mean()
    assert table.loc["accuracy", "expected"] == pytest.approx(truth, abs=0.04)
    assert table.eval("low < q < high").all()
    blind = divbench.diff(p, q.drop(columns="churn"), **ROLES)
    assert blind.label_shift is None
    assert blind.performance.equals(found.performance.assign(q=np.nan))


def test_a_change_of_the_rule_is_measured_placed_and_fails_the_gate(cli):
    (p, _), (q, _) = customers(0), customers(1, move=-3)
    p.to_csv("p.csv", index=False), q.to_csv("q.csv", index=False)
    options = "--label churn --prediction score --fail-above 0.01 --format json -o page.html"
    result = cli("diff", "p.csv", "q.csv", *options.split())
    found = json.loads(result.out)
    x = np.random.default_rng(0).normal(size=10_000)
    a, b = (expit(np.outer([1, -1], 0.5 * x + move)) for move in (0, -3))
    truth = 0.3 * (entr((a + b) / 2) - entr(a) / 2 - entr(b) / 2).sum(axis=0).mean()
    low, high = found["label_shift"]["interval"]
    assert (result.status, found["estimate"]["interval"][0]) == (1, 0)
    assert low < truth < high < 3 * truth
    first = found["label_subgroups"][0]
    assert (first["rule"], first["outcome"]) == ("region = north", "the share of churn = yes")
    assert first["q"] == pytest.approx((q["churn"][q["region"] == "north"] == "yes").mean())
    assert first["expected"] == pytest.approx(0.5, abs=0.07)
    assert "In Q's rows with region = north" in found["verdict"]


@pytest.mark.parametrize(("scale", "moved"), [(1, False), (2.5, True)])
def test_amounts_whose_noise_grows_with_an_input(scale, moved):
    rng = np.random.default_rng(0)
    p, q = (pd.DataFrame({"x": rng.normal(shift, size=700)}) for shift in (0, 0.8))
    for rows, factor in ((p, 1), (q, scale)):
        rows["guess"] = 3 * rows["x"]
        rows["y"] = rows["guess"] + factor * np.exp(rows["x"] / 2) * rng.normal(size=700)
    found = divbench.diff(p, q, label="y", prediction="guess")
    assert (found.label_shift.p_value < 0.05) == moved
    truths = [math.sqrt(2 / math.pi) * np.exp(q["x"] / 2).mean(), np.exp(q["x"]).mean() ** 0.5]
    assert found.performance["metric"].tolist() == ["mae", "rmse"]
    assert found.performance["expected"].tolist() == pytest.approx(truths, rel=0.12)


def test_three_classes_with_weights_and_some_labels_missing():
    rng = np.random.default_rng(0)
    p, q = (pd.DataFrame({"x": rng.normal(size=400), "w": rng.integers(1, 4, 400)}) for _ in "pq")
    for rows, shift in ((p, 0), (q, 1)):
        rows["guess"] = np.digitize(rows["x"], [-0.5, 0.5])
        rows["y"] = np.digitize(rows["x"] + shift + rng.normal(0, 0.5, 400), [-0.5, 0.5])
    q["y"] = q["y"].mask(q.index % 2 == 0)
    found = divbench.diff(p, q, label="y", prediction="guess", weights="w")
    seen = [
        metrics.accuracy_score(e["y"], e["guess"], sample_weight=e["w"]) for e in (p, q.dropna())
    ]
    assert found.performance[["metric", "p", "q"]].to_numpy().tolist() == [
        ["accuracy", *map(pytest.approx, seen)]
    ]
    assert (found.label_shift.rows, found.label_shift.p_value < 0.001) == ((400, 200), True)
    assert "200 rows with a label" in found.verdict


def test_nothing_is_told_of_the_rule_where_the_inputs_do_not_overlap():
    p, q = (customers(seed, rows=200)[0].assign(batch=f"b{seed}") for seed in (0, 1))
    found = divbench.diff(p, q, **ROLES)
    assert found.label_shift.interval == (0, math.log(2))
    assert "nothing can be told there" in found.verdict
    assert "no change was found" not in found.verdict
    assert "inputs explain" not in found.verdict


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"score": lambda t: 100 * t["score"]},
            "must be one of 'no', 'yes', or the probability of",
        ),
        ({"score": lambda t: t["region"]}, "does not fit the label 'churn': it holds '"),
        ({"churn": lambda t: 50 + t["x"]}, "holds amounts, mostly from 48"),
        ({"churn": lambda t: np.tile([*"abcd"], 10)}, "must be one of 'a', 'b', 'c', 'd'$"),
        ({"score": lambda t: 0.9 - 0.8 * (t["churn"] == "yes")}, "it rises with 'no', but must"),
        ({"score": np.nan}, "P has no predictions"),
        ({"churn": "yes"}, "needs two different values"),
    ],
)
def test_a_prediction_must_fit_its_label(columns, message):
    table = customers(0, rows=40)[0].assign(**columns)
    with pytest.raises(divbench.InputError, match=message):
        divbench.diff(table, table, **ROLES)


def test_a_file_sorted_by_its_label_is_no_series():
    p, q = (customers(seed, shift, rows=200)[0] for seed, shift in [(0, 0), (1, 0.5)])
    found = divbench.diff(p.sort_values("churn"), q.sort_values("churn"), **ROLES)
    assert found.estimate.unit == "row"
    assert found.estimate.value == pytest.approx(divbench.diff(p, q, **ROLES).estimate.value)


def test_the_label_cannot_be_given():
    table = customers(0, rows=40)[0]
    with pytest.raises(divbench.InputError, match="both the label and a given column"):
        divbench.diff(table, table, given="churn", label="churn")
