"""The information of a few simple pairs, in nats."""

import math

import numpy as np

from divbench.contracts import Array


def of_correlation(correlation: float) -> float:
    """Of two normal variables."""
    return -math.log1p(-(correlation**2)) / 2


def of_uniform_noise(width: float) -> float:
    """Of X, uniform on (0, 1), and X plus uniform noise of this width."""
    return width / 2 - math.log(width) if width < 1 else 1 / (2 * width)


def of_common_scale(columns: int, freedom: float) -> float:
    """Of two uncorrelated halves of a Student's t, each of so many columns."""
    from scipy.special import digamma

    # The entropy in d columns is a linear function of d, less this at (freedom + d) / 2.
    halves = (freedom + np.array([0, columns, 2 * columns])) / 2
    none, one, both = (math.lgamma(a) - a * digamma(a) for a in halves)
    return float(none + both - 2 * one)


def of_table(probabilities: Array) -> float:
    """Of the row and the column of a table of joint probabilities."""
    product = np.outer(probabilities.sum(axis=1), probabilities.sum(axis=0))
    occurs = probabilities > 0
    return float(probabilities[occurs] @ np.log(probabilities[occurs] / product[occurs]))
