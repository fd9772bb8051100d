"""Large inputs, several cores and start-up, each in a fresh process and in wall time."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

ESTIMATE = """
import json, resource, sys, time
import numpy as np, divbench
from divbench.toolkit import prepare

name, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
p, q = np.random.default_rng(0).normal(size=(2, rows, columns))
q += 0.5
divbench.estimate(p[:3000], q[:3000], name)
start = time.perf_counter()
value = divbench.estimate(p, q, name).value
seconds = time.perf_counter() - start
unit = 1 if sys.platform == "darwin" else 1024
peak = unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
start = time.perf_counter()
prepare(p, q, rng=np.random.default_rng(0))
preparing = time.perf_counter() - start
print(json.dumps({"value": value, "seconds": seconds, "bytes": peak, "preparing": preparing}))
"""

COMMAND = """
import atexit, resource, sys
from divbench.cli.main import main

unit = 1 if sys.platform == "darwin" else 1024
peak = lambda: unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def estimate(name, rows, columns, threads):
    return json.loads(
        python("-c", ESTIMATE, name, rows, columns, DIVBENCH_THREADS=str(threads)).stdout
    )


def on_one_core_and_two(name, rows, columns):
    """The quickest of three runs on each, taken in turn. All must give one value."""
    runs = [estimate(name, rows, columns, threads) for threads in (1, 2) * 3]
    assert len({each["value"] for each in runs}) == 1
    return [min(runs[k::2], key=lambda each: each["seconds"]) for k in (0, 1)]


def wall_seconds(*arguments, **environment):
    start = time.perf_counter()
    done = python(*arguments, **environment)
    return time.perf_counter() - start, done


# The truths for N(0, I) against N(0.5, I) in two dimensions.
@pytest.mark.parametrize(("name", "truth"), [("kl-knn-k3", 0.25), ("dp-mst", 0.1119)])
def test_a_million_rows_a_side(figure, name, truth):
    alone, run = on_one_core_and_two(name, 1_000_000, 2)
    assert run["value"] == pytest.approx(truth, abs=0.01)
    figure(f"{name}, a million rows a side, 2 columns", run["seconds"], "s", at_most=20)
    figure("  gain on two cores", alone["seconds"] / run["seconds"], "x", at_least=1.6)
    figure("  peak memory", run["bytes"] / 1e9, "GB", at_most=2)
    figure("  share spent preparing", 100 * run["preparing"] / run["seconds"], "%", at_most=25)


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [("kl-parzen-rot2s", 50_000, 2), ("kl-knn-k3", 30_000, 20), ("dp-mst", 15_000, 20)],
)
def test_two_cores(figure, name, rows, columns):
    one, two = on_one_core_and_two(name, rows, columns)
    speedup = one["seconds"] / two["seconds"]
    figure(f"{name}, {rows} x {columns}, gain on two cores", speedup, "x", at_least=1.7)
    if "parzen" in name:
        figure("  peak memory", two["bytes"] / 1e6, "MB", at_most=500)


def test_js_auto_on_many_rows(figure):
    one, two = on_one_core_and_two("js-auto", 100_000, 20)
    figure("js-auto, 100000 x 20, peak memory", one["bytes"] / 1e9, "GB", at_most=1.5)
    figure("  time on two cores", two["seconds"], "s", at_most=5)
    figure("  gain on two cores", one["seconds"] / two["seconds"], "x", at_least=1.6)
    large = estimate("js-auto", 1_000_000, 20, threads=2)
    assert large["value"] == pytest.approx(two["value"], abs=0.005)
    figure("  time at ten times the rows", large["seconds"] / two["seconds"], "x", at_most=10)
    figure("  memory at ten times the rows", large["bytes"] / two["bytes"], "x", at_most=10)


def mixed_table(rows, rng, shift):
    """30 related columns of five kinds, of which `shift` moves three."""
    z = rng.normal(size=(30, rows))
    z[1:] += 0.5 * z[0]
    z[[2, 13, 21]] += shift
    table = {f"number{j}": z[j] for j in range(8)}
    table |= {f"amount{j}": np.exp(3 + z[j]).round(2) for j in range(8, 12)}
    table |= {f"count{j}": rng.poisson(np.exp(1 + z[j] / 2)) for j in range(12, 17)}
    table |= {f"gappy{j}": np.where(rng.random(rows) < 0.1, np.nan, z[j]) for j in range(17, 20)}
    for j, levels in enumerate((3, 4, 5, 8, 12, 20, 50, 200), start=20):
        names = np.array([f"level {k}" for k in range(levels)], dtype=object)
        table[f"kind{j}"] = names[np.digitize(z[j], np.linspace(-2, 2, levels - 1))]
    return pd.DataFrame(table | {f"flag{j}": z[j] > 0.5 for j in (28, 29)})


def test_diff_of_a_million_rows_a_side(figure, tmp_path):
    files, rng, runs = (
        (tmp_path / "p.parquet", tmp_path / "q.parquet"),
        np.random.default_rng(0),
        [],
    )
    for rows in (2000, 100_000, 1_000_000):  # the first compiles
        for path, shift in zip(files, (0, 0.3), strict=True):
            mixed_table(rows, rng, shift).to_parquet(path)
        command = "-c", COMMAND, "diff", *files, "--format", "json"
        seconds, done = wall_seconds(*command, DIVBENCH_THREADS="2")
        runs.append((seconds, int(done.stderr.split()[-1])))
    most_changed = {each["column"] for each in json.loads(done.stdout)["columns"][:3]}
    assert most_changed == {"number2", "count13", "kind21"}
    (short, small), (long, large) = runs[1:]
    figure("diff, a million rows a side, 30 mixed columns", long, "s", at_most=90)
    figure("  peak memory", large / 1e9, "GB", at_most=4)
    figure("  time, against a tenth of the rows", long / short, "x", at_most=10)
    figure("  memory, against a tenth of the rows", large / small, "x", at_most=10)


def test_start_up(figure, tmp_path):
    files = tmp_path / "p.csv", tmp_path / "q.csv"
    for path, sample in zip(files, np.random.default_rng(0).normal(size=(2, 200, 2)), strict=True):
        np.savetxt(path, sample, delimiter=",", header="x,y", comments="")
    small = "-m", "divbench", "estimate", *files, "-e", "kl-knn-k3"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    cold_seconds, cold = wall_seconds(*small, **cache)
    warm = [wall_seconds(*small, **cache) for _ in range(3)]
    assert "Compiling" in cold.stderr
    assert "Compiling" not in warm[0][1].stderr
    helps = [wall_seconds("-m", "divbench", "--help")[0] for _ in range(3)]
    figure("divbench --help", min(helps), "s", at_most=0.3)
    figure("a small estimate, first run", cold_seconds, "s", at_most=15)
    figure("a small estimate, once compiled", min(each for each, _ in warm), "s", at_most=2)


def test_start_up_of_diff(figure, tmp_path):
    files = tmp_path / "p.csv", tmp_path / "q.csv"
    for path, sample in zip(files, np.random.default_rng(0).normal(size=(2, 200, 2)), strict=True):
        np.savetxt(path, sample, delimiter=",", header="x,y", comments="")
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode")}
    commands = ["-m", "divbench", "diff", *files], ["-c", "import numpy, pandas, pyarrow"]
    turns = [[wall_seconds(*each, **bytecode)[0] for each in commands] for _ in range(8)]
    diff, imports = np.min(turns, axis=0)
    figure("diff of two small files", diff, "s", at_most=2)
    figure("  against importing NumPy, pandas and pyarrow", diff / imports, "x", at_most=2.5)
