"""The inner loops of the splitters."""

import numpy as np
from numpy.typing import NDArray

from divbench._support.arrays import Array, Indices
from divbench.kernels.compiling import jit


@jit
def swap_sweep(
    features: NDArray[np.float32],
    chosen: Indices,
    spare: Indices,
    starts: Indices,
    stops: Indices,
    least_gain: float,
) -> int:
    """Lower the squared length of the sum of the chosen rows' features, by swaps in place.

    Each `chosen[a]` in turn is swapped for the best of `spare[starts[a]:stops[a]]`, if that
    gains more than `least_gain`. Returns the number of swaps.
    """
    width = features.shape[1]
    total = np.zeros(width)
    for row in chosen:
        total += features[row]
    alone = np.empty(len(features))
    for row in range(len(features)):
        alone[row] = np.dot(features[row], features[row])
    swaps = 0
    for a in range(len(chosen)):
        total -= features[chosen[a]]
        others = total.astype(np.float32)
        least = alone[chosen[a]] + 2 * np.dot(others, features[chosen[a]]) - least_gain
        best = -1
        for b in range(starts[a], stops[a]):
            added = alone[spare[b]] + 2 * np.dot(others, features[spare[b]])
            if added < least:
                least, best = added, b
        if best >= 0:
            chosen[a], spare[best] = spare[best], chosen[a]
            swaps += 1
        total += features[chosen[a]]
    return swaps


@jit
def certain_pairs(first: Indices, second: Indices, lengths: Array, reach: Array) -> Indices:
    """Which of these edges, sorted by length, the rule "closest unused pair first" must take.

    The edges include all those of row i that are shorter than `reach[i]`. Beyond that a closer
    partner may exist, so the row is left undecided, as is any row that might have paired with it.
    """
    paired = np.zeros(len(reach), dtype=np.bool_)
    undecided = np.zeros(len(reach), dtype=np.bool_)
    taken = np.zeros(len(lengths), dtype=np.bool_)
    for edge in range(len(lengths)):
        i, j = first[edge], second[edge]
        if paired[i] or paired[j]:
            continue
        if undecided[i] or undecided[j] or lengths[edge] > min(reach[i], reach[j]):
            undecided[i] = undecided[j] = True
        else:
            paired[i] = paired[j] = taken[edge] = True
    return np.flatnonzero(taken)
