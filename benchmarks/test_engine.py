"""The engine's own cost. These take wall-clock time, so they need an idle machine."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.engine.plan import Request, make_plan
from divbench.store.database import Database
from divbench.store.recorder import Recorder
from divbench.store.records import Outcome, Run, Status

PLUGIN = """
import divbench

@divbench.hookimpl
def divbench_estimators():
    for n in range(100):
        yield divbench.Estimator(f"kl-trivial{n}", "kl", lambda p, q: p[0, 0], revision=1)
    yield divbench.Estimator("kl-busy", "kl", lambda p, q: sum(range(5_000_000)), revision=1)
"""


@pytest.fixture(autouse=True)
def _plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DIVBENCH_DB", raising=False)
    Path("plugin.py").write_text(PLUGIN)


def command(*arguments):
    """The seconds and the peak gigabytes of a whole command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "divbench", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def compare(names, repeats, *more):
    toy = ["--dataset", "toy1", "--sizes", "10", "--plugin", "plugin.py"]
    return command("compare", names, *toy, "--repeats", str(repeats), *more)


@pytest.mark.parametrize(("names", "entrants"), [("kl-trivial*", 100), ("kl-trivial0", 1)])
def test_trivial_cells(figure, names, entrants):
    cells = 50_000 if entrants > 1 else 20_000
    seconds, _ = compare(names, cells // entrants)
    assert len(divbench.export()) == cells
    figure(f"trivial cells, {entrants} on each sample", cells / seconds, "/s", at_least=2000)


def test_two_workers(figure):
    one, two = (compare("kl-busy", 300, "--jobs", jobs, "--db", jobs)[0] for jobs in "12")
    assert divbench.export(db="1")["value"].equals(divbench.export(db="2")["value"])
    figure("compare, two workers against one", one / two, "x", at_least=1.7)


def test_a_million_stored_values(figure):
    catalog = load_catalog(["plugin.py"])
    asked = Request(catalog.task("convergence"), ["kl-trivial*"], ["toy1"], [10], 1, 0, {}, False)
    series = make_plan(asked, catalog).series
    recorder = Recorder(Database(write=True), series, Run("", "", ""))
    for each in series:
        values = ({"estimate": repeat / 7e3, "truth": 1.7} for repeat in range(10_000))
        recorder.add(
            [
                Outcome("toy1", each.entrant, 10, repeat, "", Status.ok, "", 1e-4, metrics)
                for repeat, metrics in enumerate(values)
            ]
        )
    seconds, gigabytes = compare("kl-trivial*", 10_000)
    figure("resume and rank a million cells", seconds, "s", at_most=10)
    figure("the same, memory", gigabytes, "GB", at_most=1)


def test_the_first_comparison_and_the_second(figure, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "compiled")
    figure("a bare compare, compilation included", command("compare")[0], "s", at_most=60)
    figure("the same again", command("compare")[0], "s", at_most=3)
