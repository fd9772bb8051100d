"""What `bounds`, `select` and `split` share: any entrant, any label, and every row."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit, cross_val_score

import divbench
from divbench import AutoSelector, Bound, RepresentativeSplit, select_columns, split_rows

PLUGIN = """
import numpy as np, divbench
@divbench.hookimpl
def divbench_estimators():
    yield divbench.Selector("select-last", lambda X, y, k, target: np.arange(X.shape[1])[::-1])
    yield divbench.Splitter("top", lambda X, y, share: np.arange(round(share * len(X))))
    yield divbench.Bound("bayes-mine", lambda X, y: (0.01, X.shape[1] / 10))
"""
OUTPUTS = "--train=a.csv", "--test=b.csv"


@pytest.fixture
def table():
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    frame = pd.DataFrame({"a": rng.normal(size=160), "b": rng.normal(3 * y), "c": rng.random(160)})
    frame.assign(y=y).to_csv("t.csv", index=False)
    return frame.assign(y=y)


def printed(cli, command, *options):
    done = cli(command, "t.csv", "--label=y", "--format=json", *options)
    assert done.status == 0, done.err
    return json.loads(done.out)


def test_each_command_takes_a_plugins_plain_entrant(cli, table):
    Path("mine.py").write_text(PLUGIN)
    for name in "last", "select-last":
        found = printed(cli, "select", "--plugin=mine.py", "--method", name)
        assert (found["method"], found["features"]) == ("last", ["c", "b", "a"])
    printed(cli, "split", "--plugin=mine.py", "--method=top", *OUTPUTS)
    pd.testing.assert_frame_equal(pd.read_csv("b.csv"), table[:20])
    found = printed(cli, "bounds", "--plugin=mine.py", "-e", "mine")
    assert (found["lower"], found["upper"], found["baseline"]) == (0.01, 0.3, 0.5)


@pytest.mark.parametrize("method", ["l1", "select-f", "bc", "cpm", "mrmr", "kl-knn-k3", "dp-mst"])
def test_select_takes_any_ranked_entrant(cli, table, method):
    assert printed(cli, "select", "-k1", "--method", method)["features"] == ["b"]


def test_an_estimator_chooses_the_least_divergent_split(table):
    X, y = table[["a"]], table["y"]
    test = split_rows(X, y, method="kl-gaussian").test
    for _, rows in table.groupby("y"):
        assert rows["a"][rows.index.isin(test)].mean() == pytest.approx(rows["a"].mean(), abs=0.08)


def test_a_plain_bound_gets_one_row_of_each_subject(table):
    counting = Bound("rows", lambda X, y: (0, len(X) / 1000))
    subject = np.arange(160) % 40
    found = divbench.bayes_error(table[["a", "b"]], table["y"], estimator=counting, subject=subject)
    assert found.upper == 0.04


def test_a_class_of_one_row_stops_no_command(cli, table):
    table.assign(y=["odd", *table["y"][1:]]).to_csv("t.csv", index=False)
    chosen, bounds = printed(cli, "select"), printed(cli, "bounds")
    assert (chosen["features"][0], chosen["useful"]) == ("b", 1)
    assert (bounds["rows"], bounds["classes"]) == (160, 3)
    assert bounds["lower"] < norm.cdf(-1.5) < bounds["upper"] < 0.15
    done = cli("split", "t.csv", "--label=y", *OUTPUTS)
    assert "odd" in set(pd.read_csv("a.csv")["y"])
    for said in chosen["warnings"], bounds["warnings"], [done.err]:
        assert "class 'odd' has only one row" in " ".join(said)


def test_numbered_classes_stay_classes_beside_one_of_one_row():
    y = np.r_[np.arange(240) % 24, 24]
    assert len(split_rows(np.arange(241.0), y, method="random").classes) == 25


def test_a_class_of_two_rows_does_not_decide_the_columns():
    rng, y = np.random.default_rng(0), np.r_[np.arange(400) % 2, 2, 2]
    X = rng.normal(np.outer(y == 1, [0.8, 0.6, *[0] * 18]))
    found = select_columns(X, y, 2)
    assert (found.order.tolist(), found.useful) == ([0, 1], 2)


def test_the_information_in_a_numeric_label_is_the_gaussian_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    skewed = np.exp(2 * X[:, 3] + X[:, 1] + rng.normal(size=1500))
    selector = AutoSelector(3).fit(X, skewed)
    assert (selector.order_[:2].tolist(), selector.n_useful_) == ([3, 1], 2)
    assert selector.information_ == pytest.approx(np.log([3, 6, 6]) / 2, abs=0.06)


@pytest.mark.parametrize("method", ["auto", "f", "l1", "forest", "mi", "mrmr", "dp"])
def test_prices_with_decimal_commas_are_numbers(cli, table, method):
    prices = table.assign(y=(50 + 10 * table["c"]).round(2))
    prices.to_csv("t.csv", index=False, sep=";", decimal=",")
    assert printed(cli, "select", "-k1", "--method", method)["features"] == ["c"]


def test_a_split_for_a_number_estimates_the_cross_validated_error(cli, table):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 3))
    y, options = X @ [1, 2, 0] + rng.normal(size=240), {"scoring": "neg_mean_squared_error"}
    random, *chosen = (
        cross_val_score(LinearRegression(), X, y, cv=cv, **options)
        for cv in [
            ShuffleSplit(60, test_size=30, random_state=0),
            *(RepresentativeSplit(method="difficulty-basic", random_state=s) for s in range(5)),
        ]
    )
    assert np.abs(np.array(chosen) - random.mean()).mean() < 0.3 * random.std()
    table.assign(y=table["c"].where(table.index > 3)).to_csv("t.csv", index=False)
    found = printed(cli, "split", *OUTPUTS)
    assert (found["train"], found["test"], found["classes"]) == (140, 20, [])
    assert pd.read_csv("b.csv")["y"].mean() == pytest.approx(table["c"].mean(), abs=0.06)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
@pytest.mark.parametrize("kind", [AutoSelector, divbench.DpSelector])
def test_a_selector_transforms_the_frame_that_it_fitted(table, kind, convert):
    frame = table.assign(
        town=pd.Categorical(np.array(["x", "z"])[table["y"]]),
        flag=table["a"] > 0,
        count=pd.array([None, *range(159)], dtype="Int64") % 7,
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(160) % 9, "D"),
    )[["town", "flag", "count", "day"]]
    X, selector = convert(frame), kind(4).fit(convert(frame), table["y"])
    assert selector.order_[0] == 0
    assert selector.transform(X)[1].tolist() == frame.iloc[1].tolist()
    kept = selector.set_output(transform="pandas").transform(X)
    assert list(kept) == list(frame)
    assert kept["day"].tolist() == frame["day"].tolist()


def test_outcomes_of_the_same_items_are_all_observations():
    rng, item = np.random.default_rng(0), np.arange(1200) % 60
    X, usual = rng.normal(size=(60, 3)).round(3), rng.integers(2, size=60)
    found = divbench.bayes_error(X[item], usual[item] ^ (rng.random(1200) < 0.1))
    assert found.rows == 1200
    assert found.lower < 0.1 < found.upper < 0.14


def test_an_id_whose_values_repeat_is_a_feature_and_a_rare_word_a_level(cli, table):
    plan, grade = np.arange(160) % 4, ["other", *(9 + np.arange(159) % 4)]
    table.assign(plan_id=plan, grade=grade)[["a", "plan_id", "grade", "y"]].to_csv(
        "t.csv", index=False
    )
    found = printed(cli, "bounds")
    assert (found["columns"], found["reached"]) == (3, 0)


def test_copies_are_no_further_evidence():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 8))
    pasted = np.tile(X, (5, 1)), np.tile(y, 5)
    assert select_columns(*pasted, 3).useful == 0
    found = divbench.bayes_error(*pasted)
    assert found.rows == 300
    assert found.upper > 0.4


def test_the_targets_labels_show_a_rule_that_has_changed(cli):
    rng = np.random.default_rng(0)
    for name, sign in ("t.csv", 1), ("same.csv", 1), ("turned.csv", -1):
        x = rng.normal(size=500)
        y = np.where(sign * x + 0.3 * rng.normal(size=500) > 0, "yes", "no")
        pd.DataFrame({"x": x, "y": y if sign > 0 else np.char.upper(y)}).to_csv(name, index=False)
    truth = np.arctan(0.3) / np.pi
    for name, error in ("same.csv", truth), ("turned.csv", 1 - truth):
        found = printed(cli, "bounds", "--target", name)["target"]
        assert found["observed_interval"][0] < error < found["observed_interval"][1]
        assert found["upper"] > error
    said = " ".join(cli("bounds", "t.csv", "--label=y", "--target=turned.csv").out.split())
    assert "another rule" in said
    assert "paper" not in said
