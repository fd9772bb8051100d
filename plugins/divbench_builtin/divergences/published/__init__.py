"""The study's measures on every registered density, and the spanning-tree estimator."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import divbench
from divbench_builtin.densities import knn_density, search_cost
from divbench_builtin.divergences.published.measures import MEASURES, DensityMeasure, readouts
from divbench_builtin.divergences.published.spanning_tree import (
    dp_between_subjects,
    dp_from_spanning_tree,
    tree_rate,
)
from divbench_builtin.divergences.published.weaknesses import knn_weaknesses

_KNN_NAME = re.compile(r"(kl|j|js|ise)(?:-knn|2)-k([1-9][0-9]{0,8})")
_KNN_DENSITY = re.compile(r"knn-k([0-9]+)")
_STUDY_PARZEN = re.compile(r"parzen-((?:rot|ml|amise)[12][cs])")


@divbench.hookimpl
def divbench_estimators(
    densities: Sequence[divbench.Density],
) -> Iterator[divbench.Estimator | divbench.Family]:
    for measure in MEASURES:
        yield from (_estimator(measure, each) for each in densities if measure in readouts(each))
    yield divbench.Family(
        "MEASURE-knn-kN", _knn_estimator, description="kl, j, js or ise with any k", revision=1
    )
    yield divbench.Estimator(
        "dp-mst",
        "dp",
        dp_from_spanning_tree,
        description="edges between the samples in their minimum spanning tree",
        revision=1,
        setup=_warm_up,
        cost=lambda n, m, d: 1.5 * search_cost(n + m, n + m, d, 8),
        crossing_rate=tree_rate,
        between_subjects=dp_between_subjects,
    )


def _estimator(measure: str, density: divbench.Density) -> divbench.Estimator:
    knn = _KNN_DENSITY.fullmatch(density.name)
    return divbench.Estimator(
        f"{measure}-{density.name}",
        measure,
        DensityMeasure(measure, density),
        description=density.description,
        revision=1,
        parts=(density,),
        aliases=_study_codes(measure, density.name),
        setup=_warm_up,
        cost=density.cost,
        weaknesses=knn_weaknesses(measure, int(knn[1])) if knn else {},
    )


def _knn_estimator(name: str) -> divbench.Estimator | None:
    match = _KNN_NAME.fullmatch(name)
    return _estimator(match[1], knn_density(int(match[2]))) if match else None


def with_k_capped(estimator: divbench.Estimator, rows_of_q: int) -> divbench.Estimator:
    """A kNN estimator with no more neighbours than Q offers; any other estimator as it is."""
    if match := _KNN_NAME.fullmatch(estimator.name):
        # Only `kl` never looks for the neighbours of a row of Q among Q's other rows.
        available = rows_of_q - (match[1] != "kl")
        if int(match[2]) > available:
            return _estimator(match[1], knn_density(available))
    return estimator


def fit_and_readouts(
    estimator: divbench.Estimator,
) -> tuple[divbench.Density | divbench.Estimator, Mapping[str, Callable[[Any], float]]]:
    """The costly step of any estimator, and each measure that can be read off its result."""
    if isinstance(estimator.function, DensityMeasure):
        return estimator.function.density, readouts(estimator.function.density)
    return estimator, {estimator.measure: float}


def _study_codes(measure: str, density: str) -> tuple[str, ...]:
    if match := _STUDY_PARZEN.fullmatch(density):
        return (f"cs-{match[1]}" if measure == "cs" else f"{measure}1-{match[1]}",)
    if match := _KNN_DENSITY.fullmatch(density):
        return (f"{measure}2-k{match[1]}",)
    return ()


def _warm_up() -> None:
    from divbench.kernels import warm_up

    warm_up()
