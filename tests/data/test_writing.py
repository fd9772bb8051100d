import csv
import gzip
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from divbench import InputError
from divbench.io.writers import write_extended
from files import load_file

HEADER = '\ufeffcode;"size" ;note;y\r\n'
LINES = ['007;1,50;"two\nlines";a\r\n', "008; 2,5;=1+1;b\r\n", "009;3,25;é;a\r\n", "010;NA;;b"]


@pytest.fixture
def data():
    Path("t.csv").write_bytes((HEADER + "\r\n" + "".join(LINES)).encode())
    return load_file("t.csv", label="y")


def test_text_is_written_back_byte_for_byte(data):
    data.write({Path("a.csv"): [2, 0], Path("b.csv.gz"): [1, 3]})
    assert Path("a.csv").read_bytes().decode() == HEADER + LINES[0] + LINES[2]
    rest = gzip.decompress(Path("b.csv.gz").read_bytes()).decode()
    assert rest == HEADER + LINES[1] + LINES[3] + "\r\n"


def test_the_encoding_is_kept():
    Path("t.csv").write_text("x,y\n1.5,é\n2.5,b\n", encoding="utf-16")
    load_file("t.csv", label="y", encoding="utf-16").write({Path("a.csv"): [0]})
    assert Path("a.csv").read_text(encoding="utf-16") == "x,y\n1.5,é\n"


def test_other_formats_keep_numbers_codes_and_text(data):
    data.write({Path("a.xlsx"): [1], Path("b.parquet"): [1], Path("c.tsv"): [2]})
    cells = openpyxl.load_workbook("a.xlsx").active[2]
    assert [cell.value for cell in cells] == ["008", 2.5, "=1+1", "b"]
    assert cells[2].data_type == "s"
    assert pd.read_parquet("b.parquet").to_numpy().tolist() == [["008", 2.5, "=1+1", "b"]]
    assert Path("c.tsv").read_text(encoding="utf-8").splitlines()[1] == "009\t3,25\té\ta"


@pytest.mark.parametrize(
    ("suffix", "save", "read"),
    [
        (
            "xlsx",
            pd.DataFrame.to_excel,
            lambda path: pd.read_excel(path, index_col=0, engine="openpyxl"),
        ),
        ("parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    ],
)
def test_typed_formats_round_trip(suffix, save, read):
    days = pd.date_range("2024-01-01", periods=4)
    save(pd.DataFrame({"x": [1.5, 2.5, None, 4.5], "day": days, "y": [*"abab"]}), f"t.{suffix}")
    load_file(f"t.{suffix}", label="y").write({Path(f"a.{suffix}"): [1, 2]})
    expected = read(f"t.{suffix}").iloc[1:3].reset_index(drop=True)
    pd.testing.assert_frame_equal(read(f"a.{suffix}").reset_index(drop=True), expected)


def test_an_array_keeps_its_type():
    array = np.array([[1, 0], [5, 1], [3, 0]], dtype=np.int16)
    np.save("t.npy", array)
    load_file("t.npy", label="x1").write({Path("a.npy"): [0, 2]})
    np.testing.assert_array_equal(np.load("a.npy"), array[[0, 2]], strict=True)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("t.csv", "is the input"),
        ("sub/../a.csv", "two outputs"),
        ("absent/b.csv", "cannot write"),
        ("b.npy", "cannot hold"),
        ("sub", "not a regular file"),
    ],
)
def test_a_refusal_loses_nothing(data, second, message):
    Path("sub").mkdir()
    Path("a.csv").write_text("earlier")
    with pytest.raises(InputError, match=message):
        data.write({Path("a.csv"): [0], Path(second): [1]})
    assert Path("a.csv").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "sub", "t.csv"]


EXACT = {
    "amount": [0.1 + 0.2, -2.5, 1e-300, 3.25],
    "account": [1234567890123456789 + k for k in range(4)],
    "zip": ["01234", "90210", "01234", "90210"],
    "release": ["1.10", "1.1", "1.20", "1.1"],
    "code": ["+00700", "+00713", "+00726", "+00739"],
    "note": ["=1+1", "two\r\nlines", "one\rmore", "#REF!"],
    "y": ["+", "-", "+", "-"],
}


def cells_of(path):
    """Each column's cells as text, by a reader that guesses nothing."""
    if path.suffix == ".parquet":
        return {k: list(map(str, v)) for k, v in pq.read_table(path).to_pydict().items()}
    if path.suffix == ".xlsx":
        cells = list(openpyxl.load_workbook(path).active.rows)
        assert {cell.data_type for row in cells for cell in row} == {"s", "n"}
        rows = [[str(cell.value) for cell in row] for row in cells]
    else:
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return {column[0]: list(column[1:]) for column in zip(*rows, strict=True)}


def exact_as(suffix):
    path = Path(f"exact.{suffix}")
    if suffix == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([EXACT, *zip(*EXACT.values(), strict=True)])
    elif suffix == "parquet":
        pq.write_table(pa.table(EXACT), path)
    else:
        exact_as("parquet").write({path: range(4)})
    return load_file(path, columns=["amount"])


@pytest.mark.parametrize(
    ("source", "target"),
    list(itertools.product(["csv", "parquet", "xlsx"], ["tsv", "parquet", "xlsx"])),
)
def test_every_value_survives_any_pair_of_formats(source, target):
    data, some, extended = exact_as(source), Path(f"a.{target}"), Path(f"b.{target}")
    expected = {name: list(map(str, values)) for name, values in EXACT.items()}
    expected["note"][0] = "'=1+1" if target == "tsv" else "=1+1"
    data.write({some: np.arange(4)})
    assert cells_of(some) == expected
    write_extended([data.sheets[0]] * 2, [{"y": np.full(4, 0.5)}] * 2, extended)
    assert cells_of(extended) == {name: 2 * each for name, each in expected.items()} | {
        "y_": ["0.5"] * 8
    }


def test_a_worksheet_keeps_the_type_of_each_cell():
    book, values = openpyxl.Workbook(), [9, "other", 2.5, None, "007"]
    for row in [("x", "grade"), *zip([0.5, 1.5, 2.5, 3.5, 4.5], values, strict=True)]:
        book.active.append(row)
    book.save("t.xlsx")
    data = load_file("t.xlsx", columns=["x"])
    for suffix in "xlsx", "parquet", "csv":
        data.write({Path(f"a.{suffix}"): np.arange(5)})
    assert [cell.value for cell in openpyxl.load_workbook("a.xlsx").active["B"]][1:] == values
    assert cells_of(Path("a.parquet"))["grade"] == list(map(str, values))
    assert cells_of(Path("a.csv"))["grade"] == ["9", "other", "2.5", "", "007"]


def test_an_array_never_rounds_an_id():
    pq.write_table(pa.table(EXACT).select(["amount", "account"]), "t.parquet")
    with pytest.raises(InputError, match="1234567890123456789"):
        load_file("t.parquet").write({Path("a.npy"): [0, 1]})


def test_a_closed_pipe_loses_no_file_and_changes_no_status():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    pd.DataFrame(rows, columns=["a", "b"]).assign(y=["p", "q"] * 30).to_csv("t.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    line = "diff t.csv --by y --rows rows.csv --fail-above 0.5"
    command = [sys.executable, "-c", "from divbench.cli.main import main; main()", *line.split()]
    assert subprocess.run(command, stdout=writer, stderr=writer, check=False).returncode == 0
    os.close(writer)
    assert len(pd.read_csv("rows.csv")) == 60
