"""Turn a request into the cells to run."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from divbench._support.errors import InputError, describe, unknown_name
from divbench.catalog.registry import Catalog
from divbench.contracts import Dataset, Entrant, Pair, Record, Table, Task
from divbench.engine.keys import Keys, digest, table_key
from divbench.engine.sources import Sources
from divbench.engine.suites import MAX_SIZE, whole_number
from divbench.store.records import Series, without_version

MAX_CELLS = 20_000_000
Finished = Mapping[tuple[str, str, int], set[int]]


@dataclass(frozen=True)
class Request:
    """What to run. Names may be globs, and what is empty or None comes from the task.

    With `skip_missing`, a table that is not at hand is noted instead of refused. `exact_sizes`
    gives each dataset's sizes outright, in place of `sizes` as the task would fit them.
    """

    task: Task
    estimators: Sequence[str | Entrant]
    datasets: Sequence[str | Dataset]
    sizes: Sequence[int] = ()
    repeats: int | None = None
    seed: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    skip_missing: bool = False
    exact_sizes: Mapping[str, Sequence[int]] | None = None


@dataclass(frozen=True)
class Batch:
    """The cells that see the same samples."""

    task: str
    seed: int
    parameters: Mapping[str, Any]
    dataset: str
    size: int
    repeat: int
    entrants: tuple[str, ...]
    in_fresh_worker: bool = False


@dataclass
class Plan:
    """The cells of a request: each series, at each of its dataset's sizes, `repeats` times.

    `own_repeats` replaces that number for a dataset and size. `sources` has the files of users'
    code behind the cells, and `unversioned` the keys of the problems and entrants with no revision.
    """

    task: Task
    repeats: int
    seed: int
    parameters: Mapping[str, Any]
    entrants: dict[str, Entrant]
    datasets: dict[str, Dataset] = field(default_factory=dict)
    sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    own_repeats: dict[tuple[str, int], int] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    sources: Sources = field(default_factory=dict)
    unversioned: set[str] = field(default_factory=set)

    @property
    def records(self) -> list[Task | Dataset | Entrant]:
        return [self.task, *self.datasets.values(), *self.entrants.values()]

    def is_unversioned(self, key: str) -> bool:
        return without_version(key) in self.unversioned

    def batch(self, dataset: str, size: int, repeat: int, entrants: Sequence[str]) -> Batch:
        setting = (self.task.name, self.seed, self.parameters)
        return Batch(*setting, dataset, size, repeat, tuple(entrants))

    def repeats_at(self, dataset: str, size: int) -> int:
        return self.own_repeats.get((dataset, size), self.repeats)

    def cell_count(self, series: Series) -> int:
        return sum(self.repeats_at(series.dataset, size) for size in self.sizes[series.dataset])

    def pending(self, finished: Finished) -> Iterator[Batch]:
        """What is left, a whole repeat at a time, so that an interrupted run is still balanced."""
        missing: dict[int, dict[tuple[str, int], list[str]]] = {}
        for series in self.series:
            for size in self.sizes[series.dataset]:
                done = finished.get((series.dataset, series.entrant, size), ())
                for repeat in set(range(self.repeats_at(series.dataset, size))).difference(done):
                    problems = missing.setdefault(repeat, {})
                    problems.setdefault((series.dataset, size), []).append(series.entrant)
        for repeat in sorted(missing):
            # Largest first, so that no worker is left alone with a long batch at the end.
            for dataset, size in sorted(missing[repeat], key=lambda problem: -problem[1]):
                yield self.batch(dataset, size, repeat, missing[repeat][dataset, size])


def make_plan(request: Request, catalog: Catalog) -> Plan:
    task = request.task
    for name, value in request.parameters.items():
        _check_parameter(task, name, value)
    entrants = catalog.select_entrants(request.estimators or task.estimators, task.kinds)
    plan = Plan(
        task,
        whole_number("repeats", task.repeats if request.repeats is None else request.repeats, 1),
        whole_number("seed", request.seed or 0, 0),
        {**task.parameters, **request.parameters},
        {entrant.name: entrant for entrant in entrants},
    )
    sizes = [whole_number("a size", size, 0, MAX_SIZE) for size in request.sizes or task.sizes]
    key = Keys(catalog)
    entrant_keys = {entrant.name: key(entrant) for entrant in entrants}
    parameters = json.dumps(plan.parameters, sort_keys=True)
    setting = digest(key(task), parameters, plan.seed)
    for dataset in catalog.select_datasets(
        request.datasets or task.datasets, mixed=task.takes_mixed
    ):
        measures = {each.name: task.measure(dataset, each) for each in entrants}
        try:
            if not any(measures.values()):
                raise InputError(f"it does not suit these entrants in the {task.name} task")
            if isinstance(dataset, Pair) and dataset.mixed and not task.takes_mixed:
                raise InputError(f"its rows are not plain numbers, which {task.name} needs")
            dataset, dataset_key, dimension = _load(dataset, key)
            fitted = _sizes_for(dataset, sizes, request, plan.skipped)
        except InputError as error:
            if not request.skip_missing and dataset.name in request.datasets:
                raise InputError(f"cannot use the dataset {dataset.name}: {error}") from error
            plan.skipped.append(f"{dataset.name}: {error}")
            continue
        plan.datasets[dataset.name], plan.sizes[dataset.name] = dataset, fitted
        plan.series += [
            Series(
                *(task.name, measure, dataset.name, dimension, name, str(plan.seed), parameters),
                problem_key=digest(setting, dataset_key),
                entrant_key=digest(entrant_keys[name], measure),
            )
            for name, measure in measures.items()
            if measure
        ]
    plan.sources, plan.unversioned = key.sources, set(_unversioned_keys(plan))
    _check_extent(plan, request)
    return plan


def _unversioned_keys(plan: Plan) -> Iterator[str]:
    def lacks_revision(record: Record) -> bool:
        # A table is keyed by its content, which is better than a revision.
        return any(e.revision is None and not isinstance(e, Table) for e in record.with_parts())

    for series in plan.series:
        if lacks_revision(plan.task) or lacks_revision(plan.datasets[series.dataset]):
            yield series.problem_key
        if lacks_revision(plan.entrants[series.entrant]):
            yield series.entrant_key


def _check_parameter(task: Task, name: str, value: object) -> None:
    if name not in task.parameters:
        raise unknown_name(f"parameter of {task.name}", name, task.parameters)
    default = task.parameters[name]
    alike = {float: (float, int), tuple: (tuple, list)}.get(type(default), (type(default),))
    if default is not None and type(value) not in alike:
        raise InputError(f"{name} takes a value like {json.dumps(default)}, not {value!r}")


def _load(dataset: Dataset, keys: Keys) -> tuple[Dataset, str, int | None]:
    """The dataset ready to travel to workers, its key and its number of features."""
    if isinstance(dataset, Pair):
        return dataset, keys(dataset), dataset.dimension
    try:
        if how_to_get := dataset.missing():
            raise InputError(how_to_get)
        frame = dataset.load()
        key = digest(dataset.name, dataset.roles, table_key(frame))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"loading it failed: {describe(error)}") from error
    loaded = replace(dataset, load=frame.copy, missing=lambda: None)
    return loaded, key, frame.shape[1] - len(dataset.roles)


def _sizes_for(
    dataset: Dataset, sizes: Sequence[int], request: Request, skipped: list[str]
) -> tuple[int, ...]:
    if request.exact_sizes is not None:
        return tuple(request.exact_sizes[dataset.name])
    task = request.task
    # 0 stands for the whole table, where the task itself uses it so.
    if 0 in sizes and 0 not in (*task.sizes, *task.fit_sizes(dataset, [MAX_SIZE])):
        raise InputError("a size must be at least 1, not 0")
    fitted = sorted(set(map(int, task.fit_sizes(dataset, sizes))))
    if isinstance(dataset, Pair) and dataset.max_size and fitted and fitted[-1] > dataset.max_size:
        limit = f"it has only {dataset.max_size} rows a side"
        fitted = [size for size in fitted if size <= dataset.max_size]
        if not fitted:
            raise InputError(f"{limit}; choose smaller --sizes")
        skipped.append(f"the larger sizes of {dataset.name}: {limit}")
    if not fitted:
        raise InputError("none of the sizes suits it")
    return tuple(fitted)


def _check_extent(plan: Plan, request: Request) -> None:
    if not plan.series:
        raise InputError(f"nothing to run; skipped {'; '.join(plan.skipped[:3])}")
    if (cells := sum(map(plan.cell_count, plan.series))) > MAX_CELLS:
        raise InputError(f"{cells:,} cells is past the limit of {MAX_CELLS:,} for one run")
    playing = {series.entrant for series in plan.series}
    for name, entrant in list(plan.entrants.items()):
        if name not in playing:
            del plan.entrants[name]
            if name in request.estimators or entrant in request.estimators:
                plan.skipped.append(f"{name}: none of the datasets has a truth for it, or suits it")
