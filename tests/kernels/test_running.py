"""Threads, and compiling in a fresh process."""

import errno
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from divbench import InputError, kernels
from divbench._support.parallel import thread_count
from divbench.kernels import threads
from divbench.kernels.compiling import jit
from divbench.kernels.gaussian import cross_sums
from divbench.kernels.moments import LeaveOneOut
from divbench.kernels.sheather_jones import solve_widths

SMALL_KERNEL = """
from divbench.kernels.compiling import compiling_in_turn
from divbench.kernels.packets import aligned

with compiling_in_turn():
    print(len(aligned(3)))
"""


def start(script, **environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], env=os.environ | environment, **options)


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    monkeypatch.setattr(threads, "_SECONDS_PER_SHARE", 1e-5)
    p, q = np.random.default_rng(0).normal(size=(2, 1500, 3))
    wide = np.random.default_rng(1).normal(size=(1400, 128))

    def results(count):
        monkeypatch.setenv("DIVBENCH_THREADS", str(count))
        return [
            *cross_sums(p, q, 0.3, both_ways=True),
            kernels.own_log_gaussian_sums(p, 0.3),
            *kernels.neighbours(p, q, 3),
            kernels.spanning_tree(p.round(1)),
            *LeaveOneOut(p, by_column=True).moments(np.full(3, 0.3)),
            *solve_widths(np.sort(p.T)),
            *cross_sums(wide[:700], wide[700:], 3.0, both_ways=True),
            *kernels.own_neighbours(wide, 3),
            kernels.mean_distance(wide),
            kernels.spanning_tree(wide.round()),
        ]

    for one, several in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(one, several)


@pytest.mark.parametrize(("asked", "in_caller"), [("1", True), ("2", False)])
def test_the_variable_decides_where_work_runs(monkeypatch, asked, in_caller):
    monkeypatch.setenv("DIVBENCH_THREADS", asked)
    used = set(threads.in_shares(lambda first, step: threading.get_ident(), 8, seconds=1))
    assert (used == {threading.get_ident()}) == in_caller


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("DIVBENCH_THREADS", "all")
    with pytest.raises(InputError, match="DIVBENCH_THREADS"):
        thread_count()


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    runs = [start(SMALL_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).communicate() for _ in range(2)]
    assert [(out, err.count("Compiling")) for out, err in runs] == [("3\n", 1), ("3\n", 0)]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    out, err = start(
        SMALL_KERNEL,
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache"),
    ).communicate()
    assert (out, err.count("\n")) == ("3\n", 1)


def test_a_failed_write_to_the_cache_costs_no_result(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", "compiled")
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._save_data", full)
    assert jit(lambda x: x + 1)(1) == 2
