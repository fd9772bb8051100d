"""The mutual information of a Gaussian."""

import numpy as np

from divbench import Context, Estimate, NotApplicable
from divbench.contracts import Array

# A direction with less than this share of the spread is rounding error.
_NEGLIGIBLE = 1e-10
_NOTABLE_BIAS_SHARE, _NOTABLE_BIAS = 0.1, 0.01


def gaussian_information(
    x: Array, y: Array, context: Context, given: Array | None = None
) -> Estimate:
    """-sum log(1 - r^2) / 2 over the canonical correlations r (Gelfand and Yaglom, 1957).

    With `given`, they are partial correlations. The p-value is Bartlett's (1941).
    """
    from scipy.special import chdtrc

    held = np.empty((len(x), 0)) if given is None else _basis(given, np.empty((len(x), 0)))
    first, second = _basis(x, held), _basis(y, held)
    rows, dx, dy = len(x) - held.shape[1], first.shape[1], second.shape[1]
    if rows <= dx + dy:
        raise NotApplicable(f"a covariance needs more than {len(x)} rows for these columns")
    if not dx * dy:
        return Estimate(0.0, p_value=1.0)
    unexplained = 1 - np.linalg.svd(first.T @ second, compute_uv=False) ** 2
    if unexplained.min() < _NEGLIGIBLE:
        raise NotApplicable("a part of Y is a linear function of X, so the formula is infinite")
    value, bias = float(-np.log(unexplained).sum() / 2), dx * dy / (2 * rows)
    if bias > max(_NOTABLE_BIAS_SHARE * value, _NOTABLE_BIAS):
        context.warn(f"with this many columns, noise alone adds about {bias:.2g} to mi-gaussian")
    if any(len(np.unique(column)) == 2 for column in (*x.T, *y.T)):
        context.warn("mi-gaussian takes 0/1 columns to be normal, and can exceed their entropy")
    return Estimate(value, p_value=float(chdtrc(dx * dy, (2 * rows - dx - dy - 3) * value)))


def _basis(values: Array, held: Array) -> Array:
    """Orthonormal columns with the same span, less the mean and the orthonormal columns `held`."""
    centred = values - values.mean(axis=0)
    spreads = np.abs(centred).max(axis=0)
    scaled = centred / np.where(spreads, spreads, 1)
    axes, sizes, _ = np.linalg.svd(scaled - held @ (held.T @ scaled), full_matrices=False)
    return np.asarray(axes[:, sizes > _NEGLIGIBLE * np.linalg.norm(scaled)])
