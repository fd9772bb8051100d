"""The progress bar. The estimators here wait to see it, so nothing depends on a clock."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from divbench._support import progress, stages
from divbench.cli.main import main

ERASE = "\x1b[2K"
PLUGIN = """
import sys, time
import divbench

def terminal():
    return getattr(sys.stderr, "rich_proxied_file", sys.stderr)

def seen(words):
    start, deadline = len(terminal().getvalue()), time.monotonic() + 60
    while words not in terminal().getvalue()[start:]:
        assert time.monotonic() < deadline, "no bar"
        time.sleep(0.01)

def first(p, q):
    seen("0/2  kl-first")
    print("[bold]" + "long " * 30)
    seen("0/2  kl-first")
    print("a line", file=sys.stderr)
    return 1.0

def second(p, q):
    seen("1/2  kl-second")
    return 2.0

def interrupted(p, q):
    seen("kl-interrupted")
    raise KeyboardInterrupt

def napping(p, q):
    time.sleep(0.05)
    return 3.0

@divbench.hookimpl
def divbench_estimators():
    for each in first, second, interrupted, napping:
        yield divbench.Estimator(f"kl-{each.__name__}", "kl", each)
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screen(self):
        """The lines that remain, after the cursor has gone up to erase some."""
        text = re.sub(
            r"\n\r?\x1b\[1A", "", re.sub(r"\x1b\[(\?25[hl]|[\d;]*m)", "", self.getvalue())
        )
        return [line.rpartition(ERASE)[2].strip("\r") for line in text.split("\n")]


@pytest.fixture(autouse=True)
def _files(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(progress, "_FRAMES_PER_SECOND", 200)
    Path("waits.py").write_text(PLUGIN)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=list("abc"))
    table.assign(kind=["x", "y"] * 60).to_csv("t.csv", index=False)


@pytest.fixture
def run(monkeypatch):
    """With both streams on one screen; gives the exit status."""

    def run(line, screen):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["divbench", *line.split()])
            patch.setattr(sys, "stdout", screen)
            patch.setattr(sys, "stderr", screen)
            with pytest.raises(SystemExit) as stop:
                main()
        return stop.value.code

    return run


ESTIMATE = "estimate t.csv --by kind --plugin waits.py"


def test_the_bar_counts_estimators_and_leaves_all_else_as_it_was_printed(run):
    terminal = Terminal()
    assert run(f"{ESTIMATE} -e kl-first -e kl-second --format csv", terminal) == 0
    screen = terminal.screen()
    assert screen[:2] == ["[bold]" + "long " * 30, "a line"]
    assert screen[-2].startswith("kl-second,kl,2")
    assert screen[-1] == ""
    assert not re.search(r"━|\d:\d\d", "".join(screen))


def test_ctrl_c_clears_the_bar(run):
    terminal = Terminal()
    assert run(f"{ESTIMATE} -e kl-interrupted", terminal) == 130
    assert "kl-interrupted" in terminal.getvalue()
    assert not any(terminal.screen())


@pytest.mark.parametrize("why", ["quick", "piped", "dumb"])
def test_no_bar(run, monkeypatch, why):
    screen = io.StringIO() if why == "piped" else Terminal()
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 3600 if why == "quick" else 0)
    monkeypatch.setenv("TERM", "dumb" if why == "dumb" else "xterm")
    assert run(f"{ESTIMATE} -e kl-napping", screen) == 0
    assert "kl-napping" in screen.getvalue()
    assert "\r" not in screen.getvalue()


@pytest.mark.parametrize("columns", [10, 80])
def test_a_stage_s_name_stays_one_line_of_text(columns):
    console = Console(file=io.StringIO(), width=columns)
    console.print(progress._line([stages.Stage("[red]a\n\tb\x1b[5m" + "c" * 99)], 0, columns))
    (line,) = console.file.getvalue().splitlines()
    assert len(line) < columns
    assert line.isprintable()
    assert columns == 10 or "[red]a" in line


@pytest.mark.parametrize(
    ("line", "counted"),
    [
        ("diff t.csv --by kind", "seeking copies"),
        ("select t.csv --label kind -k 2", "checking on held-out folds"),
        ("select t.csv --label kind -k 2 --method dp", "choosing columns"),
        ("information t.csv --y a -e mi-gaussian -e mi-ksg", "mi-ksg"),
        ("bounds t.csv --label kind -e dp-mst", "bounding the error"),
    ],
)
def test_each_command_s_stages_are_watched_and_their_counts_come_out(
    run, monkeypatch, line, counted
):
    begun = []

    def watched(*arguments, real=stages.Stage):
        assert stages._under_way.get(None) is not None
        begun.append(real(*arguments))
        return begun[-1]

    monkeypatch.setattr(stages, "Stage", watched)
    assert run(line, Terminal()) == 0
    assert counted in [each.name for each in begun]
    assert all(each.parts - 1 <= each.done <= each.parts for each in begun)
