"""The process in which plugins run. `Sandbox` starts it and sends it requests."""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import random
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import IO, Any, TypeAlias

import numpy as np

from divbench._support.context import Context, metered, release
from divbench._support.errors import InputError, NotApplicable, describe
from divbench.catalog.registry import Catalog
from divbench.contracts import Entrant, Problem, Task
from divbench.engine.job import Job
from divbench.engine.plan import Batch
from divbench.engine.provenance import machine
from divbench.store.records import CELL_COLUMNS, Outcome, Status

# Sent before work that is no part of a cell's time, and before the cell that follows it.
DRAWING, SETTING_UP, RUNNING = "drawing the samples", "setting up", "running"
GREETING = b"divbench worker\n"
_LONGEST_REASON = 500
Request: TypeAlias = Job | Batch | Callable[["Executor"], None]


class Executor:
    """Answers requests: first a job, then batches, or functions to be called with the executor."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self.send = send
        self._floating_point_errors, self._warning_filters = np.geterr(), list(warnings.filters)
        self._ready: dict[str, Entrant] = {}

    def answer(self, request: Request) -> None:
        """Send each result as soon as there is one, and then None or the reason for refusing."""
        try:
            if isinstance(request, Job):
                self._load(request)
            elif isinstance(request, Batch):
                self._run(request)
            else:
                request(self)
        except InputError as refusal:
            self.send(InputError(str(refusal)))
        else:
            self.send(None)

    def _load(self, job: Job) -> None:
        self._job, self.catalog = job, Catalog(job.files)
        self._find = cache(partial(job.find, catalog=self.catalog))
        _refuse(job.mismatches(self.catalog))
        self._imported = set(sys.modules)

    def _run(self, batch: Batch) -> None:
        context = Context(batch.seed, batch.dataset, batch.size, batch.repeat)
        global_seed = int(context.generator("global").integers(2**32))
        blank = Outcome(batch.dataset, "", batch.size, batch.repeat, machine(), Status.ok)
        try:
            task: Task = self._find("task", batch.task)
            dataset = self._find("dataset", batch.dataset)
            problem = Problem(dataset, batch.size, batch.repeat, batch.parameters)
            self.reset_globals(global_seed)
            samples = task.draw(problem, context.child("draw"))
        except BaseException as error:
            for name in batch.entrants:
                self._report(_failed(replace(blank, entrant=name), error, f"{DRAWING}: "))
            return
        self.send(RUNNING)
        for name in batch.entrants:
            outcome = replace(blank, entrant=name)
            try:
                entrant = self.set_up(name)
                self.reset_globals(global_seed)
                metrics, seconds, _ = metered(context, partial(task.run, entrant, samples))
                outcome = replace(outcome, seconds=seconds, metrics=_checked(metrics))
            except BaseException as error:
                outcome = _failed(outcome, error)
            self._report(outcome)
        release(context)

    def _report(self, outcome: Outcome) -> None:
        """Unless its cell imported a module that has been edited since the run began."""
        if len(sys.modules) != len(self._imported):
            before, self._imported = self._imported, set(sys.modules)
            new = {name.partition(".")[0] for name in self._imported - before}
            _refuse(self._job.edited(new))
        self.send(outcome)

    def reset_globals(self, seed: int) -> None:
        """Or a cell would depend on which others ran before, and on which plugins are loaded."""
        random.seed(seed)
        np.random.seed(seed)
        np.seterr(**self._floating_point_errors)
        warnings.filters = [
            each for each in warnings.filters if each[0] != "error" or each in self._warning_filters
        ]

    def set_up(self, name: str) -> Entrant:
        if name not in self._ready:
            self.send(SETTING_UP)
            try:
                entrant: Entrant = self._find("entrant", name)
                if entrant.setup:
                    entrant.setup()
            finally:
                self.send(RUNNING)
            self._ready[name] = entrant
        return self._ready[name]


def _refuse(mismatches: list[str]) -> None:
    if mismatches:
        raise InputError(f"a worker {'; '.join(mismatches)}")


def _checked(metrics: Mapping[str, Any]) -> dict[str, float]:
    values = {str(name): float(value) for name, value in metrics.items()}
    for name, value in values.items():
        if math.isnan(value):
            raise ValueError(f"{name} is NaN")
        if name in CELL_COLUMNS:
            raise ValueError(f"a metric cannot be named {name!r}")
    return values


def _failed(outcome: Outcome, error: BaseException, prefix: str = "") -> Outcome:
    if isinstance(error, NotApplicable):
        status, reason = Status.not_applicable, str(error)
    else:
        status, reason = Status.error, prefix + describe(error)
    storable = reason[:_LONGEST_REASON].encode(errors="replace").decode()
    return replace(outcome, status=status, reason=storable)


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """They carry the messages. Plugins get no input, and print to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def main() -> None:
    requests, replies = _take_standard_streams()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    with contextlib.suppress(EOFError, ConnectionError):
        replies.write(GREETING)
        executor = Executor(send)
        while True:
            executor.answer(pickle.load(requests))
