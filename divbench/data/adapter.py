"""Checking samples and preparing them for entrants. Plain arrays never import pandas."""

from __future__ import annotations

from typing import Any

import numpy as np

from divbench._support.options import Options
from divbench.data.frames.inputs import read_classified, read_samples
from divbench.data.preparation import (
    Labelled,
    Prepared,
    arrays_of_classes,
    arrays_of_pair,
)


def prepare(
    p: Any,
    q: Any,
    *,
    standardize: bool = False,
    ties: str = "auto",
    missing: str = "keep",
    rng: np.random.Generator,
) -> Prepared:
    """Two samples as plain arrays: checked, encoded, without constant columns, ties settled."""
    matched = read_samples({"P": p, "Q": q}, Options(missing=missing, ties=ties), rng)
    return arrays_of_pair(matched, standardize, ties, rng, rng)


def prepare_labelled(
    X: Any,
    y: Any,
    X_target: Any = None,
    *,
    standardize: bool = True,
    ties: str = "auto",
    missing: str = "keep",
    keep_copies: bool = False,
    rng: np.random.Generator,
) -> Labelled:
    """`prepare` for a labelled table, and perhaps unlabelled rows of another domain.

    Ties are broken by a hundredth of a grid step, whatever the labels and the order of the rows.
    With `keep_copies` every row stays, as a split needs.
    """
    table = read_classified(X, y, X_target, Options(missing=missing, ties=ties), rng)
    return arrays_of_classes(table, standardize, ties, rng, keep_copies=keep_copies)
