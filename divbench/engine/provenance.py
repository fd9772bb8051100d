"""What is stored about where a result came from. It names no person, host or folder."""

import contextlib
import os
import platform
import re
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from divbench.catalog.registry import Catalog
from divbench.store.records import Run

_LIBRARIES = ("divbench", "numpy", "scipy", "scikit-learn", "numba")


@cache
def machine() -> str:
    """The kind of machine. Times are compared only between cells that agree on it."""
    processor = platform.machine()
    with contextlib.suppress(OSError):
        about = Path("/proc/cpuinfo").read_text()
        # A virtual machine may give one name to several generations, which the numbers tell apart.
        if named := re.search(r"cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)", about):
            processor = f"{named[3]} (family {named[1]}, model {named[2]})"
    # BLAS then runs as on that other processor, with its speed and its rounding.
    if stand_in := os.environ.get("OPENBLAS_CORETYPE"):
        processor += f" as {stand_in}"
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"


def describe_run(command: str, catalog: Catalog) -> Run:
    versions = {"Python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    for plugin in catalog.plugins:
        if plugin.version and not plugin.is_builtin:
            versions[plugin.name] = plugin.version
    listed = ", ".join(f"{name} {number}" for name, number in versions.items())
    return Run(datetime.now(UTC).isoformat(timespec="seconds"), command, listed)
