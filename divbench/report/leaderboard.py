"""The ranked view of some cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.errors import InputError, unknown_name
from divbench.catalog.registry import Catalog, load_catalog
from divbench.report.ranking import Contest, Ranking
from divbench.report.results import DRAW, missing_cells
from divbench.report.results import TaskResults as TaskResults
from divbench.report.verdict import podium
from divbench.store.records import Status

Labels = Mapping[str, Any]
_PLACE = ["task", "measure"]


class Leaderboard:
    """Entrants ranked within each task and measure.

    `skipped` says what was left out and why, and `notes` what else to know. After `compare`,
    `failed` counts its own cells that ended in an error, a time-out or a crash.
    """

    def __init__(
        self,
        results: Sequence[TaskResults],
        *,
        skipped: Sequence[str] = (),
        notes: Sequence[str] = (),
        failed: int = 0,
        catalog: Catalog | None = None,
        runs: pd.DataFrame | None = None,
    ) -> None:
        self._results, self._notes = tuple(results), tuple(notes)
        self._catalog, self._runs = catalog, runs
        self.skipped, self.failed = tuple(skipped), failed

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return (*self._notes, *caveats(self._rankings))

    def to_frame(self, *, per_problem: bool = False) -> pd.DataFrame:
        """A row per entrant and measure; with `per_problem`, for each dataset and size apart."""
        return frame_of(rankings(self, per_problem))

    def summary(self) -> pd.DataFrame:
        """For each measure, a row for the winner, the runner-up and the best of each baseline.

        `role` says which, and `rank` is as printed: "1=" for a tie.
        """
        columns = [*_PLACE, "role", "entrant", "rank", "score", "completed", "planned"]
        rows = [
            {**row, **labels, "role": role}
            for labels, ranking in self._rankings
            for role, row in podium(ranking).items()
        ]
        return pd.DataFrame(rows, columns=columns)

    def to_html(self) -> str:
        """The report: one page that works offline, with tables, figures and explanations."""
        from divbench.report.html.leaderboard_page import leaderboard_page

        notes = [*(f"left out {each}" for each in self.skipped), *self._notes]
        return leaderboard_page(self._results, self._catalog or load_catalog(), self._runs, notes)

    def failures(self) -> pd.DataFrame:
        """How many cells of each entrant gave no value, by status and reason."""
        keys = [*_PLACE, "entrant", "status", "reason"]
        cells = pd.concat(
            each.cells.loc[each.cells["status"] != Status.ok.value, keys] for each in self._results
        )
        return cells.groupby(keys).size().reset_index(name="cells")

    def missing(self) -> pd.DataFrame:
        """As `failures`, for each dataset and size, and with the cells that were never run."""
        tables = (
            _labelled(missing_cells(cells), {"task": each.task.name, "measure": measure})
            for each in self._results
            for measure, cells in each.measures()
        )
        return pd.concat(tables, ignore_index=True)

    def head_to_head(self, first: str, second: str) -> pd.DataFrame:
        """Two entrants' scores on the cells that both finished: on each dataset, then on all.

        `lead_low` to `lead_high` is the 95% interval of how much better the first scores.
        """
        known = {name for each in self._results for name in each.cells["entrant"].unique()}
        for name in {first, second} - known:
            raise unknown_name("entrant", name, known)
        rows = []
        boards = ((each.task, *board) for each in self._results for board in each.measures())
        for task, measure, cells in boards:
            cells = cells[cells["entrant"].isin([first, second]) & (cells["status"] == "ok")]
            both = cells[cells.groupby(DRAW)["entrant"].transform("size") == 2]
            for row in _duels(Contest(task, both), first, second) if len(both) else ():
                rows.append({"task": task.name, "measure": measure, **row})
        if not rows:
            raise InputError(f"{first} and {second} have no finished cell of a measure in common")
        return pd.DataFrame(rows).dropna(subset=["first", "second"]).reset_index(drop=True)

    def _contests(self) -> Iterator[tuple[Labels, Contest]]:
        for each in self._results:
            for measure, cells in each.measures():
                yield {"task": each.task.name, "measure": measure}, Contest(each.task, cells)

    @cached_property
    def _rankings(self) -> list[tuple[Labels, Ranking]]:
        return [(labels, contest.rank()) for labels, contest in self._contests()]

    def __repr__(self) -> str:
        return repr(self.to_frame()[[*_PLACE, "rank", "entrant", "score", "completed", "planned"]])

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, max_rows=60)


def results_of(board: Leaderboard) -> Sequence[TaskResults]:
    return board._results


def rankings(board: Leaderboard, per_problem: bool = False) -> list[tuple[Labels, Ranking]]:
    """Each ranking with its task and measure, and with `per_problem` its dataset and size."""
    if not per_problem:
        return board._rankings
    return [
        ({**labels, "dataset": dataset, "size": size}, contest.rank(chosen))
        for labels, contest in board._contests()
        for (dataset, size), part in contest.problems.groupby(["dataset", "size"])
        for chosen in [contest.problems.index.isin(part.index)]
    ]


def frame_of(ranked: Sequence[tuple[Labels, Ranking]]) -> pd.DataFrame:
    tables = (_labelled(each.to_frame(), labels) for labels, each in ranked)
    return pd.concat(tables, ignore_index=True)


def caveats(ranked: Sequence[tuple[Labels, Ranking]]) -> list[str]:
    """Each caveat once, with the measures that it concerns unless that is all of them."""
    measures: dict[tuple[str, str], dict[str, None]] = {}
    for labels, ranking in ranked:
        measures.setdefault((labels["task"], ranking.caveat), {})[labels["measure"]] = None
    return [
        caveat if len(measures) == 1 else f"{task} ({', '.join(names)}): {caveat}"
        for (task, caveat), names in measures.items()
        if caveat
    ]


def _duels(contest: Contest, first: str, second: str) -> Iterator[dict[str, Any]]:
    pair = contest.entrants.get_indexer(pd.Index([first, second]))
    datasets = contest.problems["dataset"].to_numpy()
    choices = [(name, datasets == name) for name in np.unique(datasets)]
    for dataset, problems in [*choices, ("all", np.ones(len(datasets), dtype=bool))]:
        scores = contest.scores(problems, pair)
        low, high, better = np.nan, np.nan, "tied"
        if scores.evidence:
            low, high = scores.lead(0, 1)
            better = first if scores.beats(0, 1) else second if scores.beats(1, 0) else better
        values = {"first": scores.values[0], "second": scores.values[1]}
        yield {"dataset": dataset, **values, "lead_low": low, "lead_high": high, "better": better}


def _labelled(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(dict(labels), index=table.index), table], axis=1)
