"""Print a leaderboard in one screen: who wins each measure, and what to type next."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from divbench._support.wording import counted
from divbench.cli.board import DIGITS, tell_notes, wrapped
from divbench.cli.output import say
from divbench.report.text import Row, display

if TYPE_CHECKING:
    from divbench.report.leaderboard import Leaderboard

_MOST_LINES = 30
_BLANK_LINES = 2
_FEWEST_TABLE_LINES = 3
_GAP = "  "
_TIED, _INCOMPLETE = "=", "*"


def print_summary(board: Leaderboard, db: Path | None = None) -> None:
    """Summarise a board of one task. `db` is the results file, if the user named one."""
    from divbench.report import verdict
    from divbench.report.leaderboard import caveats

    ranked, contests = board.rankings(), board.contests
    task, problems = ranked[0].task, [each.problems[each.usual] for each in contests]
    tell_notes(board, but=caveats(ranked))
    podiums = {each.labels["measure"]: verdict.podium(each) for each in ranked}
    everyone = [row for podium in podiums.values() for row in podium.values()]
    entrants = counted(sum(len(each.rows) for each in ranked), "entrant")
    on = "on" if len(set(map(len, problems))) == 1 else "on up to"
    opening = wrapped(
        f"{task.description or task.name}: {entrants} {on}"
        f" {verdict.pooled(task, max(problems, key=len))}. Beside each name,"
        f" {verdict.score_sentence(task)}"
    )
    notes = caveats(ranked)
    for metric in {each.scoring.metric for each in ranked} - {""}:
        names = ", ".join(
            each.labels["measure"] for each in ranked if each.scoring.metric == metric
        )
        notes.append(f"For {names}, the score is {metric}.")
    if any(row["rank"] == "1=" for row in everyone):
        notes.append(f"{_TIED} is tied for first: these repeats cannot tell them apart.")
    if any(row["completed"] < row["planned"] for row in everyone):
        notes.append(f"{_INCOMPLETE} lacks some cells. {verdict.missing_rule(ranked[0])}")

    roles = [*verdict.PODIUM, *task.baselines]
    table = _table(podiums, roles, short=False)
    if max(map(len, table)) > shutil.get_terminal_size().columns:
        table = _table(podiums, roles, short=True)
        notes.append("Names are shortened: put the measure and a hyphen first.")
    closing = [*wrapped(" ".join(notes)), "", "Next:", *_next_steps(db)]
    room = max(_MOST_LINES - len(opening) - len(closing) - _BLANK_LINES, _FEWEST_TABLE_LINES)
    if len(table) > room:
        table[room - 1 :] = [f"and {len(table) - room + 1} more measures"]
    for line in [*opening, "", *table, *[""] * bool(notes), *closing]:
        say(line)


def _table(podiums: dict[str, dict[str, Row]], roles: list[str], *, short: bool) -> list[str]:
    rows = [["measure", *roles]]
    for measure, podium in podiums.items():
        prefix = f"{measure}-" if short else ""
        rows.append([measure, *(_entry(podium.get(role), prefix) for role in roles)])
    return _aligned(rows)


def _entry(row: Row | None, prefix: str) -> str:
    if row is None:
        return "-"
    marks = _TIED * (row["rank"] == "1=") + _INCOMPLETE * (row["completed"] < row["planned"])
    return f"{row['entrant'].removeprefix(prefix)} {display(row['score'], DIGITS)}{marks}"


def _next_steps(db: Path | None) -> list[str]:
    where = f" --db {shlex.quote(str(db))}" if db else ""
    steps = [
        (f"divbench report{where}", "the figures, and what each name means"),
        (f"divbench leaderboard{where}", "these results in full"),
        ("divbench leaderboard --published", "the whole benchmark, already run"),
        ("divbench estimate P.csv Q.csv", "how far apart two tables of yours are"),
    ]
    return [_GAP + line for line in _aligned(steps)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [_GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows]
