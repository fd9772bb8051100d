"""Estimators of mutual information, and problems where it is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from divbench._support.arrays import Array
from divbench._support.context import Context
from divbench.contracts.datasets import Pair, Truth
from divbench.contracts.entrants import Entrant, Estimate, Estimator
from divbench.contracts.records import asks_for
from divbench.data.sample import Sample

Draw: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class Information(Entrant):
    """`function(x, y)` estimates their mutual information, in nats, as a float or an `Estimate`.

    Row i of x goes with row i of y. Both are arrays of shape (rows, columns), with 0/1 columns for
    levels and missing values and no dithering; or with `takes_samples`, `Sample`s. No column is
    constant. A p-value is for independence.

    A function with a further parameter, `given=None`, also estimates conditional information. It
    gets Z in the same form as x and y. `honours_dependence` and `honours_weights` are as for an
    `Estimator`.
    """

    function: Callable[..., float | Estimate]
    _: KW_ONLY
    takes_samples: bool = False
    honours_dependence: bool = False
    honours_weights: bool = False

    @classmethod
    def of(cls, function: Callable[..., float | Estimate]) -> Information:
        """A plain function, under its own name."""
        return cls(getattr(function, "__name__", type(function).__name__), function)

    @property
    def honours_given(self) -> bool:
        return asks_for("given", self.function)

    def __call__(
        self,
        x: Array | Sample,
        y: Array | Sample,
        context: Context,
        given: Array | Sample | None = None,
    ) -> Estimate:
        function = self.function
        if given is not None:
            function = partial(function, given=Sample.of(given) if self.takes_samples else given)
        return Estimator(self.name, "mi", function, takes_samples=self.takes_samples)(x, y, context)


@dataclass(frozen=True, eq=False, kw_only=True)
class Joint(Pair):
    """X and Y with a known mutual information. Make one with `Joint.of`.

    If it is `conditional`, `draw` gives Z as well, and the information is that given Z. As a pair,
    p is the joint distribution of X and Y, and q the product of their marginals.
    """

    conditional: bool = False
    draw: Draw

    @classmethod
    def of(
        cls,
        name: str,
        draw: Draw,
        information: float | Truth | Callable[[], float | Truth],
        **record: Any,
    ) -> Joint:
        """`draw(rng, n)` gives n rows of X and of Y, as arrays or data frames.

        >>> def noisy_copy(rng, n):
        ...     x = rng.normal(size=n)
        ...     return x, x + rng.normal(size=n)
        >>> problem = Joint.of("noisy-copy", noisy_copy, np.log(2) / 2, revision=1)
        """
        return cls(name, partial(_pair, draw), {"mi": information}, draw=draw, **record)


def _pair(draw: Draw, rng: np.random.Generator, n: int, m: int) -> tuple[Any, Any]:
    return _side_by_side(*draw(rng, n)[:2]), _side_by_side(draw(rng, m)[0], draw(rng, m)[1])


def _side_by_side(x: Any, y: Any) -> Any:
    if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):
        return np.column_stack([x, y])
    import pandas as pd

    sides = {"x.": x, "y.": y}
    frames = [pd.DataFrame(v).add_prefix(k).reset_index(drop=True) for k, v in sides.items()]
    return pd.concat(frames, axis=1)
