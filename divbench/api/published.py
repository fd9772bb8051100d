"""Enter newcomers on the cells of the published results."""

from __future__ import annotations

import json
from dataclasses import replace

import pandas as pd

from divbench._support.errors import InputError
from divbench._support.wording import listed
from divbench.catalog.registry import Catalog
from divbench.engine.plan import Plan, Request
from divbench.engine.revisions import Outdated
from divbench.report.stored import Filters, read_current
from divbench.store.database import Database, published_path
from divbench.store.queries import read_task_series
from divbench.store.records import without_version

_INSTEAD = (
    "leave out --published and name the rivals too, as in `divbench compare kl-mine 'kl-*'`,"
    " to run them here"
)


class Published:
    """The published cells that a request asks for, and `request` narrowed to those."""

    def __init__(self, request: Request, catalog: Catalog) -> None:
        database, task = Database(published_path()), request.task
        if not all(isinstance(dataset, str) for dataset in request.datasets):
            raise InputError(f"the published results do not cover your own data; {_INSTEAD}")
        series = read_task_series(database, task.name).values()
        self._outdated = Outdated.of(database, task, catalog)

        published = {each.dataset for each in series}
        chosen = catalog.select_datasets(request.datasets, mixed=True)
        asked = {each.name for each in chosen} or published
        reasons = {
            "not among the published problems": asked - published,
            "published for another revision of the task or the dataset": (
                asked & self._outdated.datasets
            ),
        }
        self._skipped = [
            f"{listed(sorted(names))}: {why}" for why, names in reasons.items() if names
        ]
        usable = published - self._outdated.datasets
        if not asked & usable:
            cause = "; ".join(self._skipped) or f"the task {task.name} has no published results"
            choice = f"choose among {listed(sorted(usable))}; or " if usable else ""
            raise InputError(f"{cause}. Instead, {choice}{_INSTEAD}")

        filters = Filters(task.name, datasets=sorted(asked & usable), sizes=request.sizes)
        cells = read_current(database, filters)[task.name]
        self.request = _narrowed(request, cells)
        self._cells = cells[cells["repeat"] < self.request.repeats]
        # A slow entrant is published at one size, and runs at another if it is asked for by name.
        named = set(request.estimators).difference(cells["entrant"].unique())
        self._keys = {without_version(e.entrant_key) for e in series if e.entrant not in named}

    def narrow(self, plan: Plan) -> None:
        """Leave the newcomers in the plan. Keys decide: a user's record may have a name of ours."""
        plan.skipped += [f"{each}; to rank on them, {_INSTEAD}" for each in self._skipped]
        plan.series = [each for each in plan.series if each.entrant_key not in self._keys]
        # With more repeats than the others had, they would all be ranked as incomplete.
        last = self._cells.groupby(["dataset", "size"], as_index=False)[["repeat"]].max()
        plan.own_repeats = {(name, size): n + 1 for name, size, n in last.itertuples(index=False)}

    def beside(self, own: pd.DataFrame, plan: Plan) -> tuple[pd.DataFrame, list[str]]:
        """The newcomers' cells after those of everyone on the same leaderboards, and notes."""
        rivals = self._cells[self._cells["dataset"].isin(list(plan.datasets))]
        namesake = rivals["entrant"].isin({each.entrant for each in plan.series})
        marked = rivals["entrant"].mask(namesake, rivals["entrant"] + " (published)")
        rivals = rivals.assign(entrant=marked)
        asked = rivals["entrant"].isin(list(plan.entrants))
        rivals = rivals[rivals["measure"].isin({*own["measure"], *rivals.loc[asked, "measure"]})]
        cells = pd.concat([rivals, own], ignore_index=True) if len(own) else rivals
        return cells, list(self._outdated.notes(rivals))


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
