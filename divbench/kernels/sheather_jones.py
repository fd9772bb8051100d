"""Sheather and Jones's (1991) solve-the-equation width, with the constants of R's `bw.SJ`."""

import math

import numpy as np

from divbench._support.arrays import Array
from divbench.kernels.compiling import inlined, jit
from divbench.kernels.lanes import (
    WIDTH,
    broadcast,
    half_to_the,
    load,
    minimum,
    multiply_add,
    splat,
    total,
    where,
)
from divbench.kernels.threads import run_shares

# Up to here every pair is summed. Beyond it, values are binned and the time is linear.
_EXACT_ROWS = 256
_BINS_PER_WIDTH = 16
_LAGS = 8 * _BINS_PER_WIDTH
# The root is sought within this factor of the widest sensible kernel for the column's scale.
_SEARCH_FACTOR = 1e4


def solve_widths(columns: Array) -> tuple[Array, Array]:
    """Widths for the sorted rows of `columns`, each of scale 1, and their equations' errors.

    The error is a log ratio, near 0 unless the search ended on its boundary.
    """
    count, rows = columns.shape
    values = np.zeros((count, rows + WIDTH - rows % WIDTH))
    values[:, :rows] = columns
    widths, errors = np.empty(count), np.empty(count)

    def work(first: int, step: int) -> None:
        scratch = np.empty((2, 2 * rows))
        _solve(values, rows, scratch[0], scratch[1], np.empty(_LAGS), widths, errors, first, step)

    run_shares(work, count, columns.size * 1e-7)
    return widths, errors


@jit
def _solve(
    values: Array,
    rows: int,
    places: Array,
    masses: Array,
    table: Array,
    widths: Array,
    errors: Array,
    first: int,
    step: int,
) -> None:
    n = float(rows)
    for column in range(first, values.shape[0], step):
        x = values[column]
        fourth = _roughness(x, rows, 1.24 * n ** (-1 / 7), 4.0, places, masses, table)
        sixth = _roughness(x, rows, 1.23 * n ** (-1 / 9), 6.0, places, masses, table)
        pilot_factor = 1.357 * (fourth / sixth) ** (1 / 7)
        # Secant steps on log h, which fall back to bisection if they leave the bracket.
        here = math.log(1.144) - math.log(n) / 5
        low, high = here - math.log(_SEARCH_FACTOR), here + math.log(_SEARCH_FACTOR)
        before, error_before, error = np.nan, np.nan, np.nan
        for _ in range(100):
            pilot = pilot_factor * math.exp(here * 5 / 7)
            fourth = _roughness(x, rows, pilot, 4.0, places, masses, table)
            error = -math.log(2 * math.sqrt(math.pi) * n * fourth) / 5 - here
            if abs(error) < 1e-9:
                break
            low, high = (here, high) if error > 0 else (low, here)
            slope = (error - error_before) / (here - before)
            move = -error / slope if slope < 0 else 1.3 * error
            before, error_before = here, error
            here += 0.7 if move > 0.7 else -0.7 if move < -0.7 else move
            if not low < here < high:
                here = (low + high) / 2
        widths[column], errors[column] = math.exp(here), error


@inlined
def _hermite(squared: float, sixth: bool) -> float:
    """The 4th, or minus the 6th, derivative of the Gaussian, over the Gaussian."""
    if sixth:
        return ((15 - squared) * squared - 45) * squared + 15
    return (squared - 6) * squared + 3


@inlined
def _roughness(
    x: Array, rows: int, pilot: float, order: float, places: Array, masses: Array, table: Array
) -> float:
    """Estimates the integral of the density's squared derivative of half this order, 4 or 6."""
    sixth = order == 6
    if rows <= _EXACT_ROWS:
        pairs = _sum_exactly(x, rows, pilot, sixth)
    else:
        pairs = _sum_binned(x, rows, pilot, sixth, places, masses, table)
    return float(pairs / (rows * (rows - 1.0) * pilot ** (order + 1) * math.sqrt(2 * math.pi)))


@inlined
def _sum_exactly(x: Array, rows: int, pilot: float, sixth: bool) -> float:
    c3, c2, c1, c0 = (-1.0, 15.0, -45.0, 15.0) if sixth else (0.0, 1.0, -6.0, 3.0)
    sums = zero = splat(0.0)
    for row in range(1, rows):
        for packet in range((row + WIDTH - 1) // WIDTH):
            gap = (load(x, packet) - broadcast(x, row)) * splat(1 / pilot)
            squared = minimum(gap * gap, splat(600.0))
            term = multiply_add(splat(c3), squared, splat(c2))
            term = multiply_add(multiply_add(term, squared, splat(c1)), squared, splat(c0))
            term *= half_to_the(squared * splat(0.5 / math.log(2)))
            earlier = row - packet * WIDTH
            sums += term if earlier >= WIDTH else where((1 << earlier) - 1, term, zero)
    return float(2 * total(sums) + rows * c0)


@inlined
def _sum_binned(
    x: Array, rows: int, pilot: float, sixth: bool, places: Array, masses: Array, table: Array
) -> float:
    """Only occupied bins are kept, and their size follows the pilot, so tails cost nothing."""
    bins, origin, offset, last = 0, x[0], 0.0, -1.0
    for row in range(rows):
        if row and x[row] - x[row - 1] > 9 * pilot:  # out of reach: start afresh, keeping digits
            origin, offset = x[row], last + _LAGS
        position = offset + (x[row] - origin) * (_BINS_PER_WIDTH / pilot)
        below = np.floor(position)
        for place in (below, below + 1):
            if place > last:
                places[bins], masses[bins], last = place, 0.0, place
                bins += 1
        masses[bins - 2] += below + 1 - position
        masses[bins - 1] += position - below
    # Binning widens each gap's variance by a third of a squared bin; narrow the kernel to match.
    shrink = 1 - 1 / (3 * _BINS_PER_WIDTH**2)
    for lag in range(_LAGS):
        squared = (lag / _BINS_PER_WIDTH) ** 2 / shrink
        table[lag] = _hermite(squared, sixth) * math.exp(-squared / 2)
    pairs = 0.0
    for i in range(bins):
        near, j = masses[i] * table[0] / 2, i + 1
        while j < bins and places[j] - places[i] < _LAGS:
            near += masses[j] * table[int(places[j] - places[i])]
            j += 1
        pairs += 2 * masses[i] * near
    return float(pairs / shrink ** (3.5 if sixth else 2.5))
