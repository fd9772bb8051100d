"""Find and import plugins, so that a broken one costs only itself."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import linecache
import os
import re
import sys
import tokenize
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np
import pluggy

from divbench._support.errors import InputError, describe
from divbench._support.stdout import prints_to_stderr
from divbench.contracts import hookspecs

_FOLDERS: set[str] = set()


@dataclass(frozen=True)
class PluginFile:
    """A plugin without packaging. It travels to workers as text, so they need no shared disk."""

    path: Path
    source: str

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> PluginFile:
        try:
            with tokenize.open(path) as file:
                return cls(Path(path).resolve(), file.read())
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"cannot read the plugin {path}: {describe(error)}") from error

    def load(self) -> types.ModuleType:
        filename, folder = str(self.path), str(self.path.parent)
        code = compile(self.source, filename, "exec", dont_inherit=True)
        if folder not in sys.path:
            sys.path.append(folder)
        _FOLDERS.add(folder)
        importlib.invalidate_caches()
        self._refuse_clashing_helpers()
        # Under its own name where that is free, so that processes it starts can import it too.
        name = self.path.stem
        if not name.isidentifier() or _origin(name) != filename:
            name = f"divbench_plugin_{hashlib.sha256(filename.encode()).hexdigest()[:12]}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__, module.__spec__ = filename, ModuleSpec(name, None, origin=filename)
        # `inspect` must see the text that runs, whatever is on the disk by then.
        linecache.cache[filename] = (0, None, self.source.splitlines(keepends=True), filename)
        exec(code, module.__dict__)
        return module

    def _refuse_clashing_helpers(self) -> None:
        """Python has one module of a name, so another plugin's helper would stand in for ours."""
        for name in re.findall(r"^\s*(?:from|import) (\w+)", self.source, re.MULTILINE):
            ours = self.path.with_name(f"{name}.py")
            found = Path(_origin(name) or ours)
            if ours.exists() and found != ours and str(found.parent) in _FOLDERS:
                raise ImportError(f"{ours} has the name of {found}; rename one of them")


def _origin(module: str) -> str | None:
    with contextlib.suppress(ValueError):  # a module without a spec, such as __main__
        spec = importlib.util.find_spec(module)
        return spec.origin if spec else None
    return None


@dataclass
class Plugin:
    """One plugin, and what went wrong with it. `version` is None for a file.

    `source` is that file, or the name of an installed plugin's module.
    """

    name: str
    version: str | None
    source: PluginFile | str
    hooks: dict[str, list[pluggy.HookImpl]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def is_builtin(self) -> bool:
        return self.name.startswith("builtin.") and self.version is not None

    @contextlib.contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        """Run its code: note a failure instead of raising, and contain its prints and `seterr`."""
        try:
            with prints_to_stderr(), np.errstate():
                yield
        except (Exception, SystemExit) as error:
            self.problems.append(f"{doing} failed: {describe(error)}")


def load_plugins(files: Sequence[PluginFile]) -> list[Plugin]:
    """The builtins, other installed plugins, then the files. Earlier ones keep their names."""
    points = sorted(
        entry_points(group="divbench"),
        key=lambda point: not (point.dist and point.dist.name == "divbench"),
    )
    found: list[tuple[Plugin, Callable[[], object]]] = [
        (Plugin(point.name, point.dist.version if point.dist else "", point.module), point.load)
        for point in points
    ]
    found += [(Plugin(file.path.name, None, file), file.load) for file in dict.fromkeys(files)]
    for plugin, load in found:
        with plugin.guarded("loading"):
            _find_hooks(plugin, load())
            if not plugin.hooks and not plugin.problems:
                plugin.problems.append("no function is marked with @divbench.hookimpl")
    return [plugin for plugin, _ in found]


def _find_hooks(plugin: Plugin, module: Any) -> None:
    """Those of a module, then those of the submodules that its `divbench_modules` names."""
    # A manager each: a shared one would drop a reused name silently and blame no one for a typo.
    manager = pluggy.PluginManager("divbench")
    manager.add_hookspecs(hookspecs)
    manager.register(module, plugin.name)
    for caller in manager.get_hookcallers(module) or []:
        if caller.has_spec():
            plugin.hooks.setdefault(caller.name, []).extend(caller.get_hookimpls())
        else:
            plugin.problems.append(f"unknown hook {caller.name!r}")
    for name in getattr(module, "divbench_modules", ()):
        _find_hooks(plugin, importlib.import_module(f"{module.__name__}.{name}"))
