"""The records that plugins yield. An `Array` of rows is float64, of shape (rows, columns).

A bandwidth rule, a density's or a ratio's fit and an entrant's function may each take a further
parameter named `context`, and then receive a `divbench.Context`.
"""

from divbench._support.arrays import Array, Indices, Mask
from divbench.contracts.datasets import Dataset, Pair, Table, Truth
from divbench.contracts.densities import Bandwidth, Density, DensityFit, OverlapFit, Side
from divbench.contracts.entrants import (
    Entrant,
    Estimate,
    Estimator,
    Family,
    TwoSampleTest,
)
from divbench.contracts.information import Information, Joint
from divbench.contracts.labelled import BayesError, Bound, Labels, Selection, Selector, Splitter
from divbench.contracts.measures import Measure
from divbench.contracts.ratios import LogRatio, Ratio, RatioFit
from divbench.contracts.records import Record
from divbench.contracts.tasks import Figure, Problem, Scoring, Suite, Task, interval_score
from divbench.data.columns import Column
from divbench.data.sample import Sample

__all__ = [
    "Array",
    "Bandwidth",
    "BayesError",
    "Bound",
    "Column",
    "Dataset",
    "Density",
    "DensityFit",
    "Entrant",
    "Estimate",
    "Estimator",
    "Family",
    "Figure",
    "Indices",
    "Information",
    "Joint",
    "Labels",
    "LogRatio",
    "Mask",
    "Measure",
    "OverlapFit",
    "Pair",
    "Problem",
    "Ratio",
    "RatioFit",
    "Record",
    "Sample",
    "Scoring",
    "Selection",
    "Selector",
    "Side",
    "Splitter",
    "Suite",
    "Table",
    "Task",
    "Truth",
    "TwoSampleTest",
    "interval_score",
]
