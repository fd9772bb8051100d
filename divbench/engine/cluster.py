"""Run batches on a Dask cluster.

Dask cannot stop a task, and blames a crash on the task's neighbours. So each Dask thread only
watches a sandbox, exactly as a local job does.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Sequence
from typing import Any

from divbench._support.errors import InputError, describe
from divbench.engine.job import Job
from divbench.engine.plan import Batch
from divbench.engine.pool import SAVE_EVERY_SECONDS, Save
from divbench.engine.process import Stopped
from divbench.engine.sandbox import Sandbox
from divbench.store.records import Outcome

_CONNECT_SECONDS = 10
_GATHER_SECONDS = 30
_WORKER_WAIT_SECONDS = 300
_IDLE_SECONDS = 30
_BATCHES_PER_THREAD = 64  # at a time, so that a long plan does not fill the scheduler's memory


class _Sandboxes:
    """One run's sandboxes inside a Dask worker. Idle ones close, in case the coordinator died."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._idle: dict[Sandbox, threading.Timer] = {}
        self._lock = threading.Lock()

    def run(self, job: Job, batch: Batch | None) -> list[Outcome]:
        sandbox = self._take() or Sandbox(job, self.stop)
        try:
            sandbox.start()
            outcomes = list(sandbox.run(batch)) if batch else []
        except Stopped:
            sandbox.close()
            return []
        with self._lock:
            timer = self._idle[sandbox] = threading.Timer(_IDLE_SECONDS, self._close, [sandbox])
            timer.daemon = True
            timer.start()
        return outcomes

    def close(self) -> None:
        self.stop.set()
        while sandbox := self._take():
            sandbox.close()

    def _take(self) -> Sandbox | None:
        with self._lock:
            if not self._idle:
                return None
            sandbox, timer = self._idle.popitem()
        timer.cancel()
        return sandbox

    def _close(self, sandbox: Sandbox) -> None:
        with self._lock:
            if self._idle.pop(sandbox, None):
                sandbox.close()


_by_run: dict[str, _Sandboxes] = {}


def _run_batch(run: str, job: Job, batch: Batch | None) -> list[Outcome]:
    return _by_run.setdefault(run, _Sandboxes()).run(job, batch)


def _end_run(run: str) -> None:
    _by_run.setdefault(run, _Sandboxes()).close()


class ClusterWorkers:
    """The workers of the scheduler at `address`, which never touch the store."""

    def __init__(self, job: Job, address: str) -> None:
        self._job, self._address, self._run = job.for_other_machines(), address, uuid.uuid4().hex
        self._client: Any = None
        self._shared_job: Any = None

    def run(self, batches: Sequence[Batch], save: Save) -> None:
        """Call `save`, on this thread, with each batch's outcomes."""
        try:
            if batches and self._client is None:
                self._client, job = _connect(self._address), self._job
                # A task rather than scattered data, so that it outlives the worker that holds it.
                self._shared_job = self._client.submit(lambda: job, key=f"job-{self._run}")
                _check_workers(self._client, self._run, self._shared_job)
            if batches:
                _submit_all(self._client, self._run, self._shared_job, batches, save)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the cluster failed: {describe(error)}") from error

    def close(self) -> None:
        if self._client is not None:
            with self._client, contextlib.suppress(Exception):
                self._client.run(_end_run, self._run, on_error="ignore", callback_timeout=1)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install divbench's `dask` extra") from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error


def _wait_for_threads(client: Any) -> int:
    """How many the cluster has. If it has none, the next job in a queue may bring some."""
    deadline = None
    while not (threads := sum(client.nthreads().values())):
        if deadline is None:
            deadline = time.monotonic() + _WORKER_WAIT_SECONDS
            print(f"waiting up to {_WORKER_WAIT_SECONDS} s for a Dask worker", file=sys.stderr)
        elif time.monotonic() > deadline:
            raise InputError(
                f"the cluster has had no worker for {_WORKER_WAIT_SECONDS} s;"
                " what finished is stored, and the same command goes on from there"
            )
        time.sleep(SAVE_EVERY_SECONDS)
    return int(threads)


def _check_workers(client: Any, run: str, job: Any) -> None:
    """Start a sandbox on each worker, which compares its plugins with the plan's."""
    _wait_for_threads(client)
    # Only names from the standard library, as this must load where divbench is absent.
    present = client.run(lambda: bool(__import__("importlib.util").util.find_spec("divbench")))
    problems = [f"{worker} lacks divbench" for worker, found in present.items() if not found]
    checks = {
        worker: client.submit(
            _run_batch, run, job, None, workers=[worker], pure=False, allow_other_workers=True
        )
        for worker in ([] if problems else present)
    }
    for worker, check in checks.items():
        while not check.done():
            _wait_for_threads(client)
            time.sleep(SAVE_EVERY_SECONDS)
        if refusal := check.exception():
            problems.append(f"{worker} {str(refusal).removeprefix('a worker ')}")
    if problems:
        raise InputError(f"nothing was run: the worker {'; '.join(problems)}")


def _submit_all(client: Any, run: str, job: Any, batches: Sequence[Batch], save: Save) -> None:
    waiting = deque(batches)
    running: list[Any] = []
    while waiting or running:
        room = _BATCHES_PER_THREAD * _wait_for_threads(client)
        while waiting and len(running) < room:
            running.append(client.submit(_run_batch, run, job, waiting.popleft(), pure=False))
        time.sleep(SAVE_EVERY_SECONDS)
        done = {future for future in running if future.done()}
        try:  # a result that is lost with its worker is not ready after all
            results = client.sync(client.gather, list(done), callback_timeout=_GATHER_SECONDS)
        except TimeoutError:
            continue
        save([outcome for outcomes in results for outcome in outcomes])
        running = [future for future in running if future not in done]
