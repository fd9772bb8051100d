"""The six hooks. A plugin is a module whose functions of these names carry `@hookimpl`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from divbench.contracts import (
        Bandwidth,
        Dataset,
        Density,
        Entrant,
        Family,
        Measure,
        Ratio,
        Suite,
        Task,
    )

hookspec = pluggy.HookspecMarker("divbench")
hookimpl = pluggy.HookimplMarker("divbench")


@hookspec
def divbench_measures() -> Iterable[Measure | Family]:
    """Yield measures of the distance between two distributions, or families of them."""
    return ()


@hookspec
def divbench_bandwidths() -> Iterable[Bandwidth]:
    """Yield rules for kernel widths."""
    return ()


@hookspec
def divbench_densities(bandwidths: Sequence[Bandwidth]) -> Iterable[Density | Ratio]:
    """Yield models of densities or of their ratio, given every registered bandwidth rule."""
    return ()


@hookspec
def divbench_estimators(
    densities: Sequence[Density], ratios: Sequence[Ratio], measures: Sequence[Measure]
) -> Iterable[Entrant | Family]:
    """Yield estimators, bounds, selectors, splitters or families, given every model and measure.

    It is called again, with that measure alone, when one that a family builds is first asked for.
    """
    return ()


@hookspec
def divbench_datasets() -> Iterable[Dataset]:
    """Yield pairs with a known truth, and labelled tables."""
    return ()


@hookspec
def divbench_tasks(measures: Sequence[Measure]) -> Iterable[Task | Suite]:
    """Yield tasks, and suites that name a plan for one, given every measure."""
    return ()
