"""Describe what is registered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from divbench._support.errors import unknown_name
from divbench.catalog.registry import Catalog, PluginPaths, load_catalog
from divbench.contracts import Dataset, Estimator, Pair, Record

Row = dict[str, Any]


def list_registered(kind: str, *, plugins: PluginPaths = ()) -> list[Row]:
    """Rows for one of: estimators, measures, densities, ratios, bandwidths, datasets, tasks,
    suites and plugins."""
    if kind not in _KINDS:
        raise unknown_name("kind", kind, _KINDS)
    return _KINDS[kind](load_catalog(plugins))


def _described(records: Iterable[Record]) -> list[Row]:
    return [{"name": record.name, "description": record.description} for record in records]


def _entrants(catalog: Catalog) -> list[Row]:
    return [
        {
            "name": name,
            "measure": each.measure if isinstance(each, Estimator) else type(each).__name__.lower(),
            "description": each.description,
        }
        for name, each in catalog.entrants.items()
    ]


def _dataset(dataset: Dataset) -> Row:
    missing = None if isinstance(dataset, Pair) else dataset.missing()
    return {
        "name": dataset.name,
        "kind": "pair" if isinstance(dataset, Pair) else "table",
        "available": missing is None,
        "description": ". ".join(filter(None, [dataset.description.rstrip("."), missing])),
    }


def _plugins(catalog: Catalog) -> list[Row]:
    records = Counter(id(plugin) for plugin in catalog.origin.values())
    return [
        {
            "name": plugin.name,
            "version": plugin.version,
            "records": records[id(plugin)],
            "status": "; ".join(plugin.problems) or "ok",
        }
        for plugin in catalog.plugins
    ]


_KINDS: dict[str, Callable[[Catalog], list[Row]]] = {
    "estimators": _entrants,
    "measures": lambda catalog: _described(catalog.measures.values()),
    "ratios": lambda catalog: _described(catalog.ratios.values()),
    "densities": lambda catalog: _described(catalog.densities.values()),
    "bandwidths": lambda catalog: _described(catalog.bandwidths.values()),
    "datasets": lambda catalog: list(map(_dataset, catalog.datasets.values())),
    "tasks": lambda catalog: _described(catalog.tasks.values()),
    "suites": lambda catalog: _described(catalog.suites.values()),
    "plugins": _plugins,
}
