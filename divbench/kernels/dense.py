"""The steps that the learners take most often, where NumPy and BLAS are at their slowest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench.kernels.compiling import jit, regrouping

Floats = NDArray[Any]  # of either precision

_LENGTH_IN_CACHE, _VALUES_IN_STEP = 2048, 256
LARGEST_DECAY = 25.0  # products of smaller numbers would be slow
# Taylor's coefficients of 2^x, the highest first.
_EXP2 = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in reversed(range(7)))
_ROUNDER = np.float32(
    1.5 * 2**23
)  # adding it rounds to a whole number, which lands in the low bits


def weighted_products(left: Floats, weights: Floats, right: Floats) -> Array:
    """`(left * weights) @ right.T` in the precision of `left`, for a few long rows.

    BLAS would spend most of its time on rearranging them.

    >>> weighted_products(np.ones((1, 3)), np.arange(3), np.eye(3))
    array([[0., 1., 2.]])
    """
    if not left.shape[1:] == weights.shape == right.shape[1:]:
        raise ValueError("the rows and the weights have different lengths")
    products = np.zeros((len(left) + 3, len(right) + 2))
    a, by, b = [np.ascontiguousarray(each, left.dtype) for each in (left, weights, right)]
    _add_products(products, a, by, b, left is right)
    return products[: len(left), : len(right)]


@jit
def _add_products(
    products: Array, left: Floats, weights: Floats, right: Floats, is_symmetric: bool
) -> None:
    count, last = len(left), len(right) - 1
    weighted = np.zeros((4, _LENGTH_IN_CACHE), left.dtype)
    for start in range(0, len(weights), _LENGTH_IN_CACHE):
        factors = weights[start : start + _LENGTH_IN_CACHE]
        for i in range(0, count, 4):
            for row in range(min(4, count - i)):
                for k in range(len(factors)):
                    weighted[row, k] = left[i + row, np.uint64(start + k)] * factors[k]
            for j in range(0, min(i + 4, count) if is_symmetric else len(right), 3):
                others = j, min(j + 1, last), min(j + 2, last)
                sums = _twelve_products(weighted, right, others, start, len(factors))
                for k in range(12):
                    products[i + k // 3, j + k % 3] += sums[k]
    for i in range(count if is_symmetric else 0):
        for j in range(i):
            products[j, i] = products[i, j]


@regrouping
def _twelve_products(
    left: Floats, right: Floats, rows: tuple[int, int, int], start: int, length: int
) -> tuple[float, ...]:
    """Of four rows with three: as many sums as stay in the vector registers."""
    ax = ay = az = bx = by = bz = cx = cy = cz = dx = dy = dz = left.dtype.type(0)
    for k in range(length):
        a, b, c, d, place = left[0, k], left[1, k], left[2, k], left[3, k], np.uint64(start + k)
        x, y, z = right[rows[0], place], right[rows[1], place], right[rows[2], place]
        ax, ay, az, bx, by, bz = (
            ax + a * x,
            ay + a * y,
            az + a * z,
            bx + b * x,
            by + b * y,
            bz + b * z,
        )
        cx, cy, cz, dx, dy, dz = (
            cx + c * x,
            cy + c * y,
            cz + c * z,
            dx + d * x,
            dy + d * y,
            dz + d * z,
        )
    return ax, ay, az, bx, by, bz, cx, cy, cz, dx, dy, dz


@jit
def decay(values: NDArray[np.float32], of_roots: bool) -> None:
    """Turn a vector of singles into exp(-|x|), or exp(-sqrt|x|), down to `LARGEST_DECAY`."""
    for k in range(len(values)):
        x = np.sqrt(abs(values[k])) if of_roots else abs(values[k])
        bits = min(x, np.float32(LARGEST_DECAY)) * np.float32(1 / math.log(2))
        rounded, power = np.float32(bits + _ROUNDER), _EXP2[0]
        for place in range(1, len(_EXP2)):
            power = power * (rounded - _ROUNDER - bits) + _EXP2[place]
        scaled = np.float32(power).view(np.int32) - (rounded.view(np.int32) << 23)
        values[k] = np.int32(scaled).view(np.float32)


def places_among(knots: Array, values: Array) -> Indices:
    """`np.searchsorted`, except that NaN goes first. Many bisections run in step, and unbranched.

    >>> places_among(np.array([1.0, 2.0]), np.array([2.0, 2.5, np.nan]))
    array([1, 2, 0])
    """
    places = np.zeros(len(values), np.intp)
    _bisect(np.array(knots, np.float64), np.array(values, np.float64), places)
    return places


@jit
def _bisect(knots: Array, values: Array, places: Indices) -> None:
    for start in range(0, len(values), _VALUES_IN_STEP):
        some, found, left = values[start : start + _VALUES_IN_STEP], places[start:], len(knots)
        while left:
            step = max(left // 2, 1)
            for k in range(len(some)):
                found[k] += step * (knots[np.uint64(found[k] + step - 1)] < some[k])
            left -= step
