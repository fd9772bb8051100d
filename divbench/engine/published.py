"""Enter newcomers on the cells of the published results."""

from __future__ import annotations

import json
from dataclasses import replace

import pandas as pd

from divbench._support.errors import InputError
from divbench.engine.plan import Plan, Request
from divbench.report.stored import Filters, read_current
from divbench.store.database import Database, published_path
from divbench.store.reading import read_task_series
from divbench.store.records import without_version


class Published:
    """The published cells that a request asks for, and `request` narrowed to those."""

    def __init__(self, request: Request) -> None:
        names = [dataset for dataset in request.datasets if isinstance(dataset, str)]
        if len(names) < len(request.datasets):
            raise InputError("the published results do not cover your own data")
        database = Database(published_path())
        filters = Filters(request.task.name, datasets=names, sizes=request.sizes)
        cells = read_current(database, filters)[request.task.name]
        self.request = _narrowed(request, cells)
        self._cells = cells[cells["repeat"] < self.request.repeats]
        series = read_task_series(database, request.task.name).values()
        self._keys = {without_version(key) for each in series for key in each.keys}

    def narrow(self, plan: Plan) -> None:
        """Leave the newcomers in the plan. Keys decide: a user's record may have a name of ours."""
        others = {each.dataset for each in plan.series if each.problem_key not in self._keys}
        if others == set(plan.datasets):
            raise InputError(f"the published results are for another {plan.task.name} or its data")
        for name in sorted(others):
            del plan.datasets[name], plan.sizes[name]
            plan.skipped.append(f"{name}: it is not the published dataset of that name")
        plan.series = [
            each
            for each in plan.series
            if each.dataset not in others and each.entrant_key not in self._keys
        ]
        # More repeats than the others had on some problem would rank them all as incomplete.
        last = self._cells.groupby(["dataset", "size"], as_index=False)[["repeat"]].max()
        plan.own_repeats = {(name, size): n + 1 for name, size, n in last.itertuples(index=False)}

    def beside(self, own: pd.DataFrame, plan: Plan) -> pd.DataFrame:
        """The newcomers' cells after those of everyone on the same leaderboards."""
        rivals = self._cells[self._cells["dataset"].isin(list(plan.datasets))]
        namesake = rivals["entrant"].isin({each.entrant for each in plan.series})
        marked = rivals["entrant"].mask(namesake, rivals["entrant"] + " (published)")
        rivals = rivals.assign(entrant=marked)
        asked = rivals["entrant"].isin(list(plan.entrants))
        rivals = rivals[rivals["measure"].isin({*own["measure"], *rivals.loc[asked, "measure"]})]
        return pd.concat([rivals, own], ignore_index=True) if len(own) else rivals


def _narrowed(request: Request, cells: pd.DataFrame) -> Request:
    repeats = int(cells["repeat"].max()) + 1
    seed, parameters = int(cells["seed"].iloc[0]), json.loads(cells["parameters"].iloc[0])
    if request.seed not in (None, seed) or {**parameters, **request.parameters} != parameters:
        raise InputError(f"the published results have the seed {seed} and their own parameters")
    if request.repeats is not None:
        if request.repeats > repeats:
            raise InputError(f"the published results have only {repeats} repeats")
        repeats = request.repeats
    sizes = {
        str(dataset): sorted(each.unique().tolist())
        for dataset, each in cells.groupby("dataset")["size"]
    }
    return replace(
        request,
        datasets=list(sizes),
        sizes=sorted(cells["size"].unique().tolist()),
        exact_sizes=sizes,
        repeats=repeats,
        seed=seed,
        parameters=parameters,
        skip_missing=True,
    )
