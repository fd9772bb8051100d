"""Digests that change when stored results may no longer hold. `rechecks` seeks the rest."""

from __future__ import annotations

import contextlib
import dataclasses
import dis
import hashlib
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from divbench.catalog.plugins import PluginFile
from divbench.catalog.registry import Catalog
from divbench.contracts import Record
from divbench.engine.sources import Sources, own_sources, plugin_sources

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = (str, bytes, int, float, complex, range, slice, np.generic, PurePath, type(None))
_UNKEYED_FIELDS = ("description", "parts", "aliases", "weaknesses", "glossary", "literature")
_DEEPEST = 100


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def record_key(record: Record, code_key: Callable[[Record], str] = lambda record: "") -> str:
    """By its revision, or without one by `code_key`; and by the keys of its parts."""
    own = code_key(record) if record.revision is None else record.revision
    return digest(record.name, own, [record_key(part, code_key) for part in record.parts])


def table_key(frame: pd.DataFrame) -> str:
    """By content, so that the same table has the same key whatever file held it."""
    hashed = hashlib.sha256()
    for name, column in frame.items():
        hashed.update(ascii(name).encode())
        if column.dtype.kind in "biuf":
            hashed.update(column.to_numpy("<f8", na_value=np.nan).tobytes())
        else:
            hashed.update(ascii(column.tolist()).encode())
    return hashed.hexdigest()[:16]


class Keys:
    """Gives the keys of records. `sources` gathers the files of users' code behind them."""

    def __init__(self, catalog: Catalog) -> None:
        self.sources: Sources = {}
        self._origin = catalog.origin
        self._by_owner: dict[int, str] = {}

    def __call__(self, record: Record) -> str:
        for each in record.with_parts():  # with a revision too, it must not change during a run
            if not (each in self._origin and self._origin[each].is_builtin):
                self._code_key(each)
        return record_key(record, self._code_key)

    def _code_key(self, record: Record) -> str:
        plugin = self._origin.get(record)
        if (owner := id(plugin or record)) not in self._by_owner:
            if plugin:
                sources, file = plugin_sources(plugin), plugin.source
                code = file.source if isinstance(file, PluginFile) else plugin.version
            else:
                outline, fields = _Outline(), [each.name for each in dataclasses.fields(record)]
                code = outline([getattr(record, n) for n in fields if n not in _UNKEYED_FIELDS])
                sources = own_sources(outline.modules)
            self.sources = sources | self.sources
            self._by_owner[owner] = digest(code, list(sources.values()))
        return self._by_owner[owner]


class _Outline:
    """Digests what a notebook or script defines, which has no file of its own to go by.

    It stops at anything imported, and notes its module in `modules`.
    """

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._known: dict[int, tuple[object, str]] = {}  # with the value, so that its id stays

    def __call__(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._known and depth < _DEEPEST:
            self._known[id(value)] = (value, "...")
            parts = [self(part, depth + 1) for part in self._parts(value)]
            self._known[id(value)] = (value, digest(*parts))
        return self._known.get(id(value), (value, "..."))[1]

    def _parts(self, value: Any) -> Iterable[object]:
        match value:
            case Record() if value.revision is not None:
                return [record_key(value)]
            case np.ndarray() if value.dtype.names:  # without the padding between its fields
                return [value[name] for name in value.dtype.names]
            case np.ndarray() if not value.dtype.hasobject:
                return [value.shape, hashlib.sha256(value.tobytes()).digest()]
            case np.random.Generator() | np.random.RandomState() | random.Random():
                return [type(value)]  # its state differs from one process to the next
            case dict():
                return list(value.items())
            case set() | frozenset():
                return sorted(map(self, value))
            case list() | tuple():
                return value
            case CodeType():
                self.modules.update(_names(value, "IMPORT_NAME"))
                return [value.co_code, value.co_names, value.co_consts]
            case CellType():
                with contextlib.suppress(ValueError):  # not yet assigned
                    return [value.cell_contents]
                return []
            case ModuleType():
                self.modules.add(value.__name__)
                return [value.__name__]
            case FunctionType():
                code, scope = value.__code__, value.__globals__
                used = {name: scope.get(name) for name in _names(code, "LOAD_GLOBAL", "LOAD_NAME")}
                bound = [value.__closure__, value.__defaults__, value.__kwdefaults__]
                return [code, bound, _imported(scope.get("__name__")) or used]
            case type():
                members = vars(value).items()
                own = {n: each for n, each in members if callable(each) or not n.startswith("__")}
                return [value.__qualname__, _imported(value.__module__) or [value.__bases__, own]]
            case property():
                return [value.fget]
        if inspect.getattr_static(value, "__wrapped__", None) is not None:
            return [value.__wrapped__]  # static, cached and compiled functions
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # anything may refuse to be pickled
            return [type(value)]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _imported(module: str | None) -> ModuleType | None:
    return None if module in (None, "__main__") else sys.modules.get(str(module))


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in operations:
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _names(instruction.argval, *operations)
