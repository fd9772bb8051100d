"""Find the published results that the installed code would not give."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from divbench._support.errors import InputError
from divbench._support.wording import listed
from divbench.catalog.registry import Catalog
from divbench.contracts import Task
from divbench.engine.plan import Plan, Request, make_plan
from divbench.store.database import Database
from divbench.store.queries import read_series
from divbench.store.records import without_version

_MOST_NAMES = 3


@dataclass(frozen=True)
class Outdated:
    """The datasets and entrants that one task has published at an earlier revision.

    A change to the task or to its defaults outdates all its datasets. `absent` entrants are not
    installed, and so cannot be judged; nor can a table that is not at hand. `keys` are today's.
    """

    task: str
    datasets: frozenset[str]
    entrants: frozenset[str]
    absent: frozenset[str]
    keys: frozenset[str]

    @classmethod
    def of(cls, database: Database, task: Task, catalog: Catalog) -> Outdated:
        stored = read_series(database).query("current and task == @task.name")
        names, datasets = set(stored["entrant"]), set(stored["dataset"])
        installed, today = set(_installed(names, catalog)), []
        if installed and (known := datasets & catalog.datasets.keys()):
            with suppress(InputError):  # none of them suits the task now
                today = plan_of(task, installed, known, catalog).series
        keys = {key for each in today for key in each.keys}
        changed, revised = (
            set(stored.loc[~stored[key].map(without_version).isin(keys), name])
            for key, name in (("problem_key", "dataset"), ("entrant_key", "entrant"))
        )
        judged = {each.dataset for each in today}
        return cls(
            task.name,
            frozenset((changed & judged) | (datasets - catalog.datasets.keys())),
            frozenset(revised & {each.entrant for each in today}),
            frozenset(names - installed),
            frozenset(keys),
        )

    def covers(self, cells: pd.DataFrame) -> pd.Series[bool]:
        return cells["dataset"].isin(self.datasets) | cells["entrant"].isin(self.entrants)

    def notes(self, cells: pd.DataFrame) -> Iterator[str]:
        """On those that are among `cells`."""
        for column, names, changed in (
            ("dataset", self.datasets, "the task or the dataset"),
            ("entrant", self.entrants, "the entrant"),
        ):
            if shown := sorted(names.intersection(cells[column].unique())):
                yield (
                    f"the published {self.task} results for {listed(shown, _MOST_NAMES)} are from"
                    f" an earlier revision of {changed}, so `compare` may now give other values"
                )


def plan_of(
    task: Task, entrants: Collection[str], datasets: Collection[str], catalog: Catalog
) -> Plan:
    """With the task's own seed and parameters, as the published results have, for any size."""
    sizes = dict.fromkeys(datasets, (1,))  # they are no part of a key
    request = Request(task, sorted(entrants), sorted(sizes), skip_missing=True, exact_sizes=sizes)
    return make_plan(request, catalog)


def _installed(names: Collection[str], catalog: Catalog) -> Iterator[str]:
    for name in names:
        with suppress(InputError):
            yield catalog.entrant(name).name
