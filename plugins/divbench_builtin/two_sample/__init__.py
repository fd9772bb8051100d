"""Two-sample tests that give a p-value and nothing else: ours, and its rivals."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import divbench
from divbench import Context, Ratio, Sample, TwoSampleTest
from divbench.learn import as_points
from divbench_builtin.two_sample.witness import FEWEST_ROWS, by_witness

_ON_DISTANCES = {
    "mmd-fuse": ("mmd_fuse", "a soft maximum of MMD over 20 kernels"),
    "mmd-agg": ("mmd_agg", "the least p-value of MMD over 20 kernels"),
    "mmd-median": ("median_mmd", "MMD at the median distance"),
    "energy": ("energy", "the energy distance"),
}


def _call(module: str, function: str, p: Any, q: Any, context: Context) -> float:
    return float(getattr(import_module(f"{__name__}.{module}"), function)(p, q, context.rng))


def _on_distances(function: str, p: Sample, q: Sample, context: Context) -> float:
    return _call("distances", function, *as_points(p, q, context), context)


def _warm_up(test: Callable[[Sample, Sample, Context], float]) -> None:
    from divbench.kernels import compiling_in_turn

    p, q = map(Sample.of, np.random.default_rng(0).random((2, FEWEST_ROWS)))
    with compiling_in_turn():
        test(p, q, Context())


def _test(
    name: str, function: Callable[..., float], description: str, revision: int = 2, **fields: Any
) -> TwoSampleTest:
    return TwoSampleTest(
        f"test-{name}",
        function,
        description=description,
        revision=revision,
        takes_samples=True,
        setup=partial(_warm_up, function),
        **fields,
    )


@divbench.hookimpl
def divbench_estimators(ratios: Sequence[Ratio]) -> Iterator[TwoSampleTest]:
    yield _test(
        "auto",
        partial(_call, "omnibus", "of_samples"),
        "many score statistics over shared permutations",
        revision=3,
        honours_dependence=True,
    )
    for name, (function, description) in _ON_DISTANCES.items():
        yield _test(name, partial(_on_distances, function), description)
    trees = next(ratio for ratio in ratios if ratio.name == "boosting")
    yield _test(
        trees.name,
        partial(by_witness, trees),
        "boosted trees, judged on half of the rows",
        parts=(trees,),
    )
    yield _test(
        "ks",
        partial(_call, "columns", "kolmogorov_smirnov"),
        "each column alone, with Bonferroni's rule",
    )
