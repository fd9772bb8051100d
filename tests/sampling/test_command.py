import json
from pathlib import Path

import numpy as np
import pytest

HEADER = "id;size;note;kind"
SIZES = np.random.default_rng(0).normal(size=48)
LINES = [
    f'{i:03d};{"" if i == 5 else f"{size:.3f}"};"a; {i % 3}";{"cat" if i % 3 else "dog"}'
    for i, size in enumerate(SIZES)
]
OUTPUTS = ("--train", "train.csv", "--test", "test.csv")


@pytest.fixture(autouse=True)
def table():
    Path("pets.csv").write_text("\n".join([HEADER, *LINES, ""]))


@pytest.mark.parametrize("label", [("--label", "kind"), ()])
def test_rows_come_back_unchanged_and_in_order(cli, label):
    done = cli("split", "pets.csv", *label, *OUTPUTS, "--format", "json")
    assert done.status == 0, done.err
    train, test = (Path(name).read_text().splitlines() for name in ("train.csv", "test.csv"))
    assert train[0] == test[0] == HEADER
    assert train[1:] == [line for line in LINES if line not in test]
    assert test[1:] == [line for line in LINES if line not in train]
    result = json.loads(done.out)
    assert (result["train"], result["test"]) == (42, 6) == (len(train) - 1, len(test) - 1)
    assert result["method"] == ("difficulty" if label else "kernel")
    assert ("not an untouched final test set" in done.err) == bool(label)
    if label:
        assert sum(line.endswith("dog") for line in test) == result["classes"][1]["test"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--label", "id", "--categorical", "id", *OUTPUTS), "only one row"),
        (("--test-size", "0", *OUTPUTS), "leaves a part empty"),
        (("--test-size", "0.99", *OUTPUTS), "training part empty"),
        (("--train", "train.csv", "--test", "./pets.csv"), "is the input"),
        (("--train", "train.csv", "--test", "train.csv"), "two outputs"),
        (("--train", "train.csv", "--test", "nowhere/test.csv"), "cannot write"),
    ],
)
def test_bad_input_touches_no_file(cli, arguments, cause):
    Path("train.csv").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli("split", "pets.csv", *arguments)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_class_left_out_of_the_test_part_is_named(cli):
    Path("pets.csv").write_text("\n".join([HEADER, *LINES, "098;1;b;owl", "099;2;b;owl", ""]))
    done = cli("split", "pets.csv", "--label", "kind", *OUTPUTS, "--test-size", "0.06")
    assert "too rare to have a test row: 'owl'" in done.err
    assert "47 to train.csv, 3 to test.csv" in done.out
