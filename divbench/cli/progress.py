"""The progress bar of a command that keeps its user waiting at a terminal."""

import functools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from divbench._support.stages import Stage, watching
from divbench.report.text import printable

PATIENCE_SECONDS = 2.0
_SECONDS_PER_FRAME = 0.1
_BAR_SHARE = 0.3  # of the terminal's width


def with_progress(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        # The bar would erase a table as it is typed.
        is_typed = "-" in sys.argv and _is_terminal(sys.stdin)
        if is_typed or not _is_terminal(sys.stderr):
            return command(**given)
        with _progress_shown():
            return command(**given)

    return run


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


@contextmanager
def _progress_shown() -> Iterator[None]:
    with watching() as stages:
        bar = _Bar(stages)
        out, err = (cast(TextIO, _AboveBar(each, bar)) for each in (sys.stdout, sys.stderr))
        with redirect_stdout(out), redirect_stderr(err):
            try:
                threading.Thread(target=bar.keep_drawing, daemon=True).start()
                yield
            finally:
                bar.finish()


class _Bar:
    """One line, redrawn in place.

    rich's `Live` would rewrap what is printed meanwhile and read it as markup, and would leave
    the cursor hidden after a crash.
    """

    def __init__(self, stages: Sequence[Stage]) -> None:
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        self._stages, self._start = stages, time.monotonic()
        self._console, self._bar = Console(file=sys.stderr), ProgressBar()
        self._lock, self._finished = threading.RLock(), threading.Event()
        self._process = os.getpid()
        self._is_drawn = self.is_mid_line = False

    def keep_drawing(self) -> None:
        wait = PATIENCE_SECONDS
        with suppress(OSError):  # the terminal has gone
            while self._console.is_interactive and not self._finished.wait(wait):
                wait = _SECONDS_PER_FRAME
                with self._lock:
                    if not (self.is_mid_line or self._finished.is_set()):
                        self._draw()

    def finish(self) -> None:
        self._finished.set()
        with self.erased():
            pass

    @contextmanager
    def erased(self) -> Iterator[None]:
        if os.getpid() != self._process:  # a forked child may have inherited the lock as taken
            yield
            return
        with self._lock:
            if self._is_drawn:
                self._is_drawn = False
                with suppress(OSError):
                    self._erase()
            yield

    def _erase(self) -> None:
        from rich.control import Control
        from rich.segment import ControlType

        self._console.control(Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2)))

    def _draw(self) -> None:
        from rich.text import Text

        stages, width = list(self._stages), self._console.width
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        words = [f"{minutes}:{seconds:02}"]
        counted = next((each for each in stages if each.parts > 1), Stage(""))
        if counted.parts > 1:
            words.append(f"{counted.done}/{counted.parts}")
        words.append(": ".join(each.name for each in stages if each.name) or "working")
        self._bar.width = int(_BAR_SHARE * width)
        self._bar.update(counted.done, counted.parts)
        self._bar.pulse = not counted.done
        line = Text.assemble(
            *((each.text, each.style or "") for each in self._console.render(self._bar))
        )
        line.truncate(self._bar.width, pad=True)
        line.append(" " + re.sub(r"\s", " ", printable("  ".join(words))) + " ")
        line.truncate(width - len(" ^C"), overflow="crop")  # an echo that wrapped would strand it
        with self._console:  # in one write, so that it does not flicker
            self._erase()
            self._console.print(line, end="", soft_wrap=True)
        self._is_drawn = True


class _AboveBar:
    """A stream that clears the bar out of its way, and keeps it away until its line is ended."""

    def __init__(self, stream: TextIO, bar: _Bar) -> None:
        self._stream, self._bar = stream, bar

    def write(self, text: str) -> int:
        with self._bar.erased():
            written = self._stream.write(text)
            if text:
                self._bar.is_mid_line = not text.endswith("\n")
        return written

    def flush(self) -> None:
        with self._bar.erased():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
