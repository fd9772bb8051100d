"""Print a leaderboard."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from divbench._support.wording import counted, listed
from divbench.cli.options import Format
from divbench.cli.output import print_rows, print_table, records, say, tell
from divbench.report.text import Row, display

if TYPE_CHECKING:
    import pandas as pd

    from divbench.report.leaderboard import Leaderboard
    from divbench.report.ranking import Ranking

DEFAULT_TOP = 5
DIGITS = 3
_MOST_REASONS = 12
_MOST_NAMES = 3
_MOST_DETAILS = 5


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
    from divbench.contracts.records import grid_name
    from divbench.report import verdict
    from divbench.report.leaderboard import caveats, frame_of

    ranked = board.rankings(per_problem)
    closing = [*_missing_lines(board.missing(), top), *caveats(ranked)]
    tell_notes(board, but=closing)
    if format is not Format.table:
        print_rows(records(frame_of(ranked)), format)
        for line in closing:
            tell(line)
        return
    tied = hidden = False
    for task, tables in groupby(ranked, key=lambda each: each.task):
        _say_wrapped(f"{task.name}: {verdict.score_sentence(task)}")
        explained: list[str] = []
        for ranking in tables:
            rows = ranking.rows
            names = [row["entrant"] for row in rows]
            own = [name for name in names if name in named or grid_name(name) in named]
            wanted = {*names[:top], *own}
            shown = [row for row in rows if row["entrant"] in wanted]
            more = f" ({len(shown)} of {len(rows)})" if len(shown) < len(rows) else ""
            say()
            say(", ".join(map(str, list(ranking.labels.values())[1:])) + more)
            for column in _print_ranks(shown, ranking):
                explained += [
                    f"{column}: {text}" for text in [verdict.meaning(task, column)] if text
                ]
            if ranking.scoring.metric:
                _say_wrapped(f"Here {verdict.score_sentence(task, ranking.scoring.metric)}")
            if ranking.undecided:
                _say_wrapped(verdict.sentence(verdict.UNDECIDED))
            if not wanted.isdisjoint(ranking.lacks):
                closing.append(verdict.missing_rule(ranking))
            tied |= any(row["rank"].endswith("=") for row in shown)
            hidden |= bool(more)
        say()
        for line in dict.fromkeys(explained):
            _say_wrapped(line, "  ")
        if explained:
            say()
    for line in dict.fromkeys(closing):
        _say_wrapped(line, "  ")
    if tied:
        say("= marks entrants that these repeats cannot tell apart.")
    if hidden:
        say("--all shows every entrant, and --format csv every column.")


def _say_wrapped(text: str, indent: str = "") -> None:
    for line in wrapped(text, indent):
        say(line)


def _print_ranks(shown: Sequence[Row], ranking: Ranking) -> list[str]:
    """Returns those of the task's own columns for which there was room."""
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
        name for name in ranking.details[:_MOST_DETAILS] if any(display(row[name]) for row in rows)
    ]
    last = ["ms", "done", *["the rest"] * any(row["the rest"] for row in rows)]

    def span(column: str) -> int:
        return 2 + max(len(column), *(len(display(row[column], DIGITS)) for row in rows))

    width = shutil.get_terminal_size().columns
    while details and sum(map(span, ["rank", "entrant", "score", *details, *last])) > width:
        details.pop()
    print_table(rows, ["rank", "entrant", "score", *details, *last], digits=DIGITS)
    return details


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
        f"{reason and ': '}{reason} (on {listed(problems, _MOST_NAMES)})"
        for (status, reason, problems), cells in groups.items()
    ]
    lines.sort(key=lambda line: line.startswith("not "))
    if top and len(lines) > _MOST_REASONS:
        return [*lines[:_MOST_REASONS], f"and {len(lines) - _MOST_REASONS} more reasons (--all)"]
    return lines
