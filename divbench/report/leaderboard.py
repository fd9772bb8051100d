"""The ranked view of some cells."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from divbench._support.errors import InputError, unknown_name
from divbench._support.wording import listed
from divbench.catalog.registry import Catalog, load_catalog
from divbench.contracts.records import grid_name
from divbench.report.bootstrap import gaps, intervals
from divbench.report.ranking import Contest, Ranking
from divbench.report.results import DRAW, TaskResults, outside_datasets
from divbench.report.verdict import podium, size_words

_PLACE = ["task", "measure"]


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Entrants ranked within each task and measure.

    `skipped` says what was left out and why, and `notes` what else to know. After `compare`,
    `failed` counts its own cells that ended in an error, a time-out or a crash. `datasets` and
    `one_size` narrow the rankings, as a `Contest` explains.
    """

    results: Sequence[TaskResults]
    catalog: Catalog = field(default_factory=load_catalog)
    skipped: Sequence[str] = ()
    remarks: Sequence[str] = ()
    failed: int = 0
    runs: pd.DataFrame | None = None
    datasets: frozenset[str] | None = None
    one_size: bool = False

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._scope, *caveats(self.rankings()))

    def outside(self) -> Leaderboard:
        """The same, on only those problems that come from the literature."""
        remark = "only the problems from the literature are ranked"
        board = replace(self, datasets=outside_datasets(self.catalog))
        if not board.contests:
            raise InputError("none of these problems comes from the literature")
        return replace(board, remarks=(*self.remarks, remark))

    def best_settings(self) -> Leaderboard:
        """With each grid of entrants, such as `kl-mine[k=3]` and `kl-mine[k=5]`, cut to its best.

        The best is chosen on these same results, which flatters it, and `notes` says so.
        """
        worse: set[tuple[str, str, str]] = set()
        kept: list[str] = []
        for ranking in self.rankings():
            task, measure = (ranking.labels[key] for key in _PLACE)
            grids: dict[str, list[str]] = {}
            for name in ranking.columns["entrant"]:
                if grid_name(name) != name:
                    grids.setdefault(grid_name(name), []).append(name)
            for best, *others in grids.values():
                worse |= {(task, measure, name) for name in others}
                kept += [f"{best} (best of {1 + len(others)})"] * bool(others)
        if not kept:
            return self
        results = [
            replace(each, cells=each.cells[~keys.isin(worse)])
            for each in self.results
            for keys in [pd.MultiIndex.from_frame(each.cells[[*_PLACE, "entrant"]])]
        ]
        remark = (
            "each grid shows only its best setting, which was chosen afterwards on these same"
            f" results and so looks better than it is: {listed(dict.fromkeys(kept))}"
        )
        return replace(self, results=results, remarks=(*self.remarks, remark))

    def to_frame(self, *, per_problem: bool = False) -> pd.DataFrame:
        """A row per entrant and measure; with `per_problem`, for each dataset and size apart."""
        return frame_of(self.rankings(per_problem))

    def summary(self) -> pd.DataFrame:
        """For each measure, a row for the winner, the runner-up and the best of each baseline.

        `role` says which, and `rank` is as printed: "1=" for a tie.
        """
        columns = [*_PLACE, "role", "entrant", "rank", "score", "completed", "planned"]
        rows = [
            {**row, **ranking.labels, "role": role}
            for ranking in self.rankings()
            for role, row in podium(ranking).items()
        ]
        return pd.DataFrame(rows, columns=columns)

    def to_html(self) -> str:
        """The report: one page that works offline, with tables, figures and explanations."""
        from divbench.report.html.leaderboard_page import leaderboard_page

        notes = [*(f"left out {each}" for each in self.skipped), *self.remarks]
        return leaderboard_page(self.contests, self.catalog, self.runs, notes)

    def missing(self) -> pd.DataFrame:
        """How many cells of each entrant have no value, by status, reason, dataset and size.

        A cell is "not run" where another entrant has that draw and this one has no outcome.
        """
        tables = {
            (each.task.name, each.measure): each.missing(each.usual) for each in self.contests
        }
        return pd.concat(tables, names=_PLACE).reset_index(_PLACE).reset_index(drop=True)

    def head_to_head(self, first: str, second: str) -> pd.DataFrame:
        """Two entrants' scores on the cells that both finished: on each dataset, then on all.

        `lead_low` to `lead_high` is the 95% interval of how much better the first scores.
        """
        known = {name for each in self.contests for name in each.entrants}
        for name in {first, second} - known:
            raise unknown_name("entrant", name, known)
        rows: list[dict[str, Any]] = []
        for contest in self.contests:
            cells = contest.finished_cells(contest.entered)
            cells = cells[cells["entrant"].isin([first, second])]
            if len(both := cells[cells.groupby(DRAW)["entrant"].transform("size") == 2]):
                rows += _duels(Contest(replace(contest.task, references=()), both), first, second)
        if not rows:
            raise InputError(f"{first} and {second} have no finished cell of a measure in common")
        return pd.DataFrame(rows).dropna(subset=["first", "second"]).reset_index(drop=True)

    @cached_property
    def contests(self) -> list[Contest]:
        contests = []
        for each in self.results:
            for name, cells in each.measures():
                measure = self.catalog.measures.get(name)
                limits = measure.range if measure else (-np.inf, np.inf)
                contests.append(Contest(each.task, cells, limits, self.datasets, self.one_size))
        return [each for each in contests if each.entered.any()]

    def rankings(self, per_problem: bool = False) -> list[Ranking]:
        if not per_problem:
            return self._rankings
        return [
            each.rank(each.problems.index.isin(part.index), dataset=dataset, size=size)
            for each in self.contests
            for (dataset, size), part in each.problems[each.entered].groupby(["dataset", "size"])
        ]

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [each.rank(each.usual) for each in self.contests]

    @property
    def _scope(self) -> list[str]:
        narrowed = [
            f"{each.measure} at {size_words(each.task, [each.usual_size])}"
            for each in self.contests
            if each.usual_size is not None
        ]
        why = "since not every entrant was run at the others (--sizes chooses them)"
        return [*self.remarks, *[f"ranked at one size, {why}: {listed(narrowed)}"] * bool(narrowed)]

    def __repr__(self) -> str:
        table = self.to_frame()[[*_PLACE, "rank", "entrant", "score", "completed", "planned"]]
        return "\n".join([repr(table), *(f"note: {each}" for each in self._scope)])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>Note: {html.escape(each)}</p>" for each in self._scope)
        return self.to_frame().to_html(index=False, max_rows=60) + notes


def frame_of(rankings: Sequence[Ranking]) -> pd.DataFrame:
    return pd.concat([each.to_frame() for each in rankings], ignore_index=True)


def caveats(rankings: Sequence[Ranking]) -> list[str]:
    """Each caveat once, with the measures that it concerns unless that is all of them."""
    measures: dict[tuple[str, str], dict[str, None]] = {}
    for each in rankings:
        measures.setdefault((each.task.name, each.caveat), {})[each.labels["measure"]] = None
    return [
        caveat if len(measures) == 1 else f"{task} ({', '.join(names)}): {caveat}"
        for (task, caveat), names in measures.items()
        if caveat
    ]


def _duels(contest: Contest, first: str, second: str) -> Iterator[dict[str, Any]]:
    datasets = contest.problems["dataset"].to_numpy()
    choices = [(name, datasets == name) for name in np.unique(datasets)]
    for dataset, problems in [*choices, ("all", contest.entered)]:
        ranking = contest.rank(problems, dataset=dataset)
        ahead, _ = ranking.rows
        order = [0, 1] if ahead["entrant"] == first else [1, 0]
        low, high = intervals(gaps(*ranking.losses[order])) if ranking.evidence else (np.nan,) * 2
        yield {
            **ranking.labels,
            **dict(zip(["first", "second"], ranking.columns["score"][order], strict=True)),
            "lead_low": low,
            "lead_high": high,
            "better": ahead["entrant"] if ranking.evidence and ahead["rank"] == "1" else "tied",
        }
