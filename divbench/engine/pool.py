"""Run batches on this machine, a sandbox for each job."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress

from divbench._support.parallel import usable_cores
from divbench.engine.job import Job
from divbench.engine.plan import Batch
from divbench.engine.process import Stopped
from divbench.engine.sandbox import Sandbox
from divbench.store.records import Outcome

SAVE_EVERY_SECONDS = 0.25
Save = Callable[[Sequence[Outcome]], None]


class LocalWorkers:
    """`jobs` workers, or one a core, started when first needed and kept until `close`."""

    def __init__(self, job: Job, jobs: int | None = None) -> None:
        self._stop = threading.Event()
        self._sandboxes = [Sandbox(job, self._stop) for _ in range(jobs or usable_cores())]

    def run(self, batches: Sequence[Batch], save: Save) -> None:
        """Call `save`, on this thread, with all that finishes, even when interrupted."""
        waiting: queue.SimpleQueue[Batch] = queue.SimpleQueue()
        for batch in batches:
            waiting.put(batch)
        unsaved: list[Outcome] = []

        def work(sandbox: Sandbox) -> None:
            with suppress(queue.Empty, Stopped):
                while True:
                    for outcome in sandbox.run(waiting.get_nowait()):
                        unsaved.append(outcome)

        def flush() -> None:
            ready = unsaved[:]
            save(ready)
            del unsaved[: len(ready)]

        try:
            with ThreadPoolExecutor(len(self._sandboxes)) as pool:
                try:
                    running = {pool.submit(work, each) for each in self._sandboxes[: len(batches)]}
                    while running:
                        done, running = wait(running, SAVE_EVERY_SECONDS, FIRST_EXCEPTION)
                        flush()
                        for future in done:
                            future.result()
                except BaseException:
                    self._stop.set()
                    raise
        except KeyboardInterrupt:
            flush()
            raise

    def close(self) -> None:
        for sandbox in self._sandboxes:
            sandbox.close()
