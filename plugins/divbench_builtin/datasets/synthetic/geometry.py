"""Truths for MMD and energy distance, as the means of their unbiased estimates over many draws.

Wasserstein's distance has no such truth: its estimate from rows stays too high at any size that
can be solved.
"""

import math
from collections.abc import Callable

import numpy as np

from divbench import Truth
from divbench.contracts import Array
from divbench_builtin.divergences import energy_unbiased, mmd_unbiased

Sampler = Callable[[np.random.Generator, int, int], tuple[Array, Array]]

_BLOCKS, _BLOCK_ROWS = 150, 1000


def simulated_energy(sample: Sampler) -> Truth:
    return _mean_over_blocks(energy_unbiased, *_rows(sample))


def simulated_mmd(sample: Sampler) -> Truth:
    p, q = _rows(sample)
    distances = np.linalg.norm(p - q, axis=1)
    width = float(np.median(distances[distances > 0]))
    return _mean_over_blocks(lambda x, y: mmd_unbiased(x, y, width), p, q)


def _rows(sample: Sampler) -> tuple[Array, Array]:
    return sample(np.random.default_rng(0), _BLOCKS * _BLOCK_ROWS, _BLOCKS * _BLOCK_ROWS)


def _mean_over_blocks(estimate: Callable[[Array, Array], float], p: Array, q: Array) -> Truth:
    values = np.array(list(map(estimate, np.split(p, _BLOCKS), np.split(q, _BLOCKS))))
    return Truth(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(_BLOCKS))
