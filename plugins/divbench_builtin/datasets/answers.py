"""What a built-in pair knows beyond its truths, for benchmarks that score more than a number.

    p, q, at_p, at_q = sample_with_ratio(pair, rng, 1000, 1000)
    columns_used(pair)

Both take the pairs of `tables` and `hard`. The first also takes those of `standard`, and of
`divbench.tilted_pairs`. The second refuses twisted Gaussians, which use every column.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array, Pair


def sample_with_ratio(
    pair: Pair, rng: np.random.Generator, n: int, m: int
) -> tuple[Any, Any, Array, Array]:
    """The rows that `pair.sample` would draw, and then the true log(p / q) at P's and at Q's.

    It is infinite at a row that the other side cannot have. With n = m, the estimate that knows
    the ratio is `measure.from_log_ratios(np.append(at_p, at_q))`.
    """
    p, q, at_p, at_q = _ask(pair, "sample_with_ratio")(rng, n, m)
    return p, q, at_p, at_q


def columns_used(pair: Pair) -> tuple[str, ...]:
    """The column that a fault spoils, or those that a rule or a pattern uses."""
    return tuple(_ask(pair, "columns"))


def _ask(pair: Pair, attribute: str) -> Any:
    source = getattr(pair.sample, "__self__", None)
    if not hasattr(source, attribute):
        raise NotApplicable(f"the pair {pair.name} does not offer {attribute}")
    return getattr(source, attribute)
