"""Empirical Bayes shrinkage of many noisy effects."""

import numpy as np

from divbench._support.arrays import Array
from divbench.kernels import fit_shares

# The variances that effects may have, in units of their noise: for a few effects, or for many.
_VARIANCES = np.array([0, 0.25, 1, 4, 16, 64, 256, 4096, 1e6])
_ALLOWED = np.array([(_VARIANCES == 0) | (_VARIANCES >= 16), _VARIANCES >= 0])
_EM_STEPS = 40
_IMAGINED_NULLS = 0.5
# Among thousands of effects, a faint common one is more often chance than real.
_PRICE_OF_MANY, _PRICE_AN_EFFECT = 4.0, 0.01


def shrunk(z: Array) -> Array:
    """Posterior means of effects seen with unit noise, under a prior that is learnt from them.

    The prior is a mixture of centred normals (Stephens 2017), so a few large effects among many
    nulls are kept whole, and many small ones are shrunk together.
    """
    total = 1 + _VARIANCES
    likelihood = np.exp(np.maximum(np.outer(1 / total[-1] - 1 / total, z * z / 2), -200))
    likelihood /= np.sqrt(total)[:, None]
    weights = _ALLOWED / np.sqrt(total)
    for shares in weights:
        fit_shares(shares, likelihood, _IMAGINED_NULLS, _EM_STEPS)
    marginals = weights @ likelihood
    few, many = np.log(marginals).sum(axis=1)
    chosen = int(many > few + min(_PRICE_OF_MANY, _PRICE_AN_EFFECT * len(z)))
    return np.asarray(z * ((weights[chosen] * (1 - 1 / total)) @ likelihood) / marginals[chosen])
