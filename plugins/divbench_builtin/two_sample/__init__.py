"""Two-sample tests that give a p-value and nothing else: ours, and its rivals."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import divbench
from divbench import Context, TwoSampleTest

# name, module, function, whether it takes typed samples, description
_TESTS = (
    ("auto", "omnibus", "of_samples", True, "many score statistics over shared permutations"),
    ("mmd-fuse", "distances", "mmd_fuse", False, "a soft maximum of MMD over 20 kernels"),
    ("mmd-median", "distances", "median_mmd", False, "MMD at the median distance"),
    ("energy", "distances", "energy", False, "the energy distance"),
    ("boosting", "classifier", "boosted_trees", True, "boosted trees, judged on half of the rows"),
    ("ks", "columnwise", "kolmogorov_smirnov", True, "each column alone, with Bonferroni's rule"),
)


def _p_value(module: str, function: str, p: Any, q: Any, context: Context) -> float:
    return float(getattr(import_module(module), function)(p, q, context.rng))


def _load(module: str) -> None:
    if warm_up := getattr(import_module(module), "warm_up", None):
        warm_up()


@divbench.hookimpl
def divbench_estimators() -> Iterator[TwoSampleTest]:
    for name, module, function, takes_samples, description in _TESTS:
        yield TwoSampleTest(
            f"test-{name}",
            partial(_p_value, f"{__name__}.{module}", function),
            description=description,
            revision=1,
            takes_samples=takes_samples,
            honours_dependence=name == "auto",
            setup=partial(_load, f"{__name__}.{module}"),
        )
