"""Parts of the core that plugins share. Importing it loads nothing heavier than NumPy.

Those that docs/reference.md names keep working in later releases. The others serve the builtins.
"""

from divbench._support.notes import Caveat, Routine
from divbench._support.parallel import in_threads
from divbench._support.stages import in_parts
from divbench.api.dp_bounds import (
    error_bounds,
    estimated_rate,
    shift_floor,
    shift_term,
    stacked_domains,
)
from divbench.api.pairs import SamplePair, read_pair
from divbench.api.selection import run_selector
from divbench.api.tilting import TILTING_REVISION, Tilt, independent_rows
from divbench.api.variables import Variables, read_variables
from divbench.data import prepare, prepare_labelled
from divbench.data.preparation import PREPARATION_REVISION, Labelled
from divbench.learn.distances import squared_distances
from divbench.learn.encoding import Encoding, training_pool
from divbench.learn.pooling import Pool
from divbench.learn.proportions import effective_rows, error_rate, wilson
from divbench.learn.scores import normal_scores, standardised
from divbench.learn.stratified import (
    class_counts,
    count_of,
    random_folds,
    random_rows,
    rows_by_class,
    strata,
)
from divbench.learn.target_encoding import RareLevels, scaled, target_encoded

__all__ = [
    "PREPARATION_REVISION",
    "TILTING_REVISION",
    "Caveat",
    "Encoding",
    "Labelled",
    "Pool",
    "RareLevels",
    "Routine",
    "SamplePair",
    "Tilt",
    "Variables",
    "class_counts",
    "count_of",
    "effective_rows",
    "error_bounds",
    "error_rate",
    "estimated_rate",
    "in_parts",
    "in_threads",
    "independent_rows",
    "normal_scores",
    "prepare",
    "prepare_labelled",
    "random_folds",
    "random_rows",
    "read_pair",
    "read_variables",
    "rows_by_class",
    "run_selector",
    "scaled",
    "shift_floor",
    "shift_term",
    "squared_distances",
    "stacked_domains",
    "standardised",
    "strata",
    "target_encoded",
    "training_pool",
    "wilson",
]
