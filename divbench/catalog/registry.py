"""Everything that the plugins registered, and looking it up by name."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from divbench._support.errors import InputError, unknown_name
from divbench.catalog.plugins import Plugin, PluginFile, load_plugins
from divbench.contracts import (
    Bandwidth,
    Dataset,
    Density,
    Entrant,
    Family,
    Information,
    Measure,
    Pair,
    Ratio,
    Record,
    Suite,
    Table,
    Task,
)
from divbench.contracts.measures import Measures
from divbench.contracts.records import is_named

if TYPE_CHECKING:
    from pluggy import HookImpl

R = TypeVar("R", bound=Record)
E = TypeVar("E", bound=Entrant)
PluginPaths = Sequence[str | os.PathLike[str]]


class Catalog:
    """The records of the installed plugins and of `files`, by name."""

    def __init__(self, files: Sequence[PluginFile] = ()) -> None:
        self.files = tuple(files)
        self.plugins = load_plugins(files)
        self.origin: dict[Record, Plugin] = {}
        self.measures = Measures()
        self.bandwidths: dict[str, Bandwidth] = {}
        self.densities: dict[str, Density] = {}
        self.ratios: dict[str, Ratio] = {}
        self.entrants: dict[str, Entrant] = {}
        self.datasets: dict[str, Dataset] = {}
        self.tasks: dict[str, Task] = {}
        self.suites: dict[str, Suite] = {}
        self._families: dict[str, Family] = {}
        self._aliases: dict[str, Entrant] = {}
        self._collect(
            "divbench_measures", {Measure: self.measures.listed, Family: self.measures.families}
        )
        self._collect("divbench_bandwidths", {Bandwidth: self.bandwidths})
        self._collect("divbench_densities", {Density: self.densities, Ratio: self.ratios})
        self._collect("divbench_estimators", {Entrant: self.entrants, Family: self._families})
        self._collect("divbench_datasets", {Pair: self.datasets, Table: self.datasets})
        self._collect("divbench_tasks", {Task: self.tasks, Suite: self.suites})

    def entrant(self, name: str) -> Entrant:
        """The entrant with this name or alias, or the one a family builds for it."""
        first, *others = self._grid_named(name)
        if others:
            raise InputError(f"{name} has parameters; choose a setting, such as '{first.name}'")
        return first

    def select_entrants(
        self, wanted: Iterable[str | Entrant | Callable[..., Any]], kinds: tuple[type[E], ...]
    ) -> list[E]:
        """Entrants for names, globs and ready-made records, each once, in the order asked for."""
        eligible = {name: each for name, each in self.entrants.items() if isinstance(each, kinds)}
        chosen: dict[str, E] = {}
        for item in wanted:
            if Information in kinds and callable(item) and not isinstance(item, Record):
                item = Information.of(item)
            if not isinstance(item, str):
                found: Sequence[Any] = item.grid if isinstance(item, Entrant) else [item]
            elif is_glob(item) and item not in self.entrants:
                found = self._matching("estimator", item, eligible)
            else:
                found = self._grid_named(item)
            for entrant in found:
                if not isinstance(entrant, kinds):
                    needed = " or ".join(kind.__name__.lower() for kind in kinds)
                    name = getattr(entrant, "name", entrant)
                    raise InputError(f"{name!r} is not of the kind needed here: {needed}")
                if chosen.setdefault(entrant.name, entrant) is not entrant:
                    raise InputError(f"two different entrants are named {entrant.name!r}")
        return list(chosen.values())

    def select_datasets(
        self, wanted: Iterable[str | Dataset], *, mixed: bool = False
    ) -> list[Dataset]:
        """Datasets for names, globs and records, each once. Without `mixed`, tables are numeric."""
        chosen: dict[str, Dataset] = {}
        for item in wanted:
            if isinstance(item, str):
                chosen.update((d.name, d) for d in self._matching("dataset", item, self.datasets))
            else:
                chosen[item.name] = self._with_truths(item)
        return [
            each.as_numbers() if isinstance(each, Table) and each.mixed and not mixed else each
            for each in chosen.values()
        ]

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise self._unknown("task", name, self.tasks)
        return self.tasks[name]

    def suite(self, name: str) -> Suite:
        if name not in self.suites:
            raise self._unknown("suite", name, self.suites)
        return self.suites[name]

    def _with_truths(self, record: R) -> R:
        if isinstance(record, Pair):
            return cast(R, record.with_truths(self.measures))
        return record

    def _matching(self, kind: str, pattern: str, records: Mapping[str, R]) -> list[R]:
        if pattern in records:
            return [records[pattern]]
        found = [record for name, record in records.items() if is_named(name, pattern)]
        if not found:
            raise self._unknown(kind, pattern, records)
        return found

    def _unknown(self, kind: str, name: str, known: Iterable[str]) -> InputError:
        error = unknown_name(kind, name, known)
        broken = [plugin for plugin in self.plugins if plugin.problems]
        if not broken:
            return error
        # The user's own file comes last, and is the likeliest home of the missing name.
        return InputError(f"{error} (plugin {broken[-1].name}: {broken[-1].problems[0]})")

    def _grid_named(self, name: str) -> Sequence[Entrant]:
        if found := self._find_entrant(name):
            return found.grid
        raise self._unknown("estimator", name, self.entrants)

    def _find_entrant(self, name: str) -> Entrant | None:
        if found := self.entrants.get(name) or self._aliases.get(name):
            return found
        for plugin in self.plugins:
            with plugin.guarded(f"building {name!r}"):
                if built := self._built_by(plugin, name):
                    self.origin[built] = plugin
                    known = self.entrants.get(built.name)
                    return known or self._aliases.setdefault(built.name, built)
        return None

    def _built_by(self, plugin: Plugin, name: str) -> Entrant | None:
        """From one of its families, or as what it yields for a measure that is not listed."""
        for family in self._families.values():
            if self.origin[family] is plugin and isinstance(built := family.build(name), Entrant):
                return built
        measure = name.partition("-")[0]
        if measure in self.measures.listed or measure not in self.measures:
            return None
        records = (
            record
            for hook in plugin.hooks.get("divbench_estimators", ())
            if "measures" in hook.argnames
            for record in self._yielded(hook, [self.measures[measure]])
        )
        return next((r for r in records if isinstance(r, Entrant) and r.name == name), None)

    def _collect(self, hook: str, shelves: Mapping[type[Record], dict[str, Any]]) -> None:
        measures = tuple(self.measures.values())
        for plugin in self.plugins:
            for implementation in plugin.hooks.get(hook, ()):
                with plugin.guarded(hook):
                    for record in self._yielded(implementation, measures):
                        self._shelve(record, plugin, shelves)

    def _yielded(self, implementation: HookImpl, measures: Sequence[Measure]) -> Iterator[Record]:
        earlier = {
            "bandwidths": tuple(self.bandwidths.values()),
            "densities": tuple(self.densities.values()),
            "ratios": tuple(self.ratios.values()),
            "measures": tuple(measures),
        }
        records: Any = implementation.function(*map(earlier.get, implementation.argnames)) or ()
        yield from [records] if isinstance(records, Record) else records

    def _shelve(
        self, record: Record, plugin: Plugin, shelves: Mapping[type[Record], dict[str, Any]]
    ) -> None:
        shelf = next((each for kind, each in shelves.items() if isinstance(record, kind)), None)
        if shelf is None:
            expected = " or ".join(kind.__name__ for kind in shelves)
            raise TypeError(f"yielded a {type(record).__name__}, not a {expected}")
        is_entrant = isinstance(record, Entrant)
        if holder := shelf.get(record.name) or (is_entrant and self._aliases.get(record.name)):
            owner = self.origin[holder].name
            plugin.problems.append(f"the name {record.name!r} is already used by {owner}")
            return
        record = self._with_truths(record)
        self.origin[record] = plugin
        if isinstance(record, Entrant) and record.parameters:
            self._aliases[record.name] = record
            for setting in record.grid:
                self._shelve(setting, plugin, shelves)
        else:
            shelf[record.name] = record
        for alias in record.aliases if isinstance(record, Entrant) else ():
            if holder := self.entrants.get(alias) or self._aliases.get(alias):
                owner = self.origin[holder].name
                plugin.problems.append(f"the name {alias!r} is already used by {owner}")
            else:
                self._aliases[alias] = cast(Entrant, record)
        if isinstance(record, Family):
            for member in filter(None, map(record.build, record.members)):
                self._shelve(member, plugin, shelves)


def is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


def load_catalog(plugins: PluginPaths = ()) -> Catalog:
    """The catalog of the installed plugins and these plugin files, as they are on disk now."""
    paths = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    files = tuple(PluginFile.read(path) for path in paths)
    return _catalog_with(files) if files else _installed_catalog()


def _load(files: Sequence[PluginFile] = ()) -> Catalog:
    catalog = Catalog(files)
    for plugin in catalog.plugins:
        for problem in plugin.problems:
            # Not `warnings`, whose filters would hide a clash of names along with lesser things.
            logging.getLogger("divbench").warning("warning: plugin %s: %s", plugin.name, problem)
    return catalog


_installed_catalog = cache(_load)
# Only the latest: loading a file again replaces its module and its text for `inspect`.
_catalog_with = lru_cache(maxsize=1)(_load)
