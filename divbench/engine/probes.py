"""Choose the stored cells to recompute, as a test of whether the rest still hold."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from divbench._support.errors import InputError
from divbench.catalog.registry import Catalog
from divbench.engine.plan import Plan, Request, make_plan
from divbench.store.database import Database
from divbench.store.queries import read_outcomes, read_task_series
from divbench.store.records import Outcome, Place, Series, Status, without_version

_REPEATS_TO_CHOOSE_FROM = 3


@dataclass(frozen=True)
class Probe:
    """A stored cell, and a plan that can recompute it."""

    series: Series
    stored: Outcome
    plan: Plan


class Probes:
    """A cell of each entrant and problem that has no revision; with `every_cell`, all the plan's.

    `unchecked` has a note on each whose stored cells cannot be recomputed.
    """

    def __init__(self, plan: Plan, catalog: Catalog, database: Database, every_cell: bool) -> None:
        self._plan, self._catalog, self._database = plan, catalog, database
        self._stored = read_task_series(database, plan.task.name)
        self._latest = {
            without_version(key): key for series in self._stored.values() for key in series.keys
        }
        self.series = [series.at(self._latest) for series in plan.series]
        self._planned = {series.keys for series in self.series}
        self.by_place: dict[Place, Probe] = {}
        self.unchecked: list[str] = []
        if every_cell:
            self._add_every_cell()
        self._add_one_for_each_unversioned()

    def is_planned(self, series: Series, cell: Outcome) -> bool:
        return (
            series.keys in self._planned
            and cell.size in self._plan.sizes[series.dataset]
            and cell.repeat < self._plan.repeats_at(series.dataset, cell.size)
        )

    def _add_every_cell(self) -> None:
        ids = [number for number, series in self._stored.items() if series.keys in self._planned]
        for number, cells in read_outcomes(self._database, ids, self._plan.repeats).items():
            for cell in cells:
                if self.is_planned(self._stored[number], cell):
                    self._add(self._stored[number], cell)

    def _add_one_for_each_unversioned(self) -> None:
        """Outside the plan if need be, since leaderboards pool those cells with the new ones."""
        names = {
            key: name
            for series in self.series
            for key, name in zip(series.keys, (series.dataset, series.entrant), strict=True)
            if self._plan.is_unversioned(key)
        }
        ids = [number for number, series in self._stored.items() if names.keys() & series.keys]
        choices: defaultdict[str, dict[Series, Outcome]] = defaultdict(dict)
        for series, cell in self._best_first(
            read_outcomes(self._database, ids, _REPEATS_TO_CHOOSE_FROM)
        ):
            for key in names.keys() & series.keys:
                choices[key].setdefault(series, cell)
        for key, cells in choices.items():
            if not any(self._add(series, cell) for series, cell in cells.items()):
                self._note_unchecked(names[key], cells)

    def _best_first(self, stored: Mapping[int, list[Outcome]]) -> Iterator[tuple[Series, Outcome]]:
        ranked = []
        for number, cells in stored.items():
            series, alike = self._stored[number], Counter(str(cell.metrics) for cell in cells)
            for cell in cells:
                drawbacks = (
                    cell.status is not Status.ok,
                    not self.is_planned(series, cell),
                    alike[str(cell.metrics)] > 1,  # as when clipped to 0, which hides a change
                    all(map(self._plan.is_unversioned, series.keys)),  # either could be the cause
                    cell.seconds or 0,
                )
                ranked.append((drawbacks, series, cell))
        return ((series, cell) for _, series, cell in sorted(ranked, key=lambda each: each[0]))

    def _add(self, series: Series, cell: Outcome) -> bool:
        plan = self._plan if series.keys in self._planned else self._plan_for(series, cell)
        if plan is None:
            return False
        return self.by_place.setdefault(cell.place, Probe(series, cell, plan)).series == series

    def _plan_for(self, series: Series, cell: Outcome) -> Plan | None:
        """None if its dataset or entrant is not at hand as it was."""
        request = Request(
            self._plan.task,
            [self._plan.entrants.get(series.entrant, series.entrant)],
            [self._plan.datasets.get(series.dataset, series.dataset)],
            seed=int(series.seed),
            parameters=json.loads(series.parameters),
            exact_sizes={series.dataset: [cell.size]},
        )
        try:
            plan = make_plan(request, self._catalog)
        except InputError:
            return None
        return plan if plan.series[0].at(self._latest).keys == series.keys else None

    def _note_unchecked(self, name: str, stored: Iterable[Series]) -> None:
        superseded = {(series.dataset, series.entrant) for series in self.series}
        if pooled := [each for each in stored if (each.dataset, each.entrant) not in superseded]:
            self.unchecked.append(
                f"{name} is taken to be as it was when {pooled[0].entrant} ran on"
                f" {pooled[0].dataset}, which cannot be recomputed here"
            )
