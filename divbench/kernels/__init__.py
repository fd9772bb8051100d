"""The compiled building blocks, for builtins and plugins alike. All are exact.

Large inputs use every core, or DIVBENCH_THREADS of them; the results are the same either way.
"""

from functools import cache

import numpy as np

from divbench.kernels.between_subjects import spanning_tree_between as spanning_tree_between
from divbench.kernels.boosting import grow_trees as grow_trees
from divbench.kernels.boosting import sum_trees as sum_trees
from divbench.kernels.compiling import compiling_in_turn
from divbench.kernels.crossings import GrowingTree as GrowingTree
from divbench.kernels.dense import LARGEST_DECAY as LARGEST_DECAY
from divbench.kernels.dense import Floats as Floats
from divbench.kernels.dense import decay as decay
from divbench.kernels.dense import places_among as places_among
from divbench.kernels.dense import weighted_products as weighted_products
from divbench.kernels.distances import distance_matrix, mean_distance
from divbench.kernels.effects import effects_evidence as effects_evidence
from divbench.kernels.effects import fit_shares as fit_shares
from divbench.kernels.effects import level_sums as level_sums
from divbench.kernels.effects import step_effects as step_effects
from divbench.kernels.gaussian import (
    Sums,
    cross_sums,
    log_gaussian_sums,
    own_log_gaussian_sums,
    own_sums,
)
from divbench.kernels.histograms import Pairs as Pairs
from divbench.kernels.histograms import grid_evidence as grid_evidence
from divbench.kernels.kdtree import Tree
from divbench.kernels.logistic import logistic_derivatives as logistic_derivatives
from divbench.kernels.logistic import sigmoid as sigmoid
from divbench.kernels.logistic import softplus as softplus
from divbench.kernels.moments import LeaveOneOut
from divbench.kernels.nearest import neighbours, own_box_radii, own_neighbours
from divbench.kernels.rules import PRICE_OF_CHOICE as PRICE_OF_CHOICE
from divbench.kernels.rules import Binned as Binned
from divbench.kernels.rules import Rule as Rule
from divbench.kernels.rules import RuleSearch as RuleSearch
from divbench.kernels.sheather_jones import solve_widths
from divbench.kernels.spanning import spanning_tree
from divbench.kernels.splitting import certain_pairs as certain_pairs
from divbench.kernels.splitting import swap_sweep as swap_sweep
from divbench.kernels.subsets import decaying_sums as decaying_sums

__all__ = [
    "LeaveOneOut",
    "Sums",
    "Tree",
    "compiling_in_turn",
    "cross_sums",
    "distance_matrix",
    "log_gaussian_sums",
    "mean_distance",
    "neighbours",
    "own_box_radii",
    "own_log_gaussian_sums",
    "own_neighbours",
    "own_sums",
    "solve_widths",
    "spanning_tree",
    "warm_up",
]


@cache
def warm_up() -> None:
    """Compile or load them now, and those behind the bandwidth rules, outside any timing."""
    line = np.arange(20.0)[:, None]
    with compiling_in_turn():
        spanning_tree(np.concatenate([line, line + 1000]))
        own_neighbours(line, 1)
        log_gaussian_sums(line, line, 1.0)
        LeaveOneOut(line, by_column=True).moments(np.ones(1))
        solve_widths(line.T)
        distance_matrix(line, line)


@cache
def warm_up_binned() -> None:
    """The same for the searches over binned columns, which only some estimators use."""
    codes, sizes, flags = np.zeros((1, 1), np.uint8), np.ones(1, np.intp), np.ones(1, np.bool_)
    one, places, rates = np.ones(1), np.zeros((1, 1), np.intp), (1.0, 0, 1.0, 1.0)
    trees = places, np.zeros((1, 1, 1), np.bool_), np.zeros((1, 1))
    with compiling_in_turn():
        search = RuleSearch(Binned(codes, sizes, flags), one, one)
        search.merit(search.starts(1)[0])
        grid_evidence(codes, 1, places, one.astype(np.complex128))
        grow_trees(codes, sizes, flags, one, one, True, one, sizes - 1, places, *rates, *trees)
        sum_trees(codes, *trees)
        sigmoid(softplus(one))
        places_among(one, one)
        decay(single := np.ones(1, np.float32), True)
        for row in one[None], single[None]:
            weighted_products(row, one, row)
        logistic_derivatives(one, one, one)
        sums = level_sums(codes.astype(np.int32), np.arange(2), one, one, single[None])
        effects_evidence(sums, np.arange(2), one)
        step_effects(one, sums[0], 1.0)
        fit_shares(one, one[None], 1.0, 0)
