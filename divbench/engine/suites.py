"""Read a suite from TOML, and check the numbers of any suite."""

from __future__ import annotations

import json
import math
import numbers
import os
import tomllib
from pathlib import Path
from typing import Any

from divbench._support.errors import InputError, unknown_name
from divbench.catalog.registry import Catalog
from divbench.contracts import Suite

MAX_SIZE = 10_000_000
_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "name": (str, "text"),
    "description": (str, "text"),
    "task": (str, "a name"),
    "estimators": (list, 'a list of names, such as ["kl-*"]'),
    "datasets": (list, 'a list of names, such as ["toy1"]'),
    "sizes": (list, "a list of whole numbers"),
    "repeats": (int, "a whole number"),
    "seed": (int, "a whole number"),
    "timeout": ((int, float), "a number of seconds"),
    "parameters": (dict, "a table"),
}


def find_suite(wanted: str | os.PathLike[str] | Suite | None, catalog: Catalog) -> Suite:
    """A registered suite by its name, the one in a TOML file, or for None one that sets nothing."""
    if wanted is None:
        return Suite("defaults")
    if isinstance(wanted, Suite):
        return wanted
    path = Path(wanted)
    if str(wanted) in catalog.suites or not (path.is_file() or path.suffix == ".toml"):
        return catalog.suite(str(wanted))
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        json.dumps(fields)  # a date could not be stored among the parameters
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read the suite {path}: {error}") from error
    for key, value in fields.items():
        if key not in _KEYS:
            raise InputError(f"{path}: {unknown_name('key', key, _KEYS)}")
        kind, expected = _KEYS[key]
        names = value if key in ("estimators", "datasets") else ()
        if not isinstance(value, kind) or not all(isinstance(name, str) for name in names):
            raise InputError(f"{path}: {key} must be {expected}")
    return Suite(**{"name": path.stem, **fields})


def whole_number(name: str, value: Any, lowest: int, highest: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if not lowest <= int(value) <= highest:
        limit = f"at least {lowest}" if int(value) < lowest else f"at most {highest:,}"
        raise InputError(f"{name} must be {limit}, not {value}")
    return int(value)
