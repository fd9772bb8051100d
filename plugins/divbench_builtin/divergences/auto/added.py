"""`auto` as a model of the ratio, and for every further measure that has a ratio term."""

from collections.abc import Iterator, Sequence

import divbench
from divbench_builtin.divergences.auto import AUTO, auto_estimator
from divbench_builtin.measures import MEASURES


@divbench.hookimpl
def divbench_densities() -> Iterator[divbench.Ratio]:
    yield AUTO


@divbench.hookimpl
def divbench_estimators(measures: Sequence[divbench.Measure]) -> Iterator[divbench.Estimator]:
    yield from (auto_estimator(each) for each in measures if each.term and each not in MEASURES)
