"""Run the checks of `catalog.conformance` in a sandbox. Only the worker imports the plugins."""

from __future__ import annotations

import faulthandler
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from divbench._support.context import Context
from divbench._support.errors import InputError
from divbench.catalog.conformance import Finding, run_checks
from divbench.catalog.plugins import PluginFile
from divbench.catalog.registry import PluginPaths
from divbench.catalog.trials import TRIALS
from divbench.engine.job import Job, Limits
from divbench.engine.process import Lost
from divbench.engine.sandbox import Sandbox
from divbench.engine.worker import RUNNING, SETTING_UP, Executor

_SHARED = Context("check")  # so that a worker's entrants share their fits


def check_in_sandbox(
    estimators: Sequence[str], *, plugins: PluginPaths = (), timeout: float | None = None
) -> list[Finding]:
    """Every check's finding. An estimator that crashes or hangs fails "finishes", and stops."""
    files = tuple(map(PluginFile.read, plugins))
    job = Job(Limits.of(timeout), files, sources={}, shipped={}, requirements=())
    findings: list[Finding] = []
    with closing(Sandbox(job, threading.Event())) as sandbox:
        try:
            [(names, broken)] = sandbox.ask(partial(_choose, estimators), SETTING_UP)
        except Lost as lost:
            raise InputError(f"cannot find the estimators: {lost.reason}") from None
        for name in names:
            try:
                for finding in sandbox.ask(partial(_check, name), RUNNING):
                    findings.append(finding)
            except Lost as lost:
                detail = f"{lost.reason}; its other checks were not run"
                findings.append(Finding(name, "finishes", "failed", detail))
    return [*broken, *findings]


def _choose(estimators: Sequence[str], worker: Executor) -> None:
    names = [each.name for each in worker.catalog.select_entrants(estimators, tuple(TRIALS))]
    faults = [(plugin.name, each) for plugin in worker.catalog.plugins for each in plugin.problems]
    worker.send((names, [Finding(name, "loads", "failed", fault) for name, fault in faults]))


def _check(name: str, worker: Executor) -> None:
    with suppress(Exception, SystemExit):  # left for the checks to meet
        worker.set_up(name)
    worker.reset_globals(0)
    faulthandler.enable(2)  # if it crashes, say where
    for finding in run_checks([worker.catalog.entrant(name)], worker.catalog.measures, _SHARED):
        worker.send(finding)
