"""Print a leaderboard."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import TYPE_CHECKING, Any

from divbench._support.wording import counted, listed
from divbench.cli.options import Format
from divbench.cli.output import print_rows, print_table, say, tell
from divbench.report.text import Row, display

if TYPE_CHECKING:
    import pandas as pd

    from divbench.contracts import Task
    from divbench.report.leaderboard import Leaderboard
    from divbench.report.ranking import Ranking

DEFAULT_TOP = 5
DIGITS = 3
_MOST_REASONS = 12
_MOST_NAMES = 3


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(key): value for key, value in row.items()} for row in frame.to_dict("records")]


def wrapped(text: str, indent: str = "") -> list[str]:
    width = shutil.get_terminal_size().columns
    return textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)


def tell_notes(board: Leaderboard, but: Sequence[str] = ()) -> None:
    for note in board.skipped:
        tell(note, "skipped")
    for note in board.notes:
        if note not in but:
            tell(note)


def print_board(
    board: Leaderboard, format: Format, top: int | None, per_problem: bool, named: Sequence[str]
) -> None:
    """Every row as data, or tables that fit the terminal: the `top` few, and all those `named`."""
    from divbench.report import verdict
    from divbench.report.leaderboard import caveats, frame_of, rankings

    ranked = rankings(board, per_problem)
    closing = [*_missing_lines(board.missing(), top), *caveats(ranked)]
    tell_notes(board, but=closing)
    if format is not Format.table:
        print_rows(records(frame_of(ranked)), format)
        for line in closing:
            tell(line)
        return
    tied = hidden = incomplete = False
    for task, tables in groupby(ranked, key=lambda each: each[1].task):
        _say_wrapped(f"{task.name}: {verdict.score_sentence(task)} {task.legend}")
        for labels, ranking in tables:
            contenders, rows = verdict.contenders(ranking), ranking.rows
            wanted = {*(row["entrant"] for row in rows[:top]), *named, *contenders}
            shown = [row for row in rows if row["entrant"] in wanted]
            more = f" ({len(shown)} of {len(rows)})" if len(shown) < len(rows) else ""
            say()
            say(", ".join(str(value) for key, value in labels.items() if key != "task") + more)
            _print_ranks(shown, ranking)
            if ranking.fallback:
                _say_wrapped(f"Here {verdict.score_sentence(task, ranking.fallback)}")
            _say_wrapped(" ".join(contenders.values()))
            tied |= ranking.evidence and any(row["rank"].endswith("=") for row in shown)
            incomplete |= not wanted.isdisjoint(ranking.standings)
            hidden |= bool(more)
        say()
    for line in closing:
        _say_wrapped(line, "  ")
    if incomplete:
        _say_wrapped(verdict.INCOMPLETE_RULE)
    if tied:
        say("= marks entrants that these repeats cannot tell apart.")
    if hidden:
        say("--all shows every entrant, and --format csv every column.")


def _say_wrapped(text: str, indent: str = "") -> None:
    for line in wrapped(text, indent):
        say(line)


def _print_ranks(shown: Sequence[Row], ranking: Ranking) -> None:
    rows = [
        {
            **row,
            "ms": _milliseconds(row["seconds"]),
            "done": f"{row['completed']}/{row['planned']}",
            "the rest": ranking.lacks.get(row["entrant"]),
        }
        for row in shown
    ]
    details = [
        name
        for name in ranking.details
        if any(display(row[name]) for row in rows) and not _needs_glossary(ranking.task, name)
    ]
    last = ["ms", "done", *["the rest"] * any(row["the rest"] for row in rows)]

    def span(column: str) -> int:
        return 2 + max(len(column), *(len(display(row[column], DIGITS)) for row in rows))

    width = shutil.get_terminal_size().columns
    while details and sum(map(span, ["rank", "entrant", "score", *details, *last])) > width:
        details.pop()
    print_table(rows, ["rank", "entrant", "score", *details, *last], digits=DIGITS)


def _needs_glossary(task: Task, column: str) -> bool:
    """The terminal prints the legend alone, so a column that it cannot explain is left out."""
    in_legend = column.partition(" ")[0] in re.findall(r"[\w-]+", task.legend)
    return not in_legend and any(fnmatchcase(column, glob) for glob in task.glossary)


def _milliseconds(seconds: float) -> float:
    return round(1000 * seconds) if seconds >= 0.1 else round(1000 * seconds, 2)


def _missing_lines(missing: pd.DataFrame, top: int | None) -> list[str]:
    """Failures first. Entrants that lack the same problems for the same reason share a line."""
    from divbench.report.results import status_words

    missing = missing.assign(problem=missing["dataset"] + " at " + missing["size"].astype(str))
    groups: dict[tuple[str, str, tuple[str, ...]], dict[str, int]] = {}
    for (status, reason, entrant), rows in missing.groupby(["status", "reason", "entrant"]):
        key = (status_words(str(status)), str(reason), tuple(rows["problem"].unique()))
        groups.setdefault(key, {})[str(entrant)] = int(rows["cells"].sum())
    limit = _MOST_NAMES if top else len(missing)
    lines = [
        f"{status} in {counted(sum(cells.values()), 'cell')} of {listed(cells, limit)}"
        f"{reason and ': '}{reason} (on {listed(problems, limit)})"
        for (status, reason, problems), cells in groups.items()
    ]
    lines.sort(key=lambda line: line.startswith("not "))
    if top and len(lines) > _MOST_REASONS:
        return [*lines[:_MOST_REASONS], f"and {len(lines) - _MOST_REASONS} more reasons (--all)"]
    return lines
