"""All that a worker needs to know about a plan, in a form that travels."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle

from divbench._support.errors import InputError, describe
from divbench.catalog.plugins import PluginFile
from divbench.catalog.registry import Catalog
from divbench.contracts import Dataset, Entrant, Record, Task
from divbench.engine.keys import record_key
from divbench.engine.sources import Sources, file_digests

_DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True)
class Limits:
    """What one cell may use: seconds, and bytes of memory with its child processes."""

    timeout: float
    memory: float | None = None

    @classmethod
    def of(cls, timeout: float | None, gigabytes: float | None = None) -> Limits:
        for name, value in (("timeout", timeout), ("memory", gigabytes)):
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}")
        return cls(timeout or _DEFAULT_TIMEOUT, gigabytes and gigabytes * 2**30)


@dataclass(frozen=True)
class Requirement:
    """A record that a worker must find, with the same revisions. A plugin file has no version."""

    kind: str
    name: str
    plugin: str
    version: str | None
    key: str


@dataclass(frozen=True)
class Job:
    """Registered records go by name. Others, and tables, are pickled in `shipped`."""

    limits: Limits
    files: tuple[PluginFile, ...]
    sources: Sources
    shipped: Mapping[tuple[str, str], bytes]
    requirements: tuple[Requirement, ...]

    @classmethod
    def of(
        cls,
        records: Iterable[Task | Dataset | Entrant],
        sources: Sources,
        catalog: Catalog,
        limits: Limits,
    ) -> Job:
        shipped, needs = {}, []
        for record in dict.fromkeys(records):
            kind, name = _kind(record), record.name
            if plugin := catalog.origin.get(record):
                needs.append(
                    Requirement(kind, name, plugin.name, plugin.version, record_key(record))
                )
            else:
                shipped[kind, name] = _pickled(record)
        return cls(limits, catalog.files, sources, shipped, tuple(needs))

    def for_other_machines(self) -> Job:
        """Each may have compiled its own copy of an extension."""
        sources = {
            module: {name: hashed for name, hashed in files.items() if name.endswith(".py")}
            for module, files in self.sources.items()
        }
        return replace(self, sources=sources)

    def edited(self, modules: Iterable[str]) -> list[str]:
        """How the files of these top-level modules differ from those that were keyed."""
        return [
            f"has another {name} than the run began with; if it was edited, run again"
            for module in self.sources.keys() & modules
            for name, hashed in file_digests(module).items()
            if self.sources[module].get(name, hashed) != hashed
        ]

    def find(self, kind: str, name: str, catalog: Catalog) -> Any:
        if (kind, name) in self.shipped:
            return pickle.loads(self.shipped[kind, name])
        if kind == "dataset":
            return catalog.select_datasets([name])[0]
        return catalog.task(name) if kind == "task" else catalog.entrant(name)

    def mismatches(self, catalog: Catalog) -> list[str]:
        """How a worker's plugins differ from those that the plan was made with."""
        installed = {plugin.name: plugin for plugin in catalog.plugins}
        found = {}
        for need in self.requirements:
            plugin = installed.get(need.plugin)
            if plugin is None:
                found[need.plugin] = f"lacks the plugin {need.plugin}"
            elif plugin.version != need.version:
                found[need.plugin] = f"has {need.plugin} {plugin.version}, not {need.version}"
            elif not self._has(need, catalog):
                cause = plugin.problems[0] if plugin.problems else f"{need.name} differs"
                found[need.plugin] = f"cannot load the same {need.plugin} ({cause})"
        return list(found.values()) or self.edited(self.sources)

    def _has(self, need: Requirement, catalog: Catalog) -> bool:
        try:
            record = self.find(need.kind, need.name, catalog)
        except InputError:
            return False
        return need.key == record_key(record)


def _kind(record: Task | Dataset | Entrant) -> str:
    if isinstance(record, Task):
        return "task"
    return "entrant" if isinstance(record, Entrant) else "dataset"


def _pickled(record: Record) -> bytes:
    try:
        return bytes(cloudpickle.dumps(record))
    except Exception as error:
        raise InputError(
            f"{record.name} cannot be sent to a worker ({describe(error)});"
            " define it in a plugin file instead"
        ) from error
