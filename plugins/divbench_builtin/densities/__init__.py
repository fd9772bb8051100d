"""Kernel densities for every registered bandwidth rule, and nearest-neighbour densities."""

from collections.abc import Iterator, Sequence

import divbench
from divbench_builtin.densities.knn import LISTED_K, knn_density, search_cost
from divbench_builtin.densities.parzen import MODES, parzen_density

__all__ = ["knn_density", "search_cost"]


@divbench.hookimpl
def divbench_densities(bandwidths: Sequence[divbench.Bandwidth]) -> Iterator[divbench.Density]:
    for leave_one_out in (False, True):
        for rule in bandwidths:
            for mode in MODES:
                yield parzen_density(rule, mode, leave_one_out=leave_one_out)
    yield from map(knn_density, LISTED_K)
