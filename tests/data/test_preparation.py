import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from divbench import InputError
from divbench.data import prepare, prepare_labelled
from divbench.data.ordering import in_content_order
from divbench.data.ties import Ties


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("shape", [(3, 1), (20, 2), (2000, 5), (10, 50)])
@pytest.mark.parametrize("decimals", [17, 6])
def test_clean_continuous_data_is_untouched(shape, decimals):
    p, q = rng().normal(size=(2, *shape)).round(decimals)
    prepared = prepare(p, q, ties="refuse", rng=rng())
    assert np.array_equal(prepared.p, p)
    assert np.array_equal(prepared.q, q)
    assert prepared.warnings == ()


def test_arrays_do_not_import_a_table_library():
    code = (
        "import sys, numpy as np; import divbench.api.estimate;"
        "from divbench.data import prepare, prepare_labelled; g = np.random.default_rng(0);"
        "prepare([1, 2, 2], [2, 3], rng=g); prepare_labelled([1, 2, 2], [0, 1, 1], rng=g);"
        "sys.exit(bool({'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_dithering_stays_in_the_cell_and_leaves_the_input_alone():
    p, q = rng().poisson(3, size=(2, 500, 2)).astype(float)
    given = p.copy()
    prepared = prepare(p, q, rng=rng())
    assert np.array_equal(p, given)
    assert np.array_equal(prepared.p.round(), p)
    assert np.std(prepared.p - p) == pytest.approx(12**-0.5, rel=0.1)


def correlated_bits(generator):
    return 2 * generator.normal(size=(1000, 1)) + generator.normal(size=(1000, 20)) > 0


@pytest.mark.parametrize(
    "draw",
    [
        correlated_bits,
        lambda g: np.maximum(g.normal(size=1000), 0),
        lambda g: np.maximum(g.normal(size=(1000, 4)), 0),
        lambda g: np.log1p(g.geometric(0.01, size=1000)),
        lambda g: g.normal(size=1000).round(2),
        lambda g: g.choice([1, 2, 5, 100], size=1000),
        lambda g: np.eye(6)[g.integers(6, size=1000)],
    ],
    ids=["bits", "zeros", "rows of zeros", "log counts", "one column", "uneven", "one-hot"],
)
def test_natural_repeats_are_kept(draw):
    generator = rng()
    prepared = prepare(draw(generator), draw(generator), rng=generator)
    pooled = np.vstack([prepared.p, prepared.q])
    assert len(pooled) > 0.98 * 2000
    assert len(np.unique(pooled, axis=0)) == len(pooled)


@pytest.mark.parametrize("columns", [1, 8])
def test_copies_are_collapsed(columns):
    p, q = rng().normal(size=(2, 300, columns))
    if columns > 1:
        p, q = p.round(1), q.round(1)
    prepared = prepare(np.vstack([p, p[:100]]), q, rng=rng())
    assert (len(prepared.p), len(prepared.q)) == (300, 300)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_columns_changes_nothing(seed):
    g = rng(seed)
    X = np.c_[g.integers(2, size=200), g.poisson(2, size=200), g.normal(size=200).round(1)]
    y, rows, columns = g.integers(3, size=200), g.permutation(200), [2, 0, 1]
    first = prepare_labelled(X, y, standardize=False, rng=rng())
    second = prepare_labelled(X[rows][:, columns], y[rows], standardize=False, rng=rng())
    expected = np.c_[first.X[:, columns], first.y]
    assert np.array_equal(np.unique(np.c_[second.X, second.y], axis=0), np.unique(expected, axis=0))


def test_broken_ties_say_nothing_about_the_labels():
    X, y = np.tile([0.0, 1.0], 1000), np.repeat([0, 1], 1000)
    labelled = prepare_labelled(X, y, rng=rng())
    changes = np.count_nonzero(np.diff(labelled.y[np.argsort(labelled.X[:, 0])]))
    assert changes == pytest.approx(1000, abs=80)


def test_labelled_positions_refer_to_the_input():
    g = rng()
    frame = pd.DataFrame(
        {"id": range(50), "a": g.normal(size=50), "one": 1, "b": g.normal(size=50)}
    )
    frame.loc[49, ["a", "b"]] = frame.loc[0, ["a", "b"]]
    target = pd.DataFrame({"B": [9.0, 8.0], "one": 1, "A": [1.0, 2.0]})
    y = np.repeat(["sick", "fit", "sick"], [25, 24, 1])
    labelled = prepare_labelled(frame, y, target, standardize=False, rng=g)
    assert labelled.columns == ("a", "b")
    assert len(labelled.rows) == 49
    assert np.array_equal(labelled.X, frame.iloc[labelled.rows, labelled.column_indices])
    assert np.array_equal(labelled.classes[labelled.y], y[labelled.rows])
    assert labelled.X_target.tolist() == [[1, 9], [2, 8]]
    whole = prepare_labelled(frame, y, keep_copies=True, rng=g)
    assert len(whole.X) == 50


def test_labels_that_nearly_match_are_pointed_out():
    labelled = prepare_labelled([1.5, 2.25, 3.1], ["yes", "Yes ", "no"], rng=rng())
    assert "'yes', 'Yes '" in labelled.warnings[0] or "'Yes ', 'yes'" in labelled.warnings[0]


def test_raw_keeps_ties_and_refuse_counts_them():
    p, q = rng().normal(size=(2, 50, 2))
    p[1:4] = p[0]
    assert np.array_equal(prepare(p, q, ties="raw", rng=rng()).p, p)
    with pytest.raises(InputError, match="3 repeated rows"):
        prepare(p, q, ties="refuse", rng=rng())


GOOD = [[1.0, 2.5], [2.0, 0.1], [4.5, 1.0]]


@pytest.mark.parametrize(
    ("q", "message"),
    [
        ([1.0, 2.0], "P has 2 columns but Q has 1 column"),
        ([[1, 2], [3, np.nan]], "Q has 1 non-finite value.*nan in row 1, column 'x1'"),
        ([[1, 2], [-np.inf, 0]], "-inf in row 1, column 'x0'"),
        (np.ma.masked_equal(GOOD, 2.0), "non-finite"),
        ([[1, 2], [1e200, 0]], "beyond the limit"),
        ([[1, 2]], "Q has 1 row"),
        ([], "rows and columns"),
        (np.ones((2, 2, 2)), "rows and columns"),
        ([[1, 2], [3]], "real numbers"),
        ([["a", "b"], ["c", "d"]], "real numbers"),
        (np.ones((3, 2)) * 1j, "real numbers"),
        (pd.DataFrame({"a": [1, None], "b": [2, 3]}), r"1 missing value \('x0' 1\)"),
        (pd.DataFrame({"a": [1, "12 kg"], "b": [2, 3]}), "Q, row 1.*'a': '12 kg'"),
        (pd.DataFrame({"a": [np.inf, np.inf], "b": [2, 3]}), "'inf' is not a finite"),
    ],
)
def test_unusable_samples_are_refused_with_the_cause(q, message):
    with pytest.raises(InputError, match=message):
        prepare(GOOD, q, missing="refuse", rng=rng())


@pytest.mark.parametrize("y", [[0, 1], [0, 1, np.nan], ["a", None, "b"]])
def test_unusable_labels_are_refused(y):
    with pytest.raises(InputError, match="label"):
        prepare_labelled(GOOD, y, rng=rng())


def test_constant_samples_and_unknown_policies_are_refused():
    with pytest.raises(InputError, match="every column is constant"):
        prepare([1, 1], [1, 1], rng=rng())
    with pytest.raises(InputError, match="auto, raw, refuse"):
        prepare(GOOD, GOOD, ties="drop", rng=rng())


def test_frames_of_every_column_type():
    g = rng()
    frame = pd.DataFrame(
        {
            "nullable": pd.array(g.integers(9, size=60), dtype="Int64"),
            "half": g.normal(size=60).astype(np.float16),
            "sparse": pd.arrays.SparseArray(g.integers(2, size=60)),
            "flag": g.random(60) < 0.5,
            "band": pd.cut(g.random(60), [0, 0.5, 1]),
            "colour": np.tile(["red", "red", "blue", "green"], 15),
            "when": pd.date_range("2024-01-01", periods=60, tz="UTC"),
            "who": [f"person {chr(65 + i)}{i}" for i in range(60)],
        }
    )
    prepared = prepare(frame[:30], frame[30:], rng=g)
    assert prepared.columns == (*frame.columns[:5], *prepared.columns[5:])
    assert set(prepared.columns[5:]) == {"colour=blue", "colour=green"}
    assert prepared.warnings[0] == "left out 'when' (dates), 'who' (ids or free text)"


def test_content_order_ignores_the_given_order_and_units():
    g = rng()
    bits = [g.permutation(200) % 2 for _ in range(2)]
    rows = np.column_stack([*g.normal(size=(3, 200)), *bits, np.ones(200)])
    expected = in_content_order(rows)
    assert np.array_equal(in_content_order(rows[:, ::-1]), expected)
    assert np.allclose(in_content_order(rows * 1000 + 5), expected * 1000 + 5)
    assert np.array_equal(np.sort(expected, axis=1), np.sort(rows, axis=1))


def test_a_rounded_sample_pasted_several_times_is_thinned():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 100, 2)).round(1)
    prepared = prepare(np.tile(p, (5, 1)), np.repeat(q, 3, axis=0), rng=rng)
    assert (len(prepared.p), len(prepared.q)) == pytest.approx((100, 100), abs=10)


def test_a_point_mass_in_one_sample_stays():
    rng = np.random.default_rng(0)
    p, q = rng.normal(size=(2, 1000, 2))
    p[:80] = p[0]
    assert len(prepare(p, q, rng=rng).p) == 1000


def test_one_table_twice_is_named():
    rng = np.random.default_rng(0)
    p = rng.normal(size=(50, 2))
    assert any("the same rows" in each for each in prepare(p, p[::-1], rng=rng).warnings)


def test_equal_rows_are_dealt_their_noise_in_an_order_that_no_processor_changes():
    rows = np.random.default_rng(0).integers(3, size=(500, 2)).astype(float)
    ties = Ties.of(rows, np.zeros(500, dtype=np.intp))
    assert ties.order.tolist() == sorted(range(500), key=lambda row: (ties.row_ids[row], row))
