"""Cross-fitted prediction of a target from a typed table, and permutation tests.

The names below are public. They load on first use, so that listing plugins imports no SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from divbench.learn.conditional import ColumnFit as ColumnFit
    from divbench.learn.conditional import Gain as Gain
    from divbench.learn.conditional import fit_column as fit_column
    from divbench.learn.crossfit import CrossFit as CrossFit
    from divbench.learn.crossfit import cross_fit as cross_fit
    from divbench.learn.expansions import leading_components as leading_components
    from divbench.learn.expansions import squared_radii as squared_radii
    from divbench.learn.expansions import whitening as whitening
    from divbench.learn.features import Encoder as Encoder
    from divbench.learn.features import Features as Features
    from divbench.learn.features.warps import robust_scale as robust_scale
    from divbench.learn.folds import assign_folds as assign_folds
    from divbench.learn.independence import independence_p_value as independence_p_value
    from divbench.learn.independence import plain_columns as plain_columns
    from divbench.learn.information import InformationGain as InformationGain
    from divbench.learn.learners import Learner as Learner
    from divbench.learn.learners.mixtures import GaussianMixture as GaussianMixture
    from divbench.learn.learners.mixtures import fit_mixture as fit_mixture
    from divbench.learn.learners.mixtures import monomials as monomials
    from divbench.learn.omnibus import two_sample_p_value as two_sample_p_value
    from divbench.learn.permutations import permutation_p_value as permutation_p_value
    from divbench.learn.permutations import shuffles as shuffles
    from divbench.learn.points import as_points as as_points
    from divbench.learn.pooling import Pool as Pool
    from divbench.learn.ratio import fit_ratio as fit_ratio
    from divbench.learn.solvers import fit_ridge as fit_ridge
    from divbench.learn.solvers import stack_weights as stack_weights
    from divbench.learn.targets import Classes as Classes
    from divbench.learn.targets import Numbers as Numbers
    from divbench.learn.targets import log_loss as log_loss
    from divbench.learn.targets import log_softmax as log_softmax
    from divbench.learn.targets import logistic as logistic

REVISION = 6

_NAMES_BY_MODULE = {
    "conditional": "ColumnFit Gain fit_column",
    "expansions": "leading_components squared_radii whitening",
    "independence": "independence_p_value plain_columns",
    "crossfit": "CrossFit cross_fit",
    "features": "Encoder Features",
    "features.warps": "robust_scale",
    "folds": "assign_folds",
    "information": "InformationGain",
    "learners": "Learner",
    "learners.mixtures": "GaussianMixture fit_mixture monomials",
    "points": "as_points",
    "pooling": "Pool",
    "ratio": "fit_ratio",
    "solvers": "fit_ridge stack_weights",
    "targets": "Classes Numbers log_loss log_softmax logistic",
    "omnibus": "two_sample_p_value",
    "permutations": "permutation_p_value shuffles",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}


def warm_up() -> None:
    """Import and compile what a fit uses, outside any timing."""
    import_module("divbench.learn.crossfit")
    import_module("divbench.learn.omnibus")
    import_module("divbench.kernels").warm_up_binned()


def cost(n: int, m: int, d: int) -> float:
    """Roughly the seconds that a fit to two samples takes on one core."""
    fitted = min(n, 20_000) + min(m, 20_000)
    return 0.3 + fitted * (5e-5 + 3e-6 * min(d, 120) + 2e-7 * d) + (n + m) * (1e-6 + 4e-7 * d)


if not TYPE_CHECKING:
    __all__ = sorted([*_MODULE_OF, "REVISION", "cost", "warm_up"])

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'divbench.learn' has no attribute {name!r}")
        return getattr(import_module(f"divbench.learn.{_MODULE_OF[name]}"), name)
