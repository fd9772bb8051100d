"""Tables on which guesswork about rows or columns would state false facts, and the gate."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import divbench
from divbench.api.diff.changes import percent

GATE = "--fail-above", "0.02"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table(rng, rows=200, **more):
    return pd.DataFrame({"a": rng.normal(size=rows), "kind": rng.choice([*"xyz"], rows), **more})


@pytest.fixture
def diff(cli):
    def run(*tables_and_options):
        arguments = []
        for k, each in enumerate(tables_and_options):
            if isinstance(each, pd.DataFrame):
                each.to_csv(f"{k}.csv", index=False)
            arguments.append(each if isinstance(each, str) else f"{k}.csv")
        result = cli("diff", *arguments)
        return result.status, " ".join((result.out + result.err).split())

    return run


def change(found, column):
    return found.columns.set_index("column")["change"][column]


def test_an_edited_copy(rng):
    p = table(rng, 400, debt=rng.gamma(2, size=400))
    found = divbench.diff(p, p.assign(debt=p["debt"].mask(p.index < 40)))
    assert (found.estimate.rows, found.changed) == ((400, 400), ["debt"])
    assert change(found, "debt") == "missing 0% to 10%"


def test_a_part_against_the_whole(rng):
    whole = table(rng, 600)
    found = divbench.diff(part := whole[whole["a"] > 0], whole)
    assert found.estimate.value == pytest.approx(0.216, abs=0.04)
    assert f"median {part['a'].median():.3g} to {whole['a'].median():.3g}" in change(found, "a")


def test_a_rare_class_that_was_repeated(rng):
    p, q = (table(rng, 400, rare=np.arange(400) < 40) for _ in range(2))
    found = divbench.diff(p, pd.concat([q, *[q[:40]] * 8]))
    assert found.estimate.value == pytest.approx(0.102, abs=0.035)
    assert found.changed == ["rare"]


def test_a_few_cheap_items_that_sell_well(rng):
    items = pd.DataFrame({"price": rng.uniform(5, 300, 3000), "kg": rng.gamma(4, size=3000)})
    items = items.round(3).sort_values("price")
    p, q = (items.sample(600, replace=True, random_state=rng) for _ in range(2))
    q = pd.concat([q[:360], items[:10].sample(240, replace=True, random_state=rng)])
    words = change(divbench.diff(p, q.sample(frac=1, random_state=rng)), "price")
    assert f"median {p['price'].median():.3g} to {q['price'].median():.3g}" in words


def test_a_resampled_table_does_not_differ(rng):
    p, q = table(rng, 400, b=rng.normal(size=400)), table(rng, 80, b=rng.normal(size=80))
    found = divbench.diff(p, q.sample(400, replace=True, random_state=rng))
    assert (found.explained, found.changed, found.estimate.rows) == (None, [], (400, 400))


def minutes(values):
    return pd.to_timedelta(np.round(60 * values), unit="s")


SPOILT = {
    "status_id": (lambda k: k % 3 + 1, lambda k: 9, "new value `9`"),
    "NO": (lambda k: 10 + k % 21, lambda k: 100 + k, "multiplied by 10"),
    "version": (lambda k: "2.1.0", lambda k: "3.0.0", "new level `3.0.0`"),
    "wait": (
        lambda k: minutes(k / 50),
        lambda k: minutes(k / 50 + 60),
        "(a shift of about +1:00:00)",
    ),
    "email": (lambda k: [f"u{each}@x.org" for each in k], lambda k: None, "missing 0% to 100%"),
}


@pytest.mark.parametrize("name", SPOILT)
def test_the_gate_fails_whatever_a_column_is_called(name, rng, diff):
    *laws, words = SPOILT[name]
    status, text = diff(*(table(rng, **{name: law(rng.permutation(200))}) for law in laws), *GATE)
    assert status == 1
    assert words in text


def test_a_column_that_no_model_sees_fails_the_gate_only_if_it_goes(rng, diff):
    days = pd.date_range("2024-01-01", periods=200)
    p, q = (
        table(rng, id=np.arange(200) + 200 * k, day=days.where(rng.random(200) < 0.8))
        for k in (0, 1)
    )
    assert diff(p, q, *GATE)[0] == 0
    status, text = diff(p, q.drop(columns=["id", "day"]), *GATE)
    assert (status, text.count("only in P")) == (1, 3)


def test_two_precisions_of_one_law_are_equal(rng):
    p, q = (table(rng, 400).round(2) for _ in range(2))
    assert divbench.diff(p.astype({"a": "float32"}), q).changed == []


def test_a_strong_drift_fails_the_gate_among_many_tables(rng, diff):
    weeks = pd.DataFrame({"a": rng.normal(size=9000), "week": np.arange(9000) // 150})
    weeks = weeks[(weeks["week"] % 59 == 0) | (weeks.index % 150 == 0)]  # only their number matters
    weeks.loc[weeks["week"] == 59, "a"] += 1
    status, text = diff(weeks, "--by", "week", "--fail-above", "0.003")
    assert status == 1
    assert "The drift began at week = 59, in a." in text


@pytest.mark.parametrize(("shift", "status"), [(2, 1), (0, 2)])
def test_a_small_group_stops_no_other_and_never_passes(shift, status, rng, diff):
    months = table(rng, 306, month=np.repeat(["Jan", "Feb", "Mar", "Apr"], [100, 100, 100, 6]))
    months["a"] += shift * (months["month"] == "Mar")
    found, text = diff(months, "--by", "month", "-o", "page.html", "--rows", "rows.parquet", *GATE)
    assert found == status
    assert "month = Apr: 6 rows are too few to judge" in text
    assert ("The first that differs is month = Mar" in text) == bool(shift)
    assert "Apr" not in Path("page.html").read_text()
    assert pd.read_parquet("rows.parquet")["log_ratio"].count() == 200


def test_too_few_subjects_do_not_pass_the_gate(rng, diff):
    p, q = (table(rng, site=rng.integers(4, size=200)) for _ in range(2))
    status, text = diff(p, q.assign(a=q["a"] + 10), "--subject", "site", "-o", "page.html", *GATE)
    assert (status, Path("page.html").exists()) == (2, True)
    assert "subjects are too few to judge" in text


def test_the_page_names_no_rare_level_and_no_subject(rng, diff):
    p, q = (
        table(rng, 400, email="unknown", who=[f"w{k}_{e % 40}" for e in range(400)]) for k in (0, 1)
    )
    q.loc[:119, "email"] = [f"secret{k % 80}@x.org" for k in range(120)]
    q.loc[120:128, "email"] = "secret@x.org"
    q.loc[129, ["email", "who"]] = "unknownn", "W1_9"
    assert "email != unknown" in diff(p, q, "--subject", "who", "-o", "page.html")[1]
    assert not re.search(r"(?i)secret|unknownn|w[01]_\d", Path("page.html").read_text())


def test_periods_of_a_second_file_and_the_excluded_columns(rng, diff, cli):
    days = pd.Timestamp("2024-11-01") + pd.to_timedelta(rng.integers(92, size=300), unit="D")
    later = table(rng, 300, day=days, b=1)
    later["a"] += 2 * (days.month != 11)
    text = diff(table(rng, b=0), later, "--by", "day", "--every", "month", "--exclude", "b")[1]
    assert "2 of 3 tables differ from 0.csv" in text
    assert "The drift began at day = 2024-12, in a." in text
    assert "Excluded, and so not compared: 'b'." in text
    found = cli("diff", "1.csv", "--by", "day", "--every", "year", "--format", "json").out
    assert json.loads(found)["estimate"]["rows"] == np.bincount(days.year == 2025).tolist()


def shifts(rng, nights, extra=0.0):
    is_night = rng.random(500) < nights
    load = rng.normal(size=500) + 2 * is_night + extra
    return table(rng, 500, shift=np.where(is_night, "night", "day"), load=load)


def test_a_change_of_mix_is_no_finding_given_its_column(rng):
    p, q = shifts(rng, 0.2), shifts(rng, 0.7)
    assert divbench.diff(p, q).changed == ["shift", "load"]
    found = divbench.diff(p, q, given="shift")
    assert (found.explained, found.changed, len(found.pairs), len(found.subgroups)) == (
        None,
        [],
        0,
        0,
    )
    moved = divbench.diff(p, shifts(rng, 0.7, extra=-1), given="shift")  # the mix would hide this
    assert moved.changed == ["load"]
    assert "a shift of about -" in change(moved, "load")


def test_nothing_is_told_where_the_given_columns_do_not_overlap(rng, diff):
    status, text = diff(shifts(rng, 0), shifts(rng, 1), "--given", "shift", *GATE)
    assert status == 2
    assert "nothing can be told there" in text
    assert "load" not in text


def test_weights_undo_a_sampling_design(rng):
    population = table(rng, 4000)
    chance = np.where(population["a"] > 0, 0.25, 0.05)
    q = population.assign(w=1 / chance)[rng.random(4000) < chance]
    p = table(rng, 600)
    assert divbench.diff(p, q.drop(columns="w")).changed == ["a"]
    found = divbench.diff(p, q, weights="w")
    assert (found.explained, found.changed, len(found.columns)) == (None, [], 2)


@pytest.mark.parametrize("seed", range(4))
def test_every_count_share_and_median_is_that_of_pandas(seed):
    rng = np.random.default_rng(seed)
    p, q = (table(rng, 500, b=rng.gamma(2, size=500), c=rng.normal(size=500)) for _ in range(2))
    q["a"] += rng.uniform(1, 2)
    q["kind"] = q["kind"].mask(rng.random(500) < 0.3, rng.choice(["x", "new"]))
    q["b"] = q["b"].mask(rng.random(500) < 0.2, -999)
    q = pd.concat([q, q[: rng.integers(200)], p[: rng.integers(200)]], ignore_index=True)
    p = pd.concat([p, p[-50:]], ignore_index=True)
    for name in ("kind", "b", "c"):
        q[name] = q[name].mask(rng.random(len(q)) < rng.uniform(0.2, 0.5))
    found = divbench.diff(p, q, serial=False)
    assert found.estimate.rows == (len(p), len(q))
    assert set(found.changed) == set(p.columns)

    def shares(holds):
        return [percent(holds(each).mean()) for each in (p, q)]

    checked = []
    for name in found.changed:
        for phrase in change(found, name).split("; "):
            if told := re.fullmatch(r"median (\S+) to (\S+)( \(.*\))?", phrase):
                medians = [each[name].median() for each in (p, q)]
                assert [float(told[1]), float(told[2])] == pytest.approx(medians, rel=6e-3)
            elif told := re.fullmatch(r"missing (\S+) to (\S+)", phrase):
                assert list(told.groups()) == shares(lambda t, name=name: t[name].isna())
            elif told := re.fullmatch(r"`(\w+)` (\S+) to (\S+)", phrase):
                assert [told[2], told[3]] == shares(lambda t, told=told: t["kind"] == told[1])
            else:
                told = re.fullmatch(r"new (?:level `new`|value -999) \((\S+) of Q\)", phrase)
                assert told[1] == shares(lambda t, name=name: t[name].isin(["new", -999]))[1]
            checked.append(phrase)
    assert len(checked) >= 5
    for rule, *told in found.subgroups.to_numpy():
        assert told == pytest.approx([meets(rule, each).mean() for each in (p, q)])


def meets(rule, frame):
    holds = True
    for condition in rule.split(" and "):
        name = re.search(r"\b(a|b|c|kind)\b", condition)[0]
        known = re.sub(
            r"\b([xyz]|new)\b", r"'\1'", condition.removeprefix("(").removesuffix(" or missing)")
        )
        known = known.replace(" = ", " == ").translate(str.maketrans("{}", "[]"))
        known = known.replace(" is missing", ".isna()").replace(" is not missing", ".notna()")
        is_missing = frame[name].isna()
        met = frame.eval(known) & (~is_missing | ("isna" in known))
        holds &= met | (is_missing & condition.endswith("or missing)"))
    return holds
