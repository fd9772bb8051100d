"""A test of independence by the cross-products of two tables' features, against shuffles.

For conditional independence, the tables are residuals given Z, as in the generalised covariance
measure (Shah and Peters 2020). Their products are studentised, so that shuffles are a fair guide
even where Z sets the spread of both (DiCiccio and Romano 2017).
"""

from __future__ import annotations

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.sample import Sample
from divbench.learn.expansions import cosines, leading_components, squared_radii, waves
from divbench.learn.features import Encoder
from divbench.learn.permutations import permutation_p_value, shuffles
from divbench.learn.scores import normal_scores, standardised

_MOST_ROWS, _MOST_COLUMNS, _MOST_CURVED = 8000, 60, 6
_COSINES, _WAVES, _MOST_MODERATED = 4, 16, 3
# Each statistic's prior weight.
_SHARES = {"columns": 3.0, "peak": 1.0, "squares": 1.0, "all": 1.0, "waves": 1.0, "moderated": 1.0}


def plain_columns(table: Sample) -> Array:
    """Normal scores, and a 0/1 column for each common level and missing value; standardised."""
    return standardised(Encoder(table)(table)["normal matrix"])


def independence_p_value(
    x: Array,
    y: Array,
    rows: Sample,
    rng: np.random.Generator,
    given: Array | None = None,
    *,
    linear: bool = False,
) -> float:
    """For standardised columns. `rows` gives their groups, weights and order in time.

    With `given`, x and y are residuals, whose link may also change with those columns.
    A `linear` test is for residuals whose means alone are free of them.
    """
    layout = _layout(rows, rng)
    chosen = layout.ravel()
    weights = np.ones(len(chosen)) if rows.weights is None else rows.weights[chosen]
    first, second = (_families(each[chosen], rng, linear=linear) for each in (x, y))
    if given is not None:
        moderators = leading_components(given[chosen], _MOST_COLUMNS // _MOST_MODERATED)
        products = first["columns"][:, :_MOST_MODERATED, None] * moderators[:, None]
        first["moderated"] = products.reshape(len(chosen), -1)
    (a, of_a), (b, of_b) = _joined(first, weights), _joined(second, weights)
    a *= (weights / weights.mean())[:, None].astype(np.float32)
    is_studentised, a_squared = given is not None or rows.weights is not None, a**2
    blocks = b.reshape(*layout.shape, -1)

    def statistics(orders: Indices) -> dict[str, Array]:
        squares = np.empty((orders.shape[1], a.shape[1], b.shape[1]), np.float32)
        for draw, order in enumerate(orders.T):
            moved = blocks.take(order, axis=0).reshape(b.shape)
            squares[draw] = (a.T @ moved) ** 2
            if is_studentised:
                squares[draw] /= a_squared.T @ moved**2 + 1e-3
        found = {
            name: squares[:, of_a[name], of_b.get(name, of_b["columns"])].sum(axis=(1, 2))
            for name in of_a
            if name in _SHARES
        }
        return {**found, "all": squares.sum(axis=(1, 2)), "peak": squares.max(axis=(1, 2))}

    observed = np.arange(len(layout))

    def draw(count: int) -> Indices:
        if not rows.serial:
            return shuffles(observed, count, rng)
        return np.asarray(
            (observed[:, None] + rng.integers(len(observed), size=count)) % len(observed)
        )

    return permutation_p_value(statistics, observed, draw, _SHARES)


def _layout(rows: Sample, rng: np.random.Generator) -> Indices:
    """The rows that take part, with a row for each set that moves as one.

    A series is turned as a ring. Groups trade places whole, so each gives equally many rows.
    """
    if rows.serial:
        return np.argsort(rows.rows)[:_MOST_ROWS, None]
    order = rng.permutation(len(rows))
    if rows.groups is None:
        return order[:_MOST_ROWS, None]
    order = order[np.argsort(rows.groups[order], kind="stable")]
    _, starts, sizes = np.unique(rows.groups[order], return_index=True, return_counts=True)
    each = int(np.clip(np.median(sizes), 1, max(_MOST_ROWS // len(sizes), 1)))
    return rng.permutation(order[starts[:, None] + np.arange(each) % sizes[:, None]])[:_MOST_ROWS]


def _families(columns: Array, rng: np.random.Generator, *, linear: bool) -> dict[str, Array]:
    columns = leading_components(columns, _MOST_COLUMNS)
    if linear:
        return {"columns": columns}
    numbers = columns[:, [len(np.unique(each)) > 2 for each in columns.T]]
    if numbers.shape[1] > 1:
        radius = normal_scores(squared_radii(numbers)[:, None].round(6))
        squares = np.hstack([numbers[:, : 2 * _MOST_CURVED] ** 2, radius])
    else:
        squares = numbers**2
    return {
        "columns": columns,
        "squares": squares,
        "curves": cosines(numbers[:, :_MOST_CURVED], _COSINES),
        "waves": waves(columns, _WAVES, rng),
    }


def _joined(families: dict[str, Array], weights: Array) -> tuple[Array, dict[str, slice]]:
    """Standardised, in single precision, and where each family lies."""
    joined = standardised(np.hstack(list(families.values())), negligible=1e-6)
    ends = np.cumsum([each.shape[1] for each in families.values()])
    places = dict(zip(families, map(slice, [0, *ends], ends), strict=False))
    return (joined - np.average(joined, 0, weights)).astype(np.float32), places
