"""Find the files that a user's own code is in, and digest them."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from divbench.catalog.plugins import Plugin, PluginFile

# For each top-level module, the digest of each of its files by name.
Sources: TypeAlias = dict[str, dict[str, str]]

_CODE_SUFFIXES = (".py", ".so", ".pyd")


def plugin_sources(plugin: Plugin) -> Sources:
    """Its package, or the modules that its file imports, with the user's own that those import."""
    if isinstance(plugin.source, PluginFile):
        return own_sources(_imports(plugin.source.source), plugin.source.path.parent)
    package = plugin.source.partition(".")[0]
    return own_sources([package]) or {package: file_digests(package)}


def own_sources(modules: Iterable[str], home: Path | None = None) -> Sources:
    """These modules and all that they import, short of libraries. None in `home` is a library."""
    found: Sources = {}
    waiting, seen = list(modules), {"divbench", *sys.stdlib_module_names}
    while waiting:
        module = waiting.pop().partition(".")[0]
        if module not in seen and any(_is_own(place, home) for place in _places(module)):
            found[module] = file_digests(module)
            for path in _files(module).values():
                waiting += _imports(path.read_bytes()) if path.suffix == ".py" else ()
        seen.add(module)
    return dict(sorted(found.items()))


def file_digests(module: str) -> dict[str, str]:
    """Of a top-level module's source files and compiled extensions, as they are on disk now."""
    files = _files(module)
    return {name: hashlib.sha256(files[name].read_bytes()).hexdigest() for name in sorted(files)}


def _is_own(place: Path, home: Path | None) -> bool:
    """Installers leave their records beside a library, wherever they put it."""
    return place.parent == home or not any(place.resolve().parent.glob("*.dist-info"))


def _places(module: str) -> list[Path]:
    """A package's folders, or a module's file."""
    with contextlib.suppress(ImportError, ValueError):  # a module without a spec, such as __main__
        if spec := importlib.util.find_spec(module):
            file = [spec.origin] if spec.origin else []
            return [Path(each) for each in spec.submodule_search_locations or file]
    return []


def _files(module: str) -> dict[str, Path]:
    files = {
        path.relative_to(place.parent).as_posix(): path
        for place in _places(module)
        for path in (place.rglob("*") if place.is_dir() else [place])
        if path.suffix in _CODE_SUFFIXES and path.is_file()
    }
    return {name: path for name, path in files.items() if "/." not in name}  # not editors' copies


@lru_cache(maxsize=4096)
def _imports(source: str | bytes) -> tuple[str, ...]:
    """Those inside functions too."""
    found: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError):
        statements: list[ast.AST] = [ast.parse(source)]
        for node in statements:
            statements += (n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr))
            if isinstance(node, ast.Import):
                found += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                found.append(node.module)
    return tuple(found)
