"""Which columns are features, how two tables are matched, and missing values."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from divbench import InputError
from divbench._support.options import Options
from divbench.data.columns import Category, Column, Date, Duration
from divbench.data.frames.inputs import read_rows, read_samples
from divbench.io.pairs import by_period
from divbench.io.sources import open_sheets, read_labels
from files import load_file

ROWS = 60


@pytest.fixture
def frame():
    a, b = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)
    return pd.DataFrame({"a": a, "b": b, "y": np.repeat(["no", "yes"], ROWS // 2)})


def load(frame, target=None, keep_rows=False, **given):
    frame.to_csv("t.csv", index=False)
    if target is not None:
        target.to_csv("u.csv", index=False)
    other = None if target is None else "u.csv"
    return load_file("t.csv", label="y", target=other, keep_rows=keep_rows, **given)


def said(data, text):
    return any(text in warning for warning in data.matched.notes)


DAYS = pd.date_range("2024-01-01", periods=ROWS)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("id", np.arange(ROWS) * 7, "an id"),
        ("patientID", np.arange(ROWS) ** 3, "an id"),
        ("account", 1234567890123456789 + np.arange(ROWS), "ids or free text"),
        ("order number", np.arange(ROWS) ** 2, "an id"),
        ("n", np.arange(ROWS)[::-1] + 1, "an id"),
        ("who", [f"P-{i}" for i in range(ROWS)], "ids or free text"),
        ("seen", DAYS, "dates"),
        ("seen", DAYS[np.arange(ROWS) % 3].strftime("%d.%m.%Y"), "dates"),
        ("seen", DAYS.strftime("%b %d, %Y"), "dates"),
        ("start_date", 45000 + np.arange(ROWS) // 2, "dates"),
        ("blank", np.nan, "empty"),
    ],
)
def test_what_is_left_out_is_named(frame, name, values, reason):
    data = load(frame.assign(**{name: values}))
    assert list(data.as_numbers().columns) == ["a", "b"]
    assert said(data, f"'{name}' ({reason})")


@pytest.mark.parametrize("name", ["acid", "valid", "sales_to_date", "code"])
def test_names_that_only_resemble_an_id_or_date(frame, name):
    assert name in load(frame.assign(**{name: 50000 + np.arange(ROWS) % 7})).as_numbers()


def test_doubtful_numbers_are_pointed_out(frame):
    data = load(frame.assign(t=np.arange(ROWS) ** 2, b=frame["b"].mask(frame.index < 2, -999)))
    assert said(data, "'t' rises with every row")
    assert said(data, "--na=-999")
    assert said(load(frame.assign(b=frame["b"].mask(frame.index < 2, -999)), na=["-999"]), "'b' 2")


def test_columns_and_exclude_override(frame):
    frame = frame.assign(id=np.arange(ROWS), seen=DAYS, ab=frame["a"] ** 2)
    chosen = load(frame, columns=["ID,b", "seen"]).as_numbers()
    assert list(chosen.columns) == ["b", "id", "seen"]
    assert np.array_equal(np.diff(chosen["seen"]), np.ones(ROWS - 1))
    assert list(load(frame, exclude=["a*"]).as_numbers().columns) == ["b"]
    with pytest.raises(InputError, match="unknown column 'sen'; nearest: seen"):
        load(frame, exclude=["sen"])


@pytest.mark.parametrize("form", ["{:.1f} kg", "${:.2f}", "{:.0%}", "{:,.3f}x"])
def test_numbers_with_units_are_never_categories(frame, form):
    with pytest.raises(InputError, match="line 2, column 'a'"):
        load(frame.assign(a=frame["a"].map(form.format)))


def texts(sample, name):
    return list(sample.to_frame()[name])


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "5+"],
        ["9", "10", "other"],
        ["1Floor", "2Floor", "1.5Loft", "Split"],
        ["1"] * 20 + ["2"] * 9 + ["5+"],
        [f"town {i}" for i in range(25)],
    ],
)
def test_text_whose_values_repeat_is_categories(frame, levels):
    frame["kind"] = np.resize(levels, ROWS)
    assert texts(load(frame).sample, "kind") == list(frame["kind"])


def test_codes_that_hardly_repeat_are_left_out_though_some_are_numbers(frame):
    codes = [f"{'KX ' * (i % 4 == 0)}{100_000 + 7919 * i}" for i in range(ROWS)]
    assert said(load(frame.assign(ticket=codes)), "'ticket' (ids or free text)")


@pytest.mark.parametrize(
    ("values", "cell", "cells"),
    [("a", "refused", 1), ("a", "<0.5", 20), ("grade", "grade", 2)],
)
def test_bad_cells_among_measurements_are_still_an_error(frame, values, cell, cells):
    frame = frame.assign(grade=np.arange(ROWS) % 5).astype(object)
    frame.loc[3 : 2 + cells, values] = cell
    with pytest.raises(InputError, match=f"line 5, column '{values}': '{cell}'"):
        load(frame)


def test_varied_remarks_do_not_turn_measurements_into_free_text(frame):
    frame = frame.astype(object)
    frame.loc[:11, "a"] = [f"see note {letter}" for letter in "abcdefghijkl"]
    with pytest.raises(InputError, match="'see note a' is not a finite number"):
        load(frame)


@pytest.mark.parametrize("categorical", [None, ["paid"]])
def test_true_and_false_are_one_and_zero(frame, categorical):
    paid = frame["a"] > 0
    data = load(frame.assign(paid=paid), frame.assign(paid=1 * paid), categorical=categorical)
    assert np.array_equal(data.sample.values[:, -1], paid)
    assert np.array_equal(data.target.values[:, -1], paid)


def test_na_among_codes_is_a_code_unless_the_user_objects(frame):
    frame["region"] = np.resize(["EU", "NA", "APAC"], ROWS)
    data = load(frame)
    assert texts(data.sample, "region") == list(frame["region"])
    assert said(data, "--na NA")
    assert load(frame, na=["NA"]).sample.gaps.sum() == 20
    assert load(frame.replace({"EU": "Europe", "APAC": "Asia"})).sample.gaps.sum() == 20


def test_times_in_any_zone(frame):
    source = frame.assign(seen=DAYS.strftime("%Y-%m-%dT12:00:00Z"))
    target = frame.assign(seen=DAYS.strftime("%Y-%m-%d 14:00:00+02:00"))
    data = load(source, target, columns=["seen"])
    assert data.sample.values[0, 0] == data.target.values[0, 0] == 19723.5


@pytest.mark.parametrize(
    ("file", "name"), [("t.parquet", "t"), ("t.parquet", None), ("t.csv", None)]
)
def test_a_saved_index_is_no_feature(frame, file, name):
    frame = frame.rename(columns={"a": "x0"}).set_axis(pd.Index(np.arange(ROWS) / 7, name=name))
    frame.to_csv(file) if file == "t.csv" else frame.to_parquet(file)
    data = load_file(file, label="y")
    assert data.sample.names == ("x0", "b")
    assert said(data, "(a saved index)")


def test_categories_get_the_same_codes_in_both_tables(frame):
    source = frame.assign(town=np.resize(["Zürich", "None", "Bern"], ROWS))
    target = frame.assign(town=np.resize(["BERN ", "Zu\u0308rich"], ROWS))
    data = load(source, target)
    assert list(data.sample.values[:3, -1]) == [2, 1, 0]
    assert list(data.target.values[:2, -1]) == [0, 2]
    assert said(data, "merged the spellings")
    assert said(data, "'None' only in t.csv")


def test_label_spellings(frame):
    frame.loc[:1, "y"] = ["NO", "yes."]
    data = load(frame)
    assert list(data.classes[:3]) == ["no", "yes.", "no"]
    assert said(data, "'yes.' beside 'yes'")
    assert load(frame, keep_case=True).classes[0] == "NO"
    assert set(load(frame.assign(y=np.resize(["1", "1.0", "1", "2"], ROWS))).classes) == {"1", "2"}


def test_tables_are_matched_by_name(frame):
    data = load(frame, frame[["b", "a"]].rename(columns=str.upper).assign(id=range(ROWS)))
    assert np.array_equal(data.target.values, frame[["a", "b"]])
    assert said(data, "'id' (an id, only in u.csv)")
    with pytest.raises(InputError, match=r"'b' is only in t\.csv; 'c' is only in u\.csv"):
        load(frame, frame.rename(columns={"b": "c"}))
    assert list(
        load(frame, frame.rename(columns={"b": "c"}), exclude=["b,c"]).as_numbers().columns
    ) == ["a"]


def test_names_that_differ_only_in_case_or_not_at_all(frame):
    both = frame.rename(columns={"b": "A"})
    assert np.array_equal(load(both, both[["A", "a"]]).target.values, frame[["a", "b"]])
    assert list(load(frame.rename(columns={"b": "a"})).as_numbers().columns) == ["a", "a.1"]


def test_a_table_without_a_header_is_matched_by_position(frame):
    frame[["y", "a", "b"]].to_csv("t.csv", index=False)
    np.save("u.npy", frame[["a", "b"]])
    data = load_file("t.csv", label="y", target="u.npy")
    assert np.array_equal(data.target.values, data.as_numbers())
    assert said(data, "by position")


@pytest.fixture
def gappy(frame):
    frame = frame.astype({"a": object, "b": object})
    frame.loc[:11, "a"] = ["", "NA", "n/a", "?", "NaN", "-"] * 2
    frame.loc[40, "b"] = ""
    return frame


def test_missing_values_are_counted_under_every_policy(frame, gappy):
    counts = "13 missing values ('a' 12, 'b' 1)"
    with pytest.raises(InputError) as refusal:
        load(gappy, missing="refuse")
    assert counts in str(refusal.value)

    dropped = load(gappy, missing="drop")
    assert list(dropped.sample.rows) == [row for row in range(12, ROWS) if row != 40]
    assert np.array_equal(dropped.as_numbers(), frame.loc[dropped.sample.rows, ["a", "b"]])
    assert list(dropped.classes) == list(frame["y"][dropped.sample.rows])

    imputed = load(gappy, missing="impute")
    assert np.array_equal(imputed.as_numbers()["a"][12:], frame["a"][12:])
    assert set(imputed.as_numbers()["a"][:12]) <= set(frame["a"][12:])
    for data in dropped, imputed:
        assert said(data, counts)
        assert said(data, "different rates, which can bias the result: 'a' (40% in 'no', 0% in")
        assert not said(data, "'b' (")


def test_imputing_ignores_the_order_of_rows_and_columns(gappy):
    turned = load(gappy.iloc[::-1, ::-1], missing="impute").as_numbers()
    assert np.array_equal(load(gappy, missing="impute").as_numbers(), turned.iloc[::-1, ::-1])


def test_dropping_a_whole_class_is_refused(gappy):
    gappy.loc[:29, "a"] = ""
    with pytest.raises(InputError, match="every row of 'no' is incomplete"):
        load(gappy, missing="drop")


def test_rows_without_a_label(frame):
    frame.loc[3, "y"] = ""
    data = load(frame)
    assert 3 not in data.sample.rows
    assert said(data, "dropped 1 row with a missing label (first: t.csv, line 5)")
    assert load(frame, keep_rows=True).classes[3] == "(no label)"


def test_datasets_stand_for_files_and_a_file_wins(frame):
    wine = load_file("wine_quality")
    assert wine.as_numbers().shape == (6497, 11)
    assert wine.label == "class"
    assert list(load_file("wine_quality", columns=["pH,domain"]).as_numbers().columns) == [
        "pH",
        "domain",
    ]
    toy = load_file("toy1", seed=1)
    assert list(toy.classes) == ["p"] * 1000 + ["q"] * 1000
    assert toy.as_numbers().equals(load_file("toy1", seed=1).as_numbers())
    assert not toy.as_numbers().equals(load_file("toy1", seed=2).as_numbers())
    frame.to_csv("toy1", index=False)
    assert len(load_file("toy1", label="y").as_numbers()) == ROWS


def read(p, q=None, **options):
    return read_samples({"P": p} if q is None else {"P": p, "Q": q}, Options(**options), None)


@pytest.mark.parametrize("name", ["status_id", "NO", "index", "patientID", "id"])
def test_a_column_whose_values_repeat_is_a_feature_whatever_its_name(frame, name):
    values = np.arange(ROWS) % 25
    data = load(frame.assign(**{name: values}), frame.assign(**{name: 9}))
    assert np.array_equal(data.sample.to_frame()[name], values)
    assert said(data, f"--subject {name}") == name.lower().endswith("id")


def test_an_id_that_repeats_only_with_its_whole_row_is_still_an_id(frame):
    frame = frame.assign(id=np.arange(ROWS) * 7)
    assert load(pd.concat([frame, frame[:40]])).matched.left_out == ("id",)
    # Here the other columns do not tell the shops apart.
    shops = pd.DataFrame({"shop_id": np.arange(ROWS) % 30, "y": "no"})
    assert load(shops).sample.names == ("shop_id",)


def test_a_left_out_column_keeps_its_missing_values_and_its_absence(frame):
    source = frame.assign(email=[f"u{i}@example.org" for i in range(ROWS)], signup=DAYS)
    source.loc[:5, "signup"] = None
    email, signup = load(source, frame.assign(email="")).matched.unused
    rows = np.arange(2, ROWS)
    assert [email.missing_in(side, rows).mean() for side in (0, 1)] == [0, 1]
    assert (signup.missing_in(0, rows).sum(), signup.missing_in(1, rows)) == (4, None)


@pytest.mark.parametrize(
    "levels",
    [
        ["2.1.0", "2.1.10", "3.0.1"],
        [f"{i}.{j}.0" for i in range(5) for j in range(5)],
        [f"{i}.{j} or later" for i in range(5) for j in range(5)],
        ["9", "10", "11", "12"] * 14 + ["other", "9", "9", "9"],
        ["02134", "90210", "10001"],
        ["5 m", "10 m"],
        ["1 hour", "2 hours", "3 hours", "never"],
    ],
)
def test_versions_grades_and_codes_are_categories(frame, levels):
    frame["kind"] = np.resize(levels, ROWS)
    assert texts(load(frame).sample, "kind") == list(frame["kind"])


def test_a_code_keeps_its_zero_where_another_table_has_lost_it(frame):
    codes = np.resize(["02134", "90210"], ROWS)
    data = load(frame.assign(zip=codes)[:40], frame.assign(zip=codes.astype(int)))
    assert texts(data.target, "zip") == list(codes)


@pytest.mark.parametrize("count", [2, 9])
def test_one_message_names_every_column_that_is_refused(frame, count):
    prices = {f"price{k}": frame["a"].map("${:.2f}".format) for k in range(count)}
    with pytest.raises(InputError) as refusal:
        load(frame.assign(**prices, extra=0.5), frame.assign(**prices))
    assert all(f"'{name}'" in str(refusal.value) for name in [*prices, "extra"])


SECONDS = np.array([408, 12, -90, 93_784.5, np.nan])
WAITS = pd.DataFrame({"wait": pd.to_timedelta(SECONDS, unit="s")})


@pytest.mark.parametrize(
    "table",
    [
        WAITS,
        WAITS.astype("string"),
        WAITS.astype(pd.ArrowDtype(pa.duration("ms"))),
        pa.table(WAITS),
        pl.from_pandas(WAITS),
        pl.from_pandas(WAITS).lazy(),
        pl.from_pandas(WAITS).select(pl.all().dt.to_string("iso")),
        pd.DataFrame({"wait": ["00:06:48", "0:00:12", "-0:01:30", "26:03:04.5", ""]}),
        pd.DataFrame({"wait": ["6m 48s", "12 sec", "-1.5 min", "1 day, 2:03:04.5", "NA"]}),
    ],
)
def test_durations_are_amounts_of_time(table):
    (sample,) = read(table).samples
    assert pickle.loads(pickle.dumps(sample.columns)) == (Duration("wait"),)
    np.testing.assert_array_equal(sample.values[:, 0], SECONDS)
    assert sample.columns[0].describe(408) == "0:06:48"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_durations_in_files(suffix):
    getattr(WAITS.assign(x=0.5), f"to_{suffix}")(f"t.{suffix}", index=False)
    sample = load_file(f"t.{suffix}", columns=["wait"]).sample
    np.testing.assert_array_equal(sample.values[:, 0], SECONDS)


def test_minutes_are_never_taken_for_hours():
    with pytest.raises(InputError, match="'59:30' is not a duration"):
        read(pd.DataFrame({"race": ["1:02:03", "59:30", "1:10:00", "1:01:07"]}))


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%y", "%Y%m%d"],
)
def test_dates_fall_into_periods(form):
    days = pd.Series(pd.date_range("2020-12-20", periods=ROWS, freq="50h")).mask(
        lambda d: d.index == 3
    )
    pd.DataFrame({"day": days.dt.strftime(form), "x": 1}).to_csv("t.csv", index=False)
    (source,), options = open_sheets(["t.csv"], Options()), Options()
    week = days.dt.isocalendar()
    for every, expected in {
        "day": days.dt.strftime("%Y-%m-%d"),
        "week": week.year.astype(str) + "-W" + week.week.astype(str).str.zfill(2),
        "quarter": days.dt.to_period("Q").dt.strftime("%Y-Q%q"),
    }.items():
        labels = read_labels(by_period(source, "day", every, options), "day", options)
        assert labels.codes[3] == -1
        assert list(np.take(labels.values, np.delete(labels.codes, 3))) == list(expected.drop(3))


def test_a_day_that_could_be_the_month_is_never_guessed(frame):
    frame["seen"] = np.resize(["01/02/2024", "03/02/2024"], ROWS)
    assert load(frame).matched.left_out == ("seen",)
    with pytest.raises(InputError, match="whose day could be the month"):
        load(frame, columns=["seen"])


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_two_precisions_of_one_number_are_equal(form):
    values = np.random.default_rng(0).gamma(2, 10, (200, 3)).round(2) / [1, 3, 1]
    single = values.astype(np.float32).astype(np.float64)
    values[:, 2] = single[:, 2] = 1e9 + values[:, 2]
    p, q = read(form(single), form(values)).samples
    assert np.array_equal(p.values, q.values)
    assert np.array_equal(q.values[:, 2], values[:, 2])


@pytest.mark.parametrize("form", [pd.DataFrame, pa.table, pl.from_pandas])
def test_further_rows_of_any_frame_are_read_as_the_fitted_ones(form):
    frame = pd.DataFrame(
        {
            "shop": pd.Categorical(["NA", "b", None, "b"]),
            "paid": [True, False, True, True],
            "sure": pd.array([True, None, False, True]),
            "visits": pd.array([1, None, 3, 3]),
            "seen": DAYS[:4].tz_localize("UTC"),
            "wait": WAITS["wait"][:4],
        }
    )
    names = list(frame)
    (fitted,) = read(frame.assign(x=0.5), given=names).samples
    columns = fitted.columns[:-1]
    assert list(map(type, columns)) == [Category, Column, Column, Column, Date, Duration]
    assert columns[4].describe(fitted.values[1, 4]) == "2024-01-02"
    for rows in slice(0, 4), slice(1, 2):
        (again,) = read_rows(form(frame[names[::-1]][rows]), columns).samples
        np.testing.assert_array_equal(again.values, fitted.values[rows, :-1])


def test_weights_and_given_columns_by_name(frame):
    frame = frame.assign(w=np.arange(ROWS) % 3 + 1.0)
    for matched in (
        read(frame, frame, weights="W", given="a*"),
        read(frame, frame, weights=(frame.w, frame.w), given=["a"], exclude=["w"]),
    ):
        for sample in matched.samples:
            assert (sample.names, sample.given) == (("a", "b", "y"), ("a",))
            assert np.array_equal(sample.weights, frame.w)
    with pytest.raises(InputError, match="'w' has two roles"):
        read(frame, frame, weights="w", subject="w")


def test_the_gate_sees_longer_calls_and_shows_them_as_times(cli):
    for hours, x in enumerate(np.random.default_rng(0).random((2, ROWS))):
        calls = [f"{hours}:{row // 2:02}:00" for row in range(ROWS)]
        pd.DataFrame({"x": x, "call": calls}).sample(frac=1, random_state=hours).to_csv(
            f"{hours}.csv"
        )
    done = cli("diff", "0.csv", "1.csv", "--fail-above", 0.02, "--format", "csv")
    assert done.status == 1
    assert "median 0:14:30 to 1:14:30" in done.out


def test_an_id_that_decides_the_label_gives_no_error(frame, cli):
    frame.assign(plan_id=np.arange(ROWS) // 15).to_csv("t.csv", index=False)
    done = cli("bounds", "t.csv", "--label", "y", "-e", "dp-mst", "--format", "json")
    assert json.loads(done.out)["lower"] < 0.05
