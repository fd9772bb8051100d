"""Many small effects under a normal prior: their sums by level, their evidence, and their prior."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench.kernels.compiling import jit, regrouping
from divbench.kernels.dense import Floats
from divbench.kernels.histograms import Pairs, fill

_LONGEST_STEP = 3.0
_SMALLEST_PRODUCT = 1e-100


@jit
def level_sums(
    codes: NDArray[Any], starts: Indices, gradient: Array, hessian: Array, slopes: Floats
) -> Pairs:
    """Histograms of the derivatives with respect to a multiple of each row of `slopes`.

    Each column of `codes` has its bins from one of `starts` to the next.
    """
    sums = np.empty((len(slopes), starts[-1]), np.complex128)
    derivatives = np.empty(len(codes), np.complex128)
    columns, rows = np.arange(codes.shape[1]), np.arange(len(codes))
    for k, slope in enumerate(slopes):
        for row in range(len(codes)):
            derivatives[row] = complex(gradient[row] * slope[row], hessian[row] * slope[row] ** 2)
        fill(sums[k], codes, columns, starts, rows, derivatives)
    return sums


@jit
def effects_evidence(sums: Pairs, starts: Indices, variances: Array) -> Array:
    """Twice the log Bayes factor of new effects, with their common mean left free.

    From `level_sums`, with the shape (columns, slopes, prior variances).
    """
    evidence = np.empty((len(starts) - 1, len(sums), len(variances)))
    for column, slope, k in np.ndindex(evidence.shape):
        within, product, whole, shrunk = 0.0, 1.0, 1e-9j, 1e-9j
        for pair in sums[slope, starts[column] : starts[column + 1]]:
            shrinkage = 1 / (1 + pair.imag * variances[k])
            within += pair.real**2 * shrinkage * variances[k]
            whole += pair
            shrunk += complex(pair.real * shrinkage, pair.imag * shrinkage)
            product *= shrinkage
            if product < _SMALLEST_PRODUCT:
                within, product = within + math.log(product), 1.0
        by_mean = shrunk.real**2 / shrunk.imag - whole.real**2 / whole.imag
        evidence[column, slope, k] = within + by_mean + math.log(product * whole.imag / shrunk.imag)
    return evidence


@jit
def step_effects(values: Array, sums: Pairs, variance: float) -> tuple[float, float]:
    """Take a Newton step in place, towards a common mean that is fitted too.

    Gives the sum of squares about that mean, and its degrees of freedom.
    """
    pull, weight, squared_weight = 0.0, 1e-9, 0.0
    for k, pair in enumerate(sums):
        shrinkage = 1 / (1 + pair.imag * variance)
        pull += (pair.real + pair.imag * values[k]) * shrinkage
        weight += pair.imag * shrinkage
        squared_weight += (pair.imag * shrinkage) ** 2
    mean, squares = pull / weight, 0.0
    for k, pair in enumerate(sums):
        pull = pair.real + pair.imag * (values[k] - mean)
        step = mean + variance * pull / (1 + pair.imag * variance) - values[k]
        values[k] += min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
        squares += (values[k] - mean) ** 2
    return squares, variance * (weight - squared_weight / weight)


@jit
def fit_shares(shares: Array, likelihoods: Array, imagined: float, steps: int) -> None:
    """Expectation-maximisation in place, of a mixture whose components each have a row of
    `likelihoods`. The `shares` become counts, the first with so many `imagined` members more."""
    inverses = np.empty(likelihoods.shape[1])
    for _ in range(steps):
        inverses.fill(0)
        for k in range(len(shares)):
            for place in range(len(inverses)):
                inverses[place] += shares[k] * likelihoods[k, place]
        for place in range(len(inverses)):
            inverses[place] = 1 / inverses[place]
        for k in range(len(shares)):
            shares[k] *= _row_product(likelihoods, k, inverses)
        shares[0] += imagined


@regrouping
def _row_product(matrix: Array, row: int, vector: Array) -> float:
    total = 0.0
    for place in range(len(vector)):
        total += matrix[row, place] * vector[place]
    return total
