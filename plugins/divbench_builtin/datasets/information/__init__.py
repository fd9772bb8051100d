"""Problems of mutual information, and their suites."""

from collections.abc import Iterator

import divbench
from divbench_builtin.datasets.information import (
    beyond_normal,
    categories,
    conditional,
    mutinfo,
    wide,
)
from divbench_builtin.datasets.suites import with_held_out

_UNCONDITIONAL = ("mi-auto", "mi-ksg*", "mi-gaussian")
# name: problems, description, rows, repeats
_SUITES = {
    "mutinfo": (mutinfo, "2 to 8 nats in up to 3 + 3 columns", 10_000, 1),
    "categories": (categories, "information between categories of 5 to 500 levels", 2000, 3),
    "many-columns": (wide, "same-class pairs and latent information", 2000, 1),
    "conditional": (conditional, "information and independence given other columns", 500, 5),
}


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Joint]:
    for module in (beyond_normal, mutinfo, categories, wide, conditional):
        yield from module.problems()


@divbench.hookimpl
def divbench_tasks() -> Iterator[divbench.Suite]:
    yield divbench.Suite(
        "beyond-normal",
        description="Czyz and others' forty problems of mutual information",
        task="information",
        datasets=tuple(each.name for each in beyond_normal.problems()),
        estimators=_UNCONDITIONAL,
        sizes=(4000,),
        repeats=3,
    )
    for name, (module, description, rows, repeats) in _SUITES.items():
        problems = list(module.problems())
        yield from with_held_out(
            name,
            description,
            problems,
            (each.name for each in problems[2::3]),
            task="information",
            estimators=("mi-*",) if module is conditional else _UNCONDITIONAL,
            sizes=(rows,),
            repeats=repeats,
        )
