"""One table, saved in many ways, gives the same numbers or a message with the remedy."""

import gzip
import io
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from divbench import InputError
from divbench.data.frames import limits
from divbench.io import readers
from files import load_file

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "weight": _rng.normal(70, 9, 30).round(2),
        "income": _rng.normal(3000, 500, 30).round(1),
        "change": _rng.normal(size=30).round(3),
        "group": np.tile(["café", "tea"], 15),
    }
)
NUMBERS = FRAME.iloc[:, :3].to_numpy()
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def csv(frame=FRAME, **how):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | how)


def load(content, name="t.csv", label="group", **given):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_file(name, label=label, **given)


def assert_clean(data):
    assert np.array_equal(data.as_numbers(), NUMBERS)
    assert list(data.as_numbers().columns.str.lower()) == ["weight", "income", "change"]
    assert list(data.classes) == list(FRAME["group"])


def with_line(number, text):
    lines = CSV.splitlines()
    lines.insert(number - 1, text)
    return "\n".join(lines) + "\n"


SAME = {
    "plain": CSV,
    "semicolons": csv(sep=";"),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "aligned with spaces": CSV.replace(",", "   "),
    "byte-order mark": "\ufeff" + csv(quoting=1),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "quoted": csv(quoting=1),
    "padded": CSV.replace(",", " , "),
    "quoted and padded": csv(quoting=1).replace(",", " , "),
    "blank rows": "\n" + with_line(5, "\n  \n,,,") + "\n\n",
    "short rows of separators": CSV + ",\n,,,,,,\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator on data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator on header": HEADER + ",\n" + BODY,
    "exponents": csv(float_format="%.6E"),
    "typographic minus": CSV.replace("-", "\u2212"),
    "index": csv(index=True),
    "index saved twice": csv(FRAME.rename_axis("Unnamed: 0").reset_index(), index=True),
    "index with repeats": csv(FRAME.set_axis([3, 9, 4] * 10), index=True),
    "capitals": HEADER.upper() + "\n" + BODY,
    "label spellings": CSV.replace("café", " CAFE\u0301", 1),
    "decimal commas": csv(sep=";", decimal=","),
    "sep line": "sep=;\n" + csv(sep=";"),
    "title": "Study of 2024\n\n" + CSV,
    "padded title": "Study,,,\nExported:,5\n" + CSV,
    "comments": "# one, two, three, four, five\n# " + CSV,
    "group names above": "body,,money,\n" + CSV,
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_result(name):
    assert_clean(load(SAME[name]))


THOUSANDS = FRAME.assign(income=FRAME["income"].map("{:,}".format))
GERMAN = csv(THOUSANDS, sep=";").translate(str.maketrans(",.", ".,"))
TOTALS = ",".join(map(str, NUMBERS.sum(axis=0).round(2)))
MENDED = {
    "cp1252": (CSV.encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}),
    "utf-16": (CSV.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
    "units": (with_line(2, "kg,EUR,%,"), "'kg'.*--skip-lines 2", {"skip_lines": "2"}),
    "dashes for units": (with_line(2, "-,-,-,"), "dashes.*--skip-lines 2", {"skip_lines": "2"}),
    "two headers": (with_line(9, HEADER), "second header.*lines 9", {"skip_lines": "9"}),
    "footnote": (CSV + "Source: us\n", "line 32.*--skip-lines 32", {"skip_lines": "32-99"}),
    "totals": (CSV + TOTALS + ",\n", "totals.*--skip-lines 32", {"skip_lines": "32"}),
    "means": (CSV + "70,3000,0,Average\n", "--skip-lines 32", {"skip_lines": "32"}),
    "quoted commas": (csv(decimal=","), "--decimal ','", {"decimal": ","}),
    "thousands": (csv(THOUSANDS), "--decimal '.'", {"decimal": "."}),
    "thousands points": (GERMAN, "--decimal ','", {"decimal": ","}),
}


@pytest.mark.parametrize("name", MENDED)
def test_the_message_names_the_option_that_mends_it(name):
    content, message, remedy = MENDED[name]
    with pytest.raises(InputError, match=message):
        load(content)
    assert_clean(load(content, **remedy))


@pytest.mark.parametrize("header", ["a\n", ""])
def test_one_column_with_decimal_commas(header):
    content = header + "1,5\n2,25\n3,5\n"
    if header:
        with pytest.raises(InputError, match="--decimal ','"):
            load(content, label=None)
    data = load(content, label=None, decimal=",", delimiter=None if header else ";")
    assert data.as_numbers().to_numpy().ravel().tolist() == [1.5, 2.25, 3.5]


def test_a_comma_before_three_digits_is_never_guessed():
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        load("a;b\n1,234;1\n2,500;0\n1,234;0\n", label=None)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "CSV", "txt"])
def test_compressed_and_renamed_text(suffix):
    FRAME.to_csv(f"t.{suffix}", index=False)
    assert_clean(load(None, f"t.{suffix}"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    assert_clean(load(None, "-"))


def test_parquet_with_an_index_and_categories():
    FRAME.astype({"group": "category"}).set_axis(_rng.permutation(30) * 2).to_parquet("t.parquet")
    assert_clean(load(None, "t.parquet"))


def test_arrays_but_no_pickles():
    np.save("t.npy", NUMBERS)
    assert np.array_equal(load(None, "t.npy", label=None).as_numbers(), NUMBERS)
    np.save("t.npy", FRAME.to_numpy())
    with pytest.raises(InputError, match="pickle"):
        load(None, "t.npy")


def test_a_workbook_with_notes_a_title_and_an_offset():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Weights, by drink"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Study"
        (FRAME[:20]).to_excel(book, sheet_name="Old", index=False)
    data = load(None, "t.xlsx")
    assert_clean(data)
    assert "read sheet 'Data'; --sheet can choose 'Notes', 'Old'" in data.matched.notes[0]
    assert len(load(None, "t.xlsx", sheet="old").as_numbers()) == 20
    book = openpyxl.load_workbook("t.xlsx")
    book["Data"]["C7"] = "#DIV/0!"
    book.save("t.xlsx")
    with pytest.raises(InputError, match=r"t\.xlsx, row 7, column 'weight': '#DIV/0!'"):
        load(None, "t.xlsx")


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (BODY, 30),
        ("0,1\n1,1\n1,0\n0,0\n", 4),
        ("0\n1.5\n0\n2.5\n3.5\n", 5),
        (",2.5\n1.5,3.5\n2.5,1.5\n", 3),
        ("a,x\nb,y\na,y\nb,x\n", 4),
        (csv(pd.DataFrame(NUMBERS)), 30),
        (csv(pd.DataFrame(NUMBERS), index=True), 30),
        (csv(pd.DataFrame(NUMBERS[:, 0]), index=True), 30),
        ("2021,2022,2023,group\n" + BODY, 30),
        (csv(pd.DataFrame(NUMBERS, columns=[400, 410, 420])), 30),
    ],
)
def test_the_first_row_is_kept_unless_it_is_a_header(content, rows):
    assert len(load(content, label=None).as_numbers()) == rows


def test_aligned_numbers_before_a_tab_and_a_quoted_name():
    lines = [f'{a:<8}{b:<9}{c}\t"model {i % 3} wagon"' for i, (a, b, c) in enumerate(NUMBERS)]
    sample = load("\n".join(lines), "t.data", label=None).sample
    assert np.array_equal(sample.values[:, :3], NUMBERS)
    assert sample.columns[3].levels[0] == "model 0 wagon"


def test_the_header_can_be_declared():
    assert list(load("7,3\n1,2\n3,1\n", label=None, header=True).as_numbers().columns) == ["7", "3"]
    assert len(load(csv(pd.DataFrame(NUMBERS)), label=None, header=False).as_numbers()) == 31


@pytest.mark.parametrize("cell", ["12 kg", "#DIV/0!", "inf", "-Infinity", "1e999", "2024-03-01"])
@pytest.mark.parametrize("before", ["", '\n70,3000,0,"two\nlines"\n'])
def test_a_bad_cell_is_located(cell, before):
    line = 12 + before.count("\n")
    with pytest.raises(InputError, match=rf"t\.csv, line {line}, column 'income': '{cell}'"):
        load(with_line(12, f"{before}70,{cell},0,tea"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", HEADER, "no rows"),
        ("t.csv", with_line(4, "1,2,tea"), "line 4.* 3 cells"),
        ("t.csv", with_line(4, "1,2,3,5,tea"), "line 4.* 5 cells"),
        ("t.csv", with_line(4, '1,2,3,"tea'), "line 4: a quote is not closed"),
        ("t.csv", CSV.encode("utf-16-le").replace(b"\xe9", b"e"), "--encoding"),
        ("t.csv.gz", CSV, "cannot read t.csv.gz"),
        ("t.xlsx", CSV, "cannot read t.xlsx"),
        ("t.parquet", CSV, "cannot read t.parquet"),
        ("t.xls", CSV, "this format is not read"),
        ("t.arff", "@relation r\n@attribute a numeric\n@data\n1\n", "this format is not read"),
        ("absent.csv", None, "no such file"),
        ("wine_qualty", None, "nearest: wine_quality"),
        (".", None, "folder"),
    ],
)
def test_unusable_files(name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (limits, "MOST_ROWS"),
        (limits, "MOST_COLUMNS"),
        (limits, "MOST_CELLS"),
        (readers, "MOST_BYTES"),
    ],
)
def test_limits(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="over the limit"):
        load(CSV)


@pytest.mark.parametrize(
    ("line", "module", "limit"),
    [
        (b"1.5,2.5\n", limits, "MOST_ROWS"),
        (b"1.5," * 999 + b"2\n", readers, "MOST_BYTES"),
        (b"0000", readers, "MOST_BYTES_IN_A_LINE"),
    ],
    ids=["many lines", "long lines", "one line"],
)
def test_an_archive_past_a_limit_is_refused_without_being_kept(monkeypatch, line, module, limit):
    content = gzip.compress(line * (2**20 // len(line))) * 64
    monkeypatch.setattr(module, limit, 2**20 if module is limits else 2**25)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit"):
            load(content, "t.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_an_array_past_the_limit_is_refused_by_its_header():
    with open("t.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**4)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="over the limit of 500,000,000 cells"):
        load(None, "t.npy")


def test_a_row_longer_than_the_header_is_never_cut():
    with pytest.raises(InputError, match=r"line 2.* 5 cells"):
        load(HEADER + "\n" + BODY.replace("\n", ",7\n"))


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(seed):
    rng = np.random.default_rng(seed)
    pieces = [*'",;\t\n\r .-#e0', "", "NA", "\0", "\ufeff"]
    outcomes = set()
    for _ in range(100):
        text = list(CSV[: rng.choice([40, 100, 400])].rpartition("\n")[0])
        for place in rng.integers(len(text), size=rng.integers(4)):
            text[place] = pieces[rng.integers(len(pieces))]
        try:
            outcomes.add(
                bool(np.isfinite(load("".join(text), label=None).as_numbers()).all(axis=None))
            )
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_bare_column_of_decimal_commas_is_never_silently_two_columns():
    with pytest.raises(InputError, match="--decimal ','"):
        load("0,125\n-0,5\n1,07\n", label=None)
    assert load(None, label=None, decimal=",").as_numbers().to_numpy().tolist() == [
        [0.125],
        [-0.5],
        [1.07],
    ]
    pairs = load("3,12\n4,7\n9,30\n", label=None)
    assert pairs.as_numbers().shape == (3, 2)
    assert any("--decimal ','" in note for note in pairs.matched.notes)


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_row_names_as_r_writes_them(separator):
    named = FRAME.set_axis([str(row + 1) for row in range(len(FRAME))])
    assert_clean(load(csv(named, index=True, index_label=False, sep=separator, quoting=2)))
