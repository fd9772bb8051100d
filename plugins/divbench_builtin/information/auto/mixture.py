"""The critic of a Gaussian mixture that is fitted to the joint rows."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from divbench.contracts import Indices
from divbench_builtin.information.auto.matching import Critic, Floats

_ROWS_A_PARAMETER, _MOST_COMPONENTS, _MOST_MIXED_ROWS = 8, 24, 12_000
_LOWEST_LOG_DENSITY = -60.0


def mixture_critic(x: Floats, y: Floats, training: Indices, rng: np.random.Generator) -> Critic:
    """The log density of the pair, less half of each side's own to keep it in range."""
    joint, split = np.hstack([x, y]), x.shape[1]
    seen = joint[training[:_MOST_MIXED_ROWS]]
    parameters = (joint.shape[1] + 1) * (joint.shape[1] + 2) // 2
    count = int(np.clip(len(seen) // (_ROWS_A_PARAMETER * parameters), 2, _MOST_COMPONENTS))
    mixture = GaussianMixture(
        count, reg_covar=1e-4, max_iter=25, tol=1e-3, random_state=int(rng.integers(2**31))
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out rows judge the fit
        mixture.fit(seen)
    roots = mixture.precisions_cholesky_
    offsets = np.log(mixture.weights_) + np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)

    def scores(rows: Indices) -> Floats:
        density = np.zeros((len(rows), len(rows)), np.float32)
        ones = np.ones((len(rows), 1))
        for mean, root, offset in zip(mixture.means_, roots, offsets, strict=True):
            centred = joint[rows] - mean
            a, b = centred[:, :split] @ root[:split], centred[:, split:] @ root[split:]
            own_a, own_b = (np.sum(z**2, axis=1, keepdims=True) / 2 for z in (a, b))
            left = np.hstack([-a, offset - own_a, ones], dtype=np.float32)
            part = left @ np.hstack([b, ones, -own_b], dtype=np.float32).T
            density += np.exp(np.maximum(part, _LOWEST_LOG_DENSITY, out=part), out=part)
        density /= np.sqrt(density.mean(axis=1, keepdims=True))
        density /= np.sqrt(density.mean(axis=0))
        return np.log(density)

    return scores
