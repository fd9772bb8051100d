"""The neighbour estimator of Frenzel and Pompe (2007), with Runge's (2018) local permutations.

As Runge advises, columns become their ranks, and the test uses far more neighbours than the value.
"""

import numpy as np
from numpy.typing import NDArray

from divbench import Context, Estimate, NotApplicable
from divbench.contracts import Array, Indices

_NEIGHBOURS, _SHARE_FOR_THE_TEST, _SWAP_NEIGHBOURS = 5, 0.1, 5
_MOST_ROWS = 5000
# Drawing stops once so many draws have reached the observed value (Besag and Clifford, 1991).
_MOST_DRAWS, _ENOUGH_REACHED = 199, 10

_Distances = NDArray[np.int16]


def frenzel_pompe(x: Array, y: Array, context: Context, given: Array | None = None) -> Estimate:
    """psi(k) + mean(psi(n_z) - psi(n_xz) - psi(n_yz)), in the maximum norm.

    Each n counts the rows, a row's own included, that are nearer in those columns than its k-th
    neighbour is in all of them.
    """
    from scipy.special import digamma

    if len(x) > _MOST_ROWS:
        raise NotApplicable(f"its permutations take at most {_MOST_ROWS:,} rows")
    rng = context.rng
    of_x, of_y, of_z = (_ranks(each, rng) for each in (x, y, x[:, :0] if given is None else given))
    in_z = _distances(of_z)
    in_yz = np.maximum(_distances(of_y), in_z)

    def information(ranks: _Distances, k: int) -> float:
        in_xz = np.maximum(_distances(ranks), in_z)
        radii = np.partition(np.maximum(in_xz, in_yz), k)[:, [k]]
        z, xz, yz = (digamma(np.count_nonzero(e < radii, axis=1)) for e in (in_z, in_xz, in_yz))
        return float(digamma(k) + np.mean(z - xz - yz))

    k = max(int(_SHARE_FOR_THE_TEST * len(x)), _NEIGHBOURS)
    near = np.argpartition(in_z, _SWAP_NEIGHBOURS)[:, :_SWAP_NEIGHBOURS]
    observed, draws, reached = information(of_x, k), 0, 0
    while draws < _MOST_DRAWS and reached < _ENOUGH_REACHED:
        draws += 1
        order = rng.permutation(len(x)) if given is None else _local_permutation(near, rng)
        reached += information(of_x[order], k) >= observed
    p_value = reached / draws if reached == _ENOUGH_REACHED else (reached + 1) / (draws + 1)
    return Estimate(information(of_x, _NEIGHBOURS), p_value=p_value)


def _ranks(values: Array, rng: np.random.Generator) -> _Distances:
    """With ties broken at random."""
    order = np.lexsort([rng.random(values.shape), values], axis=0)
    return np.argsort(order, axis=0).astype(np.int16)


def _distances(ranks: _Distances) -> _Distances:
    found = np.zeros((len(ranks), len(ranks)), np.int16)
    for column in ranks.T:
        np.maximum(found, np.abs(column[:, None] - column), out=found)
    return found


def _local_permutation(near: Indices, rng: np.random.Generator) -> Indices:
    """For each row one that is `near` it, and not yet taken if there is such a one."""
    choices, chosen, taken = rng.permuted(near, axis=1).tolist(), [0] * len(near), set[int]()
    for row in rng.permutation(len(near)).tolist():
        chosen[row] = next((each for each in choices[row] if each not in taken), choices[row][-1])
        taken.add(chosen[row])
    return np.array(chosen)
