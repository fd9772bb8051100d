"""Run the checks of `catalog.conformance` in a sandbox. Only the worker imports the plugins."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import closing

from divbench._support.errors import InputError
from divbench.catalog.conformance import Finding
from divbench.catalog.plugins import PluginFile
from divbench.catalog.registry import PluginPaths
from divbench.engine.job import Job, Limits
from divbench.engine.process import Lost
from divbench.engine.sandbox import Sandbox
from divbench.engine.worker import SETTING_UP, Checking, Checks


def check_in_sandbox(
    estimators: Sequence[str], *, plugins: PluginPaths = (), timeout: float | None = None
) -> list[Finding]:
    """Every check's finding. An estimator that crashes or hangs fails "finishes", and stops."""
    files = tuple(map(PluginFile.read, plugins))
    job = Job(Limits.of(timeout), files, sources={}, shipped={}, requirements=())
    findings: list[Finding] = []
    begun: list[str] = []
    with closing(Sandbox(job, threading.Event())) as sandbox:
        while True:
            request, phase = Checks(tuple(estimators), skipped=tuple(begun)), SETTING_UP
            sandbox.start().send(request)
            try:
                while (message := sandbox.receive(phase)) is not None:
                    if isinstance(message, Finding):
                        findings.append(message)
                    elif isinstance(message, Checking):
                        begun.append(message.estimator)
                    else:
                        phase = message
                return findings
            except Lost as lost:
                if len(begun) == len(request.skipped):
                    raise InputError(f"cannot find the estimators: {lost.reason}") from None
                detail = f"{lost.reason}; its other checks were not run"
                findings.append(Finding(begun[-1], "finishes", "failed", detail))
