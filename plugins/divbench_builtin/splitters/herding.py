"""Choose test rows, class by class, whose mean features are those of the whole table."""

import numpy as np
from numpy.typing import NDArray

from divbench.contracts import Array, Indices
from divbench.kernels import swap_sweep
from divbench.toolkit import count_of, random_rows, rows_by_class

Features = NDArray[np.float32]

_SWEEPS = 12
_TRIALS_PER_SWEEP = 500_000  # beyond this, each test row is tried against only part of its class


def improve(
    test: Indices,
    y: Indices,
    features: Features,
    rng: np.random.Generator,
    least_gain: float = 1e-4,
) -> Indices:
    """Swap rows within classes to bring the sum of the test rows' centred `features` to zero."""
    test = rng.permutation(test)
    is_spare = np.ones(len(y), dtype=bool)
    is_spare[test] = False
    spare = np.flatnonzero(is_spare)
    sizes = np.bincount(y[spare])
    offsets, available = (np.cumsum(sizes) - sizes)[y[test]], sizes[y[test]]
    tried = np.minimum(available, max(_TRIALS_PER_SWEEP // len(test), 16))
    for _ in range(_SWEEPS):
        spare = rng.permutation(spare)
        spare = spare[np.argsort(y[spare], kind="stable")]
        starts = offsets + rng.integers(available - tried + 1)
        if not swap_sweep(features, test, spare, starts, starts + tried, least_gain):
            break
    return test


def fourier_features(X: Array, y: Indices, widths: Array, rng: np.random.Generator) -> Features:
    """Random features (Rahimi and Recht) of the mean of Gaussian kernels, one for each width.

    Widths are in root mean square radii of standardised rows. Each class has its own phases, so
    that the kernel between classes is zero.
    """
    frequencies = rng.normal(size=(X.shape[1], len(widths))) / (widths * np.sqrt(X.shape[1]))
    phases = rng.uniform(0, 2 * np.pi, (y.max() + 1, len(widths))).astype(np.float32)
    features: Features = X.astype(np.float32) @ frequencies.astype(np.float32)
    features += phases[y]
    np.cos(features, out=features)
    features *= np.sqrt(2 / len(widths))
    return features


def centre_by_class(features: Features, y: Indices) -> Features:
    for rows in rows_by_class(y):
        features[rows] -= features[rows].mean(axis=0, dtype=np.float64).astype(np.float32)
    return features


def kernel_rows(X: Array, y: Indices, share: float, rng: np.random.Generator) -> Indices:
    """Kernel herding with swaps: least maximum mean discrepancy within each class."""
    features = centre_by_class(fourier_features(X, y, np.geomspace(0.25, 2, 512), rng), y)
    return improve(random_rows(y, count_of(share, len(y)), rng), y, features, rng)
