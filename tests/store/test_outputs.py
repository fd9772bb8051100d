"""An output replaces nothing that matters, and a failed one leaves what was there."""

import os
import resource
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from divbench._support.outputs import write_outputs
from divbench._support.stdout import prints_to_stderr
from stores import store

WRITING = {
    "split": "split t.csv --method random --test b.csv --train",
    "export": "export -o",
    "report": "report -o",
}


@pytest.fixture
def files():
    """Makes a table and results, and gives the function that reads every file."""
    Path("t.csv").write_text("x,y\n" + "".join(f"{i}.5,{i * i % 17}.25\n" for i in range(400)))
    store({"a": range(50)})
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("command", WRITING.values(), ids=WRITING)
def test_every_command_has_the_same_guards(cli, files, command):
    Path("kept.csv").write_text("kept")
    Path("kept.csv").chmod(0o444)
    Path("link.csv").symlink_to(".divbench/registry.sqlite")
    before = files()
    for target, cause in {"kept.csv": "read-only", "link.csv": "is a database"}.items():
        result = cli(*command.split(), target)
        assert (result.status, cause in result.err) == (2, True)
    assert files() == before


@pytest.mark.parametrize("command", [WRITING["split"], WRITING["export"]])
def test_a_full_disk_leaves_the_earlier_file(cli, files, command):
    assert cli(*command.split(), "a.csv").status == 0
    before = files()
    with room_for(1000):
        result = cli(*command.split(), "a.csv")
    assert result.status == 2
    assert result.err.splitlines()[-1] == "error: cannot write a.csv: File too large"
    assert files() == before


@pytest.mark.parametrize("command", ["export", "leaderboard", "list tasks --format json"])
def test_a_full_standard_output_is_a_message(cli, files, monkeypatch, command):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        result = cli(*command.split())
    assert result.status == 2
    assert result.err == "error: cannot write to standard output: No space left on device\n"


def test_links_modes_and_pipes_are_kept():
    Path("private.txt").touch(0o600)
    Path("link.txt").symlink_to("private.txt")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_outputs({Path("link.txt"): "new", Path("pipe"): "piped"})
        assert reader.read() == "piped"
    assert Path("private.txt").read_text() == "new"
    assert Path("private.txt").stat().st_mode & 0o777 == 0o600


def test_parquet_with_string_views_is_split(cli):
    names = pa.array([f"name {i % 3}" for i in range(40)], pa.string_view())
    table = pa.table({"x": [i / 7 for i in range(40)], "name": names})
    try:
        pq.write_table(table, "t.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this Arrow has no views in Parquet")
    outputs = ["--train", "a.parquet", "--test", "b.parquet"]
    assert cli("split", "t.parquet", "--method", "random", *outputs).status == 0
    rows = [row for name in "ab" for row in pq.read_table(f"{name}.parquet").to_pylist()]
    assert sorted(rows, key=lambda row: row["x"]) == table.to_pylist()


def test_threads_that_load_plugins_leave_standard_output_as_it_was(capsys):
    entered, left = threading.Event(), threading.Event()

    def outlast():
        with prints_to_stderr():
            entered.set()
            left.wait()
            print("plugin")

    before, other = sys.stdout, threading.Thread(target=outlast)
    with prints_to_stderr():
        other.start()
        entered.wait()
    print("caller")
    left.set()
    other.join()
    assert sys.stdout is before
    assert capsys.readouterr() == ("caller\n", "plugin\n")
