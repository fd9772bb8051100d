"""What an entrant that takes samples is given, and what one that takes arrays is given instead."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import divbench
from divbench import Column, Context, InputError, Problem, Sample
from divbench.catalog.registry import load_catalog
from divbench.data import prepare
from divbench.data.frames.inputs import read_rows
from files import load_file

ROWS = 200


def seen(p, q, *, takes_samples=True, **options):
    """The arguments of an estimator that finds no difference, and its result."""
    calls = []

    def record(p, q):
        calls.append((p, q))
        return divbench.Estimate(0.0, p_value=0.5)

    spy = divbench.Estimator("js-spy", "js", record, takes_samples=takes_samples)
    result = divbench.estimate(p, q, spy, **options)
    return *calls[0], result


@pytest.fixture
def frames():
    g = np.random.default_rng(0)
    both = pd.DataFrame(
        {
            "size": g.normal(size=2 * ROWS),
            "visits": np.where(g.random(2 * ROWS) < 0.2, np.nan, g.poisson(3, 2 * ROWS)),
            "shop": g.choice(["north", "south", "east", None], 2 * ROWS),
        }
    )
    return both[:ROWS], both[ROWS:].reset_index(drop=True)


def test_levels_gaps_and_exact_values_arrive(frames):
    p, q, result = seen(frames[0], frames[1].iloc[:, ::-1], missing="keep")
    assert p.columns == q.columns
    assert p.columns[1:] == (Column("visits"), Column("shop", ("east", "north", "south")))
    for sample, frame in zip((p, q), frames, strict=True):
        assert sample.to_frame().equals(frame.astype({"shop": "category"}))
    assert not any("dither" in warning for warning in result.warnings)


def test_arrays_get_a_mark_beside_each_imputed_column(frames):
    p, _, result = seen(*frames, takes_samples=False, missing="keep")
    columns = dict(zip(result.columns, p.T.round(), strict=True))
    assert len(columns) == 6
    known = frames[0]["visits"].notna()
    assert np.array_equal(columns["visits (missing)"], ~known)
    assert np.array_equal(columns["shop (missing)"], frames[0]["shop"].isna())
    assert np.array_equal(columns["visits"][known], frames[0]["visits"][known])
    with pytest.raises(InputError, match="'keep'"):
        seen(*frames, missing="refuse")


def test_the_refusals_of_arrays_spare_an_entrant_that_takes_samples():
    p, q = np.random.default_rng(0).normal(size=(2, 50, 1)) * 1e-160
    assert np.array_equal(seen(p, q)[0].values, p)
    with pytest.raises(InputError, match="varies by less"):
        seen(p, q, takes_samples=False)


@pytest.mark.parametrize("name", ["size", "shop"])
def test_a_column_that_is_empty_in_one_sample_is_evidence(frames, name):
    p, q = frames[0].dropna()[[name]], frames[1][[name]].assign(**{name: np.nan})
    assert seen(p, q, missing="keep")[1].gaps.all()
    assert divbench.estimate(p, q, "dp-mst", missing="keep").value > 0.8
    assert "different rates" in seen(p, q, missing="impute")[2].verdict


def test_rows_keep_their_places(frames):
    p, _, result = seen(*frames, missing="drop")
    assert list(p.rows) == list(frames[0].dropna().index)
    assert "Not looked at:" in result.verdict
    table = pd.concat(frames, keys=["a", "b"], names=["g", "row"]).reset_index("g")
    table.to_csv("t.csv", index=False)
    data = load_file("t.csv", label="g", max_rows=50, missing="drop")
    assert np.array_equal(data.sample.values[:, 0], table["size"].iloc[data.sample.rows])


def test_a_category_dtype_is_believed():
    words = ["NA", "a", "A", "a ", "", *(f"w{i}" for i in range(95))]
    frame = pd.DataFrame({"shop_id": words, "grade": np.arange(100) % 4}).astype("category")
    frame.to_parquet("t.parquet")
    saved = load_file("t.parquet").sample
    for sample in seen(frame[:50], frame[50:])[0], saved:
        assert sorted(sample.columns[0].levels) == sorted(words)
        assert sample.columns[1].levels == ("0", "1", "2", "3")


def test_polars_frames_and_series_are_read_as_those_of_pandas(frames):
    polars = [pl.from_pandas(each).cast({"shop": pl.Categorical}) for each in frames]
    expected = seen(*frames, missing="keep")[1]
    assert seen(*polars, missing="keep")[1].fingerprint == expected.fingerprint
    for tables in polars, frames:
        alone = seen(*(each["shop"] for each in tables), missing="keep")[1]
        assert np.array_equal(alone.values[:, 0], expected.values[:, 2], equal_nan=True)


def test_thousands_of_levels_make_few_columns_and_stay_apart():
    g = np.random.default_rng(0)
    p, q = (pd.DataFrame({"sku": [f"s{k}" for k in g.integers(2000, size=5000)]}) for _ in "pq")
    prepared = prepare(p, q, ties="raw", rng=g)
    assert prepared.p.shape == (5000, 50)
    assert len(np.unique(prepared.p, axis=0)) == p["sku"].nunique()
    assert any("one column of codes" in warning for warning in prepared.warnings)


def test_single_and_double_precision_are_one_value():
    p, q = np.random.default_rng(0).normal(size=(2, 500)).round(1)
    p, q, _ = seen(p, q.astype(np.float32))
    assert len(np.intersect1d(p.values, q.values)) > 40


def test_standardizing_scales_the_numbers_alone(frames):
    p, q, _ = seen(*frames, missing="keep", standardize=True)
    pooled = p.followed_by(q).values
    assert np.nanstd(pooled[:, :2], axis=0) == pytest.approx([1, 1])
    assert np.nanmax(pooled[:, 2]) == 2


def test_the_verdict_says_what_was_not_looked_at(frames, cli):
    p, q = (
        each.assign(note=[f"{k} wrote {i}" for i in range(ROWS)]) for k, each in enumerate(frames)
    )
    result = pickle.loads(pickle.dumps(seen(p, q, missing="keep")[2]))
    assert result.left_out == ("note",)
    assert result.verdict.startswith("No difference was found")
    assert result.verdict.endswith("Not looked at: 'note' (ids or free text).")

    p.to_csv("p.csv", index=False)
    q.to_csv("q.csv", index=False)
    line = ["estimate", "p.csv", "q.csv", "-e", "dp-mst"]
    done = cli(*line)
    assert "Not looked at: 'note'" in " ".join(done.out.split())
    (routine,) = done.err.splitlines()
    assert all(word in routine for word in ("note:", "categories", "missing", "dithered"))
    assert json.loads(cli(*line, "--format=json").out)[0]["left_out"] == ["note"]


def test_the_convergence_task_takes_frames(frames):
    pair = divbench.Pair("frames", lambda rng, n, m: frames, {"js": 0.0})
    task = load_catalog().task("convergence")
    drawn = task.draw(Problem(pair, ROWS, 0, {}), Context(0))
    typed = divbench.Estimator("a", "js", lambda p, q: p.gaps.sum(), takes_samples=True)
    plain = divbench.Estimator("b", "js", lambda p, q: len(np.unique(p)) / p.size)
    assert task.run(typed, drawn, Context(0))["estimate"] == frames[0].isna().sum().sum()
    assert task.run(plain, drawn, Context(0))["estimate"] == 1


COLUMNS = (Column("size"), Column("region", ("EU", "NA", "7")))


def test_further_rows_are_read_against_the_columns():
    frame = pd.DataFrame({"Region": ["NA", "eu", "Mars", None, "7.0"], "more": 0, "size": range(5)})
    expected = [[0, 1], [1, 0], [2, np.nan], [3, np.nan], [4, 2]]
    for rows in frame, pl.from_pandas(frame), frame[["size", "Region"]].to_numpy():
        read = read_rows(rows, COLUMNS)
        assert read.columns == COLUMNS
        assert np.array_equal(read.samples[0].values, expected, equal_nan=True)
        assert "1 new level ('Mars')" in read.notes[0]
    assert read_rows([[1.5], [np.nan]], COLUMNS[:1]).samples[0].gaps.sum() == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pd.DataFrame({"size": [1]}), "lacks column 'region'"),
        (np.ones((2, 3)), "has 3 columns"),
        (pd.DataFrame({"size": ["big"], "region": ["EU"]}), "'big' is not a finite number"),
    ],
)
def test_further_rows_that_do_not_fit(rows, message):
    with pytest.raises(InputError, match=message):
        read_rows(rows, COLUMNS)


def test_samples_with_other_levels_are_matched_and_keep_their_subjects():
    p = Sample([[0], [1], [np.nan]], (Column("c", ("a", "b")),), subjects=np.array([5, 5, 6]))
    q = Sample([[0], [1]], (Column("c", ("b", "c")),), subjects=np.array([7, 8]))
    p, q, _ = seen(p, q)
    assert (q.values.ravel().tolist(), p.subjects.tolist()) == ([1, 2], [5, 5, 6])


def test_a_selector_names_the_column_whose_gaps_tell(frames):
    X = frames[0]
    selector = divbench.DpSelector(2, missing="keep").fit(X, X["visits"].isna())
    assert selector.order_[0] == 1
    assert selector.criterion_[0] < 0.02
    assert len(selector.get_feature_names_out()) == selector.transform(X).shape[1] == 2


@pytest.mark.parametrize("order", "CF")
def test_two_parts_of_one_table_are_joined_without_a_copy_and_no_others(order):
    whole = np.array(np.arange(24.0).reshape(8, 3), order=order)
    top, bottom = Sample.of(whole[:3]), Sample.of(whole[3:])
    assert np.shares_memory(top.followed_by(bottom).values, whole)
    for a, b in (top, bottom), (bottom, top), (top, top), (top, bottom.take(slice(4))):
        assert np.array_equal(a.followed_by(b).values, np.vstack([a.values, b.values]))
    assert top.followed_by(Sample.of(whole[:2:-1])).values[-1, 0] == 9
