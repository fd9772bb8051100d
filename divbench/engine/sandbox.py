"""Run batches in a worker process, so that a crash, hang or memory hog costs one cell.

The pool libraries do not do this job: they report a task only when all of it is done, leave its
child processes alive, and cannot start inside Dask's daemonic workers.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from divbench._support.errors import InputError
from divbench.engine.job import Job
from divbench.engine.plan import Batch
from divbench.engine.process import Lost, WorkerProcess
from divbench.engine.provenance import machine
from divbench.engine.worker import DRAWING, RUNNING, SETTING_UP, Request
from divbench.store.records import Outcome, Status


class Sandbox:
    """Runs batches of one job in a worker process, which it replaces whenever one is lost."""

    def __init__(self, job: Job, stop: threading.Event) -> None:
        self._job, self._stop = job, stop
        self._worker: WorkerProcess | None = None
        self._is_fresh = True
        self._seen_when_fresh: set[tuple[str, str]] = set()

    def start(self) -> WorkerProcess:
        """Make sure that there is a worker, and that it has the plan's plugins."""
        if self._worker is None:
            self._worker, self._is_fresh = WorkerProcess(self._job.limits, self._stop), True
            try:
                list(self.ask(self._job, SETTING_UP))
            except Lost as lost:
                raise InputError(f"a worker could not start: {lost.reason}") from None
        return self._worker

    def ask(self, request: Request, phase: str) -> Iterator[Any]:
        """The worker's results, as they come. If it is `Lost`, the next request starts another."""
        worker = self.start()
        worker.send(request)
        try:
            while (message := worker.receive(phase)) is not None:
                if isinstance(message, InputError):
                    raise message
                if isinstance(message, str):
                    phase = message
                else:
                    yield message
        except Exception:
            self.close()
            raise

    def run(self, batch: Batch) -> Iterator[Outcome]:
        """One outcome for each of the batch's entrants, as they finish."""
        if batch.in_fresh_worker:
            self.close()
        left = list(batch.entrants)
        while left:
            for outcome in self._attempt(replace(batch, entrants=tuple(left))):
                if self._may_be_anothers_fault(outcome):
                    self.close()
                    break
                self._is_fresh = False
                left.pop(0)
                yield outcome

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None

    def _attempt(self, batch: Batch) -> Iterator[Outcome]:
        """The outcomes that one worker gives, up to and with the cell that loses it."""
        left = list(batch.entrants)
        try:
            for outcome in self.ask(batch, DRAWING):
                left.pop(0)
                yield outcome
        except Lost as lost:
            reason = lost.reason if lost.phase == RUNNING else f"{lost.phase}: {lost.reason}"
            for entrant in left if lost.phase == DRAWING else left[:1]:
                place = (batch.dataset, entrant, batch.size, batch.repeat)
                yield Outcome(*place, machine(), lost.status, reason)

    def _may_be_anothers_fault(self, outcome: Outcome) -> bool:
        """An earlier cell may have changed a setting, or corrupted or filled the memory.

        A failure that a fresh worker has shown is believed from then on, as restarts are slow.
        """
        if outcome.status not in (Status.error, Status.crash):
            return False
        culprit = outcome.dataset if outcome.reason.startswith(DRAWING) else outcome.entrant
        failure = (culprit, re.sub(r"0x\w+|[\d.+-]+", "", outcome.reason))
        if self._is_fresh:
            self._seen_when_fresh.add(failure)
        return failure not in self._seen_when_fresh
