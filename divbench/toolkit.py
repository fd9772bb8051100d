"""What plugins may import besides `divbench`, `divbench.contracts` and `divbench.kernels`.

Each name is here because the core and the builtins both need it, and keeps working in later
releases. Importing it loads nothing heavier than NumPy.
"""

from divbench._support.notes import Caveat
from divbench._support.parallel import Threads, in_threads
from divbench.api.distances import squared_distances
from divbench.api.dp_bounds import error_bounds, estimated_rate, shift_term, stacked_domains
from divbench.api.pairs import SamplePair, read_pair
from divbench.api.tilting import TILTING_REVISION, Tilt, independent_rows
from divbench.api.variables import Variables, read_variables
from divbench.data import prepare, prepare_labelled
from divbench.data.preparation import PREPARATION_REVISION, Labelled
from divbench.learn.encoding import Encoding
from divbench.learn.pooling import Pool
from divbench.learn.proportions import effective_rows, wilson
from divbench.learn.scores import normal_scores, standardised
from divbench.learn.stratified import class_counts, random_folds, random_rows

__all__ = [
    "PREPARATION_REVISION",
    "TILTING_REVISION",
    "Caveat",
    "Encoding",
    "Labelled",
    "Pool",
    "SamplePair",
    "Threads",
    "Tilt",
    "Variables",
    "class_counts",
    "effective_rows",
    "error_bounds",
    "estimated_rate",
    "in_threads",
    "independent_rows",
    "normal_scores",
    "prepare",
    "prepare_labelled",
    "random_folds",
    "random_rows",
    "read_pair",
    "read_variables",
    "shift_term",
    "squared_distances",
    "stacked_domains",
    "standardised",
    "wilson",
]
