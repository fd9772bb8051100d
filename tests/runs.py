"""Helpers for tests that run the engine."""

import pickle
import subprocess
import sys
import time
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import divbench
from divbench.catalog.registry import load_catalog
from divbench.engine import sandbox, worker

PLUGIN = Path(__file__).with_name("faulty_plugin.py")


class _InProcess:
    """Stands in for a worker process, which is slow to start. It has no limits."""

    def __init__(self, limits, stop):
        self._messages = deque()
        self._executor = worker.Executor(self._messages.append)

    def send(self, message):
        self._executor.answer(pickle.loads(pickle.dumps(message)))

    def receive(self, phase):
        return self._messages.popleft()

    def kill(self):
        pass


@contextmanager
def workers_in_process():
    """One worker, in this process, for tests of all that is not isolation."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sandbox, "WorkerProcess", _InProcess)
        patch.setattr(worker, "Catalog", lambda files: load_catalog([file.path for file in files]))
        patch.setattr("divbench.engine.pool.usable_cores", lambda: 1)
        yield


def run(*names, **options):
    defaults = {"datasets": "near", "sizes": [50], "repeats": 2, "jobs": 1, "plugins": [PLUGIN]}
    return divbench.compare([f"kl-{name}" for name in names], **defaults | options)


def values(db=None):
    rows = divbench.export(db=db)
    return rows.set_index(["dataset", "entrant", "size", "repeat"])["value"].to_dict()


def start(*arguments, **options):
    """`divbench compare` in a process of its own."""
    command = [sys.executable, "-m", "divbench", "compare", "--plugin", PLUGIN, "--dataset", "near"]
    return subprocess.Popen(
        [*command, "--sizes", "50", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def stored_count(db=None):
    try:
        return len(divbench.export(db=db))
    except divbench.InputError:
        return 0


def hung_pids():
    return [int(pid) for file in Path().glob("pids-*") for pid in file.read_text().split()]


def all_gone(pids):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, pids))
