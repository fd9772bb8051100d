"""Ways to choose test rows that resemble the whole table."""

from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module

import numpy as np

import divbench
from divbench import Context
from divbench.contracts import Array, Indices, Labels
from divbench_builtin.splitters.sampling import random_split


def _by_difficulty(
    X: Array, y: Labels, test_size: float, context: Context, *, basic: bool = False
) -> Indices:
    from divbench_builtin.splitters.difficulty import difficulty_rows

    return difficulty_rows(X, y, test_size, context, basic=basic)


def _by_kernel(X: Array, y: Indices, test_size: float, context: Context) -> Indices:
    from divbench_builtin.splitters.herding import kernel_rows

    return kernel_rows(X, y, test_size, context.rng)


def _by_halving(
    X: Array, y: Indices, test_size: float, context: Context, *, fold: int | None = None
) -> Indices:
    from divbench_builtin.splitters.density_preserving import one_fold

    return one_fold(X, y, test_size, context, fold)


@cache
def _warm_up() -> None:
    from divbench.kernels import compiling_in_turn

    import_module(f"{__name__}.difficulty")
    with compiling_in_turn():
        for method in (_by_kernel, _by_halving):
            method(np.arange(8.0)[:, None], np.arange(8) % 2, 0.5, Context())


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Splitter]:
    splitter = partial(divbench.Splitter, revision=3, setup=_warm_up)
    yield splitter(
        "split-difficulty",
        _by_difficulty,
        takes_numbers=True,
        description="matches the cross-validated losses of cheap probe models",
    )
    yield splitter(
        "split-difficulty-basic",
        partial(_by_difficulty, basic=True),
        takes_numbers=True,
        description="as split-difficulty, with no trees or kernel machines as probes",
    )
    yield splitter(
        "split-kernel",
        _by_kernel,
        description="kernel herding: least maximum mean discrepancy in each class",
    )
    yield splitter("split-dps", _by_halving, description="one fold of Density Preserving Sampling")
    yield splitter("split-random", random_split, description="a random stratified split")
