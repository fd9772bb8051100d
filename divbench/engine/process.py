"""Start, watch and kill one worker process.

Messages are pickles on its standard input and output, which every system can hand to a child.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO, Any

import psutil

from divbench.engine.job import Limits
from divbench.engine.worker import DRAWING, GREETING, RUNNING, SETTING_UP
from divbench.store.records import Status

_HAS_PROCESS_GROUPS = os.name == "posix"
_POLL_SECONDS = 0.05
_LAST_WORDS_SECONDS = 1
# Added to the time-out for work that may import, compile or simulate a truth.
_GRACE_SECONDS = {RUNNING: 0, DRAWING: 15, SETTING_UP: 180}
_ONE_THREAD = dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS", "DIVBENCH_THREADS"],
    "1",
)
# Out of reach of the terminal's Ctrl-C: by the first on POSIX, and by the second on Windows.
_APART: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
_START_WORKER = "from divbench.engine.worker import main; main()"
# A guard's input ends without a line only if we die, even by kill -9. It then kills the worker.
_PYTHON_GUARD = """import contextlib, sys, psutil
if not sys.stdin.readline():
    with contextlib.suppress(psutil.Error):
        worker = psutil.Process(int(sys.argv[1]))
        for process in [*worker.children(recursive=True), worker]:
            with contextlib.suppress(psutil.Error): process.kill()"""
# Lighter while it waits, and it also finds the children of a worker that has died.
_SHELL_GUARD = 'read line || "$1" -P -c "$2" "$0" 2>/dev/null; kill -s KILL -- "-$0" 2>/dev/null'
_END = object()


class Stopped(Exception):
    """The run was called off."""


class Lost(Exception):
    """The worker crashed, or went past a limit, in this phase of its work."""

    def __init__(self, status: Status, reason: str, phase: str) -> None:
        self.status, self.reason, self.phase = status, reason, phase


class WorkerProcess:
    def __init__(self, limits: Limits, stop: threading.Event) -> None:
        self._limits, self._stop = limits, stop
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        # A worker that is killed cannot remove its temporary files.
        self._scratch = tempfile.TemporaryDirectory(prefix="divbench-", ignore_cleanup_errors=True)
        paths = {"PYTHONPATH": search_path, "TMPDIR": self._scratch.name}
        environment = {**os.environ, **_ONE_THREAD, **paths}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _START_WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            **_APART,
        )
        pid = str(self._process.pid)
        guard = [sys.executable, "-P", "-c", _PYTHON_GUARD, pid]
        if _HAS_PROCESS_GROUPS:
            guard = ["/bin/sh", "-c", _SHELL_GUARD, pid, sys.executable, _PYTHON_GUARD]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, env=environment, **_APART)
        assert self._process.stdin
        self._requests = self._process.stdin
        self._messages: queue.SimpleQueue[object] = queue.SimpleQueue()
        # A thread, because Windows cannot wait on a pipe for a limited time.
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # `receive` will say why
            self._requests.write(pickle.dumps(message))
            self._requests.flush()

    def receive(self, phase: str) -> Any:
        deadline = time.monotonic() + self._limits.timeout + _GRACE_SECONDS[phase]
        while not self._stop.is_set():
            ended = self._process.poll() is not None  # a child of it may keep the pipe open
            with contextlib.suppress(queue.Empty):
                wait = _LAST_WORDS_SECONDS if ended else _POLL_SECONDS
                if (message := self._messages.get(timeout=wait)) is not _END:
                    return message
                ended = True
            if ended:
                raise Lost(Status.crash, self._cause_of_death(), phase)
            if time.monotonic() > deadline:
                raise Lost(Status.timeout, f"took more than {self._limits.timeout:g} s", phase)
            if self._limits.memory and self._memory() > self._limits.memory:
                cap = f"{self._limits.memory / 2**30:.3g} GB"
                raise Lost(Status.crash, f"went over the memory cap of {cap}", phase)
        raise Stopped

    def kill(self) -> None:
        for process in self._family():  # also those that left the process group
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._guard.communicate(b"\n")
        self._process.wait()
        self._scratch.cleanup()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            # What comes before the greeting was printed while Python started.
            if any(line.endswith(GREETING) for line in pipe):
                while True:
                    self._messages.put(pickle.load(pipe))
        self._messages.put(_END)

    def _family(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                worker = psutil.Process(self._process.pid)
                return [worker, *worker.children(recursive=True)]
        return []

    def _memory(self) -> int:
        total = 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def _cause_of_death(self) -> str:
        try:
            code = self._process.wait(timeout=_LAST_WORDS_SECONDS)
        except subprocess.TimeoutExpired:
            return "the worker closed its connection"
        if code >= 0:  # always so on Windows
            return f"the worker exited with status {code}"
        hint = ", as when memory runs out" if code == -signal.SIGKILL else ""
        return f"the worker died of signal {-code} ({signal.strsignal(-code)}){hint}"
