"""Estimate how far apart two distributions are from samples, and benchmark the estimators.

The names below, `contracts`, `kernels` and `toolkit` are the public interface. They load on first
use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from divbench._support.context import Context as Context
    from divbench._support.errors import InputError as InputError
    from divbench._support.errors import NotApplicable as NotApplicable
    from divbench.api.bounds import TargetError as TargetError
    from divbench.api.bounds import bayes_error as bayes_error
    from divbench.api.bounds import target_error as target_error
    from divbench.api.compare import compare as compare
    from divbench.api.diff.comparison import diff as diff
    from divbench.api.diff.comparison import diff_many as diff_many
    from divbench.api.diff.density_ratio import DensityRatio as DensityRatio
    from divbench.api.diff.result import Diff as Diff
    from divbench.api.diff.result import Diffs as Diffs
    from divbench.api.estimate import Result as Result
    from divbench.api.estimate import estimate as estimate
    from divbench.api.estimate import estimate_many as estimate_many
    from divbench.api.information import InformationResult as InformationResult
    from divbench.api.information import mutual_information as mutual_information
    from divbench.api.scikit_learn import AutoSelector as AutoSelector
    from divbench.api.scikit_learn import DensityPreservingKFold as DensityPreservingKFold
    from divbench.api.scikit_learn import DpSelector as DpSelector
    from divbench.api.scikit_learn import RepresentativeSplit as RepresentativeSplit
    from divbench.api.selection import select_columns as select_columns
    from divbench.api.splitting import split_rows as split_rows
    from divbench.api.tilting import tilted_pairs as tilted_pairs
    from divbench.catalog.conformance import Finding as Finding
    from divbench.catalog.conformance import check as check
    from divbench.catalog.listing import list_registered as list_registered
    from divbench.contracts import Bandwidth as Bandwidth
    from divbench.contracts import BayesError as BayesError
    from divbench.contracts import Bound as Bound
    from divbench.contracts import Column as Column
    from divbench.contracts import Density as Density
    from divbench.contracts import Estimate as Estimate
    from divbench.contracts import Estimator as Estimator
    from divbench.contracts import Family as Family
    from divbench.contracts import Figure as Figure
    from divbench.contracts import Information as Information
    from divbench.contracts import Joint as Joint
    from divbench.contracts import Measure as Measure
    from divbench.contracts import Pair as Pair
    from divbench.contracts import Problem as Problem
    from divbench.contracts import Ratio as Ratio
    from divbench.contracts import RatioFit as RatioFit
    from divbench.contracts import Sample as Sample
    from divbench.contracts import Scoring as Scoring
    from divbench.contracts import Selection as Selection
    from divbench.contracts import Selector as Selector
    from divbench.contracts import Splitter as Splitter
    from divbench.contracts import Suite as Suite
    from divbench.contracts import Table as Table
    from divbench.contracts import Task as Task
    from divbench.contracts import Truth as Truth
    from divbench.contracts import TwoSampleTest as TwoSampleTest
    from divbench.contracts.hookspecs import hookimpl as hookimpl
    from divbench.report.leaderboard import Leaderboard as Leaderboard
    from divbench.report.stored import export as export
    from divbench.report.stored import leaderboard as leaderboard

__version__ = "0.2.0"

_NAMES_BY_MODULE = {
    "api.bounds": "TargetError bayes_error target_error",
    "api.estimate": "Result estimate estimate_many",
    "api.information": "InformationResult mutual_information",
    "api.scikit_learn": "AutoSelector DensityPreservingKFold DpSelector RepresentativeSplit",
    "api.selection": "select_columns",
    "api.splitting": "split_rows",
    "api.tilting": "tilted_pairs",
    "catalog.conformance": "Finding check",
    "_support.context": "Context",
    "contracts": "Bandwidth Bound Column Density Estimate Estimator Family Figure Measure Pair"
    " Problem Ratio RatioFit Sample Scoring Selector Splitter Suite Table Task Truth TwoSampleTest",
    "contracts.labelled": "BayesError Selection",
    "contracts.information": "Information Joint",
    "api.diff.comparison": "diff diff_many",
    "api.diff.density_ratio": "DensityRatio",
    "api.diff.result": "Diff Diffs",
    "api.compare": "compare",
    "_support.errors": "InputError NotApplicable",
    "contracts.hookspecs": "hookimpl",
    "catalog.listing": "list_registered",
    "report.leaderboard": "Leaderboard",
    "report.stored": "export leaderboard",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'divbench' has no attribute {name!r}")
        return getattr(import_module(f"divbench.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
