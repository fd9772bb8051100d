"""The progress bar: the open stages of a long job, on standard error."""

import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from divbench._support.stages import Stage, watching

PATIENCE_SECONDS = 2.0
_FRAMES_PER_SECOND = 10
_BAR_SHARE = 0.3  # of the terminal's width


@contextmanager
def progress_shown() -> Iterator[None]:
    """In a terminal or a notebook, show a bar once the work has lasted a while."""
    with watching() as stages, ExitStack() as shown:
        start = time.monotonic()
        timer = threading.Timer(PATIENCE_SECONDS, _show, (stages, start, shown))
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _show(stages: Sequence[Stage], start: float, shown: ExitStack) -> None:
    from rich.console import Console
    from rich.live import Live

    # What is printed meanwhile passes through this console, and must come out unchanged.
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    if console.is_interactive or console.is_jupyter:
        live = Live(
            console=console,
            get_renderable=lambda: _line(list(stages), time.monotonic() - start, console.width),
            refresh_per_second=_FRAMES_PER_SECOND,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        shown.enter_context(live)
        console.show_cursor()  # or it would stay hidden after a kill


def _line(stages: Sequence[Stage], seconds: float, width: int) -> Any:
    """The bar of the outermost stage that has parts, the time so far, and all stages' names."""
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    counted = next((each for each in stages if each.parts > 1), Stage(""))
    words = ["{}:{:02}".format(*divmod(int(seconds), 60))]
    if counted.parts > 1:
        words.append(f"{counted.done}/{counted.parts}")
    words.append(": ".join(each.name for each in stages if each.name) or "working")
    text = Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "  ".join(words)), no_wrap=True)
    bar = ProgressBar(counted.parts, counted.done, int(_BAR_SHARE * width), pulse=not counted.done)
    text.truncate(max(1, int((1 - _BAR_SHARE) * width) - len("  ^C")))  # a wrapped echo strands it
    line = Table.grid(padding=(0, 1))
    line.add_row(bar, text)
    return line
