"""Classes that trouble bounds on the Bayes error: rare, skewed, mixed, or with wild cells."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist

import numpy as np

import divbench
from divbench.contracts import Array

_WILD_VALUE, _WILD_SHARE = 9999.0, 0.003

_Finish = Callable[[Array, np.random.Generator], Array]


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    yield _shifted(
        "imbalanced-5d",
        [1.0, 1.0, 1.0, 1.0, 0.0],
        lambda x, rng: x,
        "5-d Gaussians; as classes, 5% of the rows are Q's",
        share=0.05,
    )
    yield _shifted(
        "imbalanced-skewed-3d",
        [2.0, 1.0, 0.0],
        lambda x, rng: np.exp(2 * x),
        "log-normal amounts; as classes, 15% of the rows are Q's",
        share=0.15,
    )
    yield _shifted(
        "wild-4d",
        [3.0, 0.0, 0.0, 0.0],
        lambda x, rng: np.where(rng.random(x.shape) < _WILD_SHARE, _WILD_VALUE, x),
        "4-d Gaussians with 0.3% of the cells overwritten by 9999",
        lost=_WILD_SHARE,
    )


def _shifted(
    name: str,
    shift: list[float],
    finish: _Finish,
    description: str,
    share: float = 0.5,
    lost: float = 0.0,
) -> divbench.Pair:
    """Unit Gaussians `shift` apart, then `finish`, which hides it in a `lost` share of rows.

    As classes, Q has this `share` of the rows.
    """

    def sample(rng: np.random.Generator, n: int, m: int) -> tuple[Array, Array]:
        p, q = rng.normal(size=(n, len(shift))), rng.normal(shift, size=(m, len(shift)))
        return finish(p, rng), finish(q, rng)

    def bayes_error(share: float) -> float:
        gap, below = math.hypot(*shift), NormalDist().cdf
        threshold = gap / 2 + math.log((1 - share) / share) / gap
        error = (1 - share) * below(-threshold) + share * below(threshold - gap)
        return (1 - lost) * error + lost * share

    truths = {"bayes_error": bayes_error(0.5)}
    if share != 0.5:
        truths[f"bayes_error@{share}"] = bayes_error(share)
    return divbench.Pair(
        name, sample, truths, dimension=len(shift), description=description, revision=1
    )
