"""The methods of `RepresentativeSplit`, as entrants of the sampling task."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import divbench
from divbench.contracts import Array, Indices

_DESCRIPTIONS = {
    "difficulty": "matches the cross-validated losses of cheap probe classifiers",
    "difficulty-basic": "as split-difficulty, with no trees or kernel machines as probes",
    "kernel": "kernel herding: least maximum mean discrepancy in each class",
    "dps": "one fold of Density Preserving Sampling",
    "random": "a random stratified split",
}


def _split(
    X: Array, y: Indices, test_size: float, context: divbench.Context, method: str
) -> Indices:
    # Each row is its own group, copies too, as in the cross-validation that it is scored against.
    splitter = divbench.RepresentativeSplit(test_size, method=method, random_state=context.rng)
    ((_, test),) = splitter.split(X, y, groups=range(len(y)))
    return np.asarray(test)


@cache
def _warm_up() -> None:
    from divbench.kernels import compiling_in_turn

    with compiling_in_turn():
        for method in ("kernel", "dps"):
            _split(np.arange(8.0), np.arange(8) % 2, 0.5, divbench.Context(), method)


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Splitter]:
    for method, description in _DESCRIPTIONS.items():
        yield divbench.Splitter(
            f"split-{method}",
            partial(_split, method=method),
            description=description,
            revision=2,
            setup=_warm_up,
        )
