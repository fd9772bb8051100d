"""`diff`, `diff_many`, `DensityRatio` and the command, from end to end."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import divbench

LINEAR = divbench.Ratio.from_classifier("linear", LogisticRegression())


def table(seed, rows=150, shift=0.0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x + shift, "y": y, "shop": rng.choice(["=1+1", "south"], rows)})


def test_one_fit_gives_the_estimate_and_a_score_for_every_input_row(monkeypatch):
    from divbench.learn import crossfit

    p, q = table(0), table(1, shift=1.5)
    q.loc[3, "y"] = np.nan
    fits, fit = [], crossfit.cross_fit
    monkeypatch.setattr(crossfit, "cross_fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    found = divbench.diff(p, q, missing="drop")
    assert len(fits) == 1
    assert found.estimate == divbench.estimate(p, q, missing="drop")
    assert found.changed == ["x"]
    assert found.explained > 0.8
    assert (found.copies, found.can_tell_copies) == (0, True)
    at_p, at_q = found.log_ratio
    assert (len(at_p), np.flatnonzero(np.isnan(at_q)).tolist()) == (150, [3])
    assert np.corrcoef(at_p, p["x"])[0, 1] < -0.9


def test_estimate_names_what_diff_does(cli):
    p, q = table(0, 400), table(1, 400, shift=0.7)
    q["y"] += np.where(q["shop"] == "south", 0.7, -0.7)
    p["y"] -= np.where(p["shop"] == "south", 0.7, -0.7)
    p.to_csv("p.csv", index=False), q.to_csv("q.csv", index=False)
    found = divbench.diff(p, q)
    assert (found.changed, found.pairs.iloc[0, :2].tolist()) == (["x"], ["shop", "y"])
    assert "differ most: x, shop with y." in cli("estimate", "p.csv", "q.csv").out


def test_a_memorised_table_is_called_one_even_if_p_is_doubled():
    p = table(0)
    found = divbench.diff(pd.concat([p, p]), p)
    assert found.copies == 1
    assert found.verdict.startswith("About 100% of Q's rows are copies")
    assert np.isfinite(np.concatenate(found.log_ratio)).all()
    assert (found.changed, len(found.subgroups), found.explained) == ([], 0, None)


@pytest.mark.parametrize("design", ["subject", "serial"])
def test_dependent_rows_are_not_taken_for_a_change(design):
    rng = np.random.default_rng(0)
    own = np.repeat(rng.normal(size=(30, 2)), 15, axis=0) + 0.1 * rng.normal(size=(450, 2))
    ids = np.arange(450) // 15
    options = {"subject": (ids[:225], ids[225:])} if design == "subject" else {"serial": True}
    found = divbench.diff(own[:225], own[225:], **options)
    assert (found.changed, len(found.subgroups), found.copies) == ([], 0, 0)


def test_many_tables_are_corrected_for_their_number():
    p, tables = table(0), {"same": table(1), 2024: table(2, shift=1)}
    many, one = divbench.diff_many(p, tables), divbench.diff(p, tables[2024])
    each = many["2024"]
    assert many["same"].estimate.p_value == min(2 * divbench.diff(p, table(1)).estimate.p_value, 1)
    assert each.columns["p_value"][0] == pytest.approx(2 * one.columns["p_value"][0])
    assert each.estimate.interval[0] < one.estimate.interval[0]
    assert many.above(0.01) == ["2024"]
    assert many.to_frame()["changed"].tolist() == [[], ["x"]]
    with pytest.raises(divbench.InputError, match="tiny as Q: 1 row is too few"):
        divbench.diff_many(p, {"tiny": p[:1]})


def test_synthetic_tables_show_their_copies_and_their_pairs(cli):
    real, fresh = (table(seed, 300).assign(y=lambda t: t["x"] + t["y"] / 2) for seed in (0, 1))
    shuffled = fresh.assign(y=np.roll(fresh["y"], 1))
    for name, rows in {"real": real, "leaked": real[:250], "shuffled": shuffled}.items():
        rows.to_csv(f"{name}.csv", index=False)
    lines = cli("diff", "real.csv", "leaked.csv", "shuffled.csv").out.splitlines()
    assert "100%" in lines[-3]
    assert lines[-2].split()[-4:] == ["none", "x", "with", "y"]


def test_weights_make_q_look_like_p():
    p, q = table(0, 1500, shift=0.7), table(1, 1500)
    ratio = clone(divbench.DensityRatio(LINEAR))
    with pytest.raises(NotFittedError):
        ratio.weights(q)
    weights = ratio.fit(p, q).weights(q[["shop", "y", "x"]])
    assert np.average(q["x"], weights=weights) == pytest.approx(p["x"].mean(), abs=0.005)
    assert ratio.weights_.mean() == pytest.approx(1)
    assert ratio.effective_sample_size_ == pytest.approx(1500 * np.exp(-(0.7**2)), rel=0.2)
    assert ratio.log_ratio(q) == pytest.approx(0.7 * q["x"] - 0.7**2 / 2, abs=0.5)


def test_weights_balance_every_column_and_say_how_well():
    p, q = (
        table(seed, 400, shift).assign(z=lambda t: np.exp(t["y"]))
        for seed, shift in enumerate((1, 0))
    )
    p.loc[:199, "shop"], q.loc[:59, "z"], p.loc[:19, "z"] = "south", np.nan, np.nan
    ratio = divbench.DensityRatio().fit(p, q)
    balance = ratio.balance_.set_index("column")
    spread = np.sqrt((p["x"].var(ddof=0) + q["x"].var(ddof=0)) / 2)
    means = q["x"].mean(), np.average(q["x"], weights=ratio.weights_)
    assert balance.loc["x"].tolist() == pytest.approx(np.abs(p["x"].mean() - means) / spread)
    assert list(balance.index) == list(p.columns)
    assert balance["after"].max() < 0.01 < 0.3 < balance["before"][["shop", "z"]].min()


def test_the_default_ratio_pickles_and_warns_of_little_overlap_and_of_new_levels():
    p, q = table(0, shift=6), table(1)
    with pytest.warns(UserWarning, match="barely overlap"):
        ratio = divbench.DensityRatio().fit(p, q)
    assert pickle.loads(pickle.dumps(ratio)).log_ratio(p).tolist() == ratio.log_ratio(p).tolist()
    with pytest.warns(UserWarning, match="new level"):
        assert np.isfinite(ratio.weights(q.assign(shop="east"))).all()


def test_the_command_writes_rows_as_text_and_fails_on_a_large_difference(cli):
    p, q = table(0), table(1, shift=2).rename(columns={"y": "Y"})
    p.assign(log_ratio="\x1b[2J").to_csv("p.csv", index=False)
    q[["shop", "Y", "x"]].assign(log_ratio="@a").to_csv("q.csv", index=False)
    result = cli("diff", "p.csv", "q.csv", "--rows", "rows.csv", "--fail-above", "0.1")
    assert result.status == 1
    assert "new level `@a`" in result.out
    assert "\x1b" not in result.out + result.err
    heading, *rows = csv.reader(Path("rows.csv").read_text().splitlines())
    assert heading == ["x", "y", "shop", "log_ratio", "sample", "log_ratio_"]
    assert [float(row[1]) for row in rows] == [*p["y"], *q["Y"]]
    assert {row[2] for row in rows} == {"'=1+1", "south"}
    assert all((float(row[5]) > 0) == (row[4] == "p.csv") for row in rows)


def test_groups_are_compared_with_the_first(cli):
    months = [table(k, 80, shift=2.0 * (k == 10)).assign(month=k) for k in (10, 2, 9)]
    pd.concat(months).to_csv("all.csv", index=False)
    options = "--by month --format json --fail-above 0.6 --rows rows.csv -o page.html"
    result = cli("diff", "all.csv", *options.split())
    assert result.status == 0
    same, shifted = json.loads(result.out)
    assert shifted["samples"] == ["month = 2", "month = 10"]
    assert same["estimate"]["p_value"] > 0.05 > shifted["columns"][0]["p_value"]
    rows = pd.read_csv("rows.csv")
    assert rows["log_ratio"].isna().tolist() == (rows["month"] == 2).tolist()
    assert "month = 10" in Path("page.html").read_text()


def test_a_mistyped_group_is_named(cli):
    table(0).assign(batch=["new.", *["new"] * 74, *["old"] * 75]).to_csv("all.csv", index=False)
    assert "with batch = new. as P" in cli("diff", "all.csv", "--by", "batch").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("q.csv -o p.csv", "it is the input"),
        ("q.csv --rows ./q.csv", "it is the input"),
        ("q.csv --rows rows.npy", "not .npy"),
        ("q.csv --every month", "name it with --by"),
        ("q.csv --prediction x", "against a label"),
        ("q.csv q.csv", "named twice"),
        ("q.csv p.csv --by shop", "not both"),
        ("q.csv --fail-above 5", "below 0.693"),
        ("--by x", "choose some with --groups"),
        ("", "give a second table"),
    ],
)
def test_refusals_leave_the_inputs_alone(options, message, cli):
    text = table(0, 300).to_csv(index=False)
    for name in ("p.csv", "q.csv"):
        Path(name).write_text(text)
    result = cli("diff", "p.csv", *options.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert Path("p.csv").read_text() == Path("q.csv").read_text() == text
