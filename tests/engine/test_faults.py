"""The worst plugin costs only its own cells, and an interrupted run loses nothing."""

import json
import os
import signal
import sqlite3
import threading
from pathlib import Path

import numpy as np
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.engine import process, sandbox
from divbench.engine.job import Job, Limits
from divbench.engine.plan import Batch
from runs import (
    PLUGIN,
    all_gone,
    hung_pids,
    run,
    start,
    stored_count,
    values,
    wait_until,
    workers_in_process,
)

FAULTS = {
    "raise": ("error", "ZeroDivisionError"),
    "nan": ("error", "NaN"),
    "inf": ("error", "infinite"),
    "text": ("error", "not a float"),
    "exit": ("error", "SystemExit"),
    "refuse": ("not applicable", "blue moon"),
    "segfault": ("crash", "Segmentation fault"),
    "killed": ("crash", "memory"),
    "hang": ("timeout", "more than 2 s"),
}


def test_each_fault_costs_its_own_cell():
    Path("escape").touch()
    board = run("sharing-a", "scribble", *FAULTS, "sharing-b", "sound", repeats=1, timeout=2)

    failures = board.missing().set_index("entrant")
    assert sorted(failures.index) == sorted(f"kl-{name}" for name in FAULTS)
    for name, (status, reason) in FAULTS.items():
        assert failures.loc[f"kl-{name}", "status"] == status
        assert reason in failures.loc[f"kl-{name}", "reason"]
    assert board.to_frame()["completed"].tolist() == [1] * 4 + [0] * len(FAULTS)
    assert len(hung_pids()) == 2
    wait_until(lambda: all_gone(hung_pids()))
    with workers_in_process():
        run("sound", "sharing-b", repeats=1, db="alone.sqlite")
    assert values("alone.sqlite").items() <= values().items()


def test_the_memory_cap_stops_a_hog():
    failures = run("hog", "sound", repeats=1, memory=0.4).missing()
    assert failures[["entrant", "status"]].to_numpy().tolist() == [["kl-hog", "crash"]]
    assert "memory cap" in failures["reason"][0]


def test_a_cell_is_not_blamed_for_what_an_earlier_one_broke():
    assert run("poison", "victim", "poison-again", "fussy", repeats=1).missing().empty


def test_no_plugin_turns_the_warnings_of_another_into_errors(in_process, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    Path("strict.py").write_text("import numpy\nnumpy.seterr(all='raise')")
    before = np.geterr()
    board = run("poison", "underflow", repeats=1, plugins=[PLUGIN, "strict.py"])
    assert board.missing().empty
    assert np.geterr() == before


def test_an_entrant_that_always_fails_restarts_the_worker_once(in_process, monkeypatch):
    started = []
    monkeypatch.setattr(sandbox.WorkerProcess, "kill", lambda self: started.append(self))
    assert run("sound", "raise", repeats=9).failed == 9
    assert len(started) == 2


def test_check_outlives_an_estimator_that_exits_or_hangs(cli):
    names = ["kl-quit", "kl-hang", "kl-scribble"]
    result = cli("check", *names, "--plugin", PLUGIN, "--timeout", 1, "--format", "json")
    found = {(row["estimator"], row["check"]): row["detail"] for row in json.loads(result.out)}
    assert result.status == 1
    assert "exited with status 0" in found["kl-quit", "finishes"]
    assert "more than 1 s" in found["kl-hang", "finishes"]
    assert "modifies p and q" in found["kl-scribble", "inputs"]


def test_check_is_no_success_when_a_plugin_exits_as_it_is_imported(cli):
    Path("quitter.py").write_text("import os; os._exit(0)")
    result = cli("check", "kl-mine", "--plugin", "quitter.py")
    assert (result.status, "exited with status 0" in result.err) == (2, True)


def test_workers_need_no_process_groups_as_on_windows(monkeypatch):
    monkeypatch.setattr(process, "_HAS_PROCESS_GROUPS", False)
    catalog, limits = load_catalog([PLUGIN]), Limits(60)
    worker = process.WorkerProcess(limits, threading.Event())
    worker.send(Job(limits, catalog.files, {}, {}, ()))
    worker.send(Batch("convergence", 0, {}, "near", 50, 0, ("kl-hang",)))
    wait_until(lambda: len(hung_pids()) == 2)
    worker._guard.stdin.close()  # as when the coordinator dies
    wait_until(lambda: all_gone(hung_pids()), seconds=10)
    worker._guard.stdin = None
    worker.kill()


def test_a_broken_dataset_costs_its_own_cells(in_process):
    board = run("sound", datasets=["broken", "near"])
    assert board.to_frame()[["completed", "planned"]].to_numpy().tolist() == [[2, 4]]
    assert board.missing()["reason"][0].startswith("drawing the samples: ZeroDivisionError")


def test_failures_are_shown_kept_and_retried_on_request(cli, in_process):
    command = ["compare", "kl-flaky", "--plugin", PLUGIN, "--dataset", "near", "--repeats", 1]
    first = cli(*command)
    assert first.status == 1
    assert "FileNotFoundError" in first.out
    Path("mended").write_text("0.5")
    assert cli(*command).status == 1
    assert cli(*command, "--retry").status == 0


def test_what_a_plugin_prints_stays_out_of_the_result():
    out, err = start("kl-scribble", "--repeats", "1", "--format", "json").communicate()
    assert json.loads(out)[0]["entrant"] == "kl-scribble"
    assert "more chatter" in err


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_what_finished_and_leaves_no_worker(sent, status):
    def obey_interrupts():  # a test run in the background inherits "ignore"
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    Path("escape").touch()
    command = start("kl-sound", "kl-hang", "--jobs", "1", preexec_fn=obey_interrupts)
    wait_until(lambda: len(hung_pids()) == 2 and stored_count() == 1)
    command.send_signal(sent)
    _, err = command.communicate(timeout=30)
    assert command.returncode == status
    assert "Traceback" not in err
    wait_until(lambda: all_gone(hung_pids()), seconds=10)
    assert divbench.export()["entrant"].tolist() == ["kl-sound"]


def test_a_killed_run_resumes_to_the_same_values_whatever_the_jobs():
    names = ("slow", "sharing-a", "sharing-b")
    command = start(*(f"kl-{name}" for name in names), "--repeats", "10", "--jobs", "1")
    wait_until(lambda: stored_count() > 0)
    command.kill()
    command.communicate()
    assert stored_count() < 30
    database = sqlite3.connect(".divbench/registry.sqlite")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    database.close()

    run(*names, repeats=10, jobs=2)
    with workers_in_process():
        run(*reversed(names), repeats=10, db="whole.sqlite")
    assert len(values()) == 30
    assert values() == values("whole.sqlite")
