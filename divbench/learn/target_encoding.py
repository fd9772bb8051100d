"""A labelled sample, and perhaps unlabelled rows, as plain numbers for selectors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from divbench._support.arrays import Array, Indices
from divbench.data.columns import Column
from divbench.data.sample import Sample
from divbench.learn.folds import assign_folds
from divbench.learn.scores import standardised

_PRIOR_ROWS = 10


def scaled(
    source: Sample, target: Sample | None, *, per_domain: bool = False
) -> tuple[Sample, Sample | None]:
    """Both with their numbers standardised by the source's, or else each by its own."""
    return _scaled(source, source), target and _scaled(target, target if per_domain else source)


def target_encoded(
    source: Sample, y: Indices | Array, target: Sample | None
) -> tuple[Sample, Sample | None, Indices]:
    """Both as finite numbers, and the column behind each new one.

    A level becomes its cross-fitted mean of the label, or of each class's indicator (Micci-Barreca
    2001). A category is then judged whole, where 0/1 columns would divide its merit among its
    levels. A missing number becomes the mean, and a 1 in a further column.
    """
    pooled, rows = source.followed_by(target) if target else source, np.arange(len(y))
    responses = np.asarray(y[:, None], np.float64)
    if y.dtype.kind != "f":
        responses = np.eye(int(y.max()) + 1)[y.astype(np.intp), int(y.max() == 1) :]
    folds = assign_folds(np.zeros_like(rows), source.groups)
    blocks = []
    for values, is_category in zip(pooled.values.T, pooled.is_category, strict=True):
        missing = np.isnan(values)
        if is_category:
            codes = np.unique(values, return_inverse=True)[1]
            means = _level_means(codes, rows, responses)
            for fold in np.unique(folds):
                held = rows[folds == fold]
                means[held] = _level_means(codes, rows[folds != fold], responses)[held]
            blocks.append(standardised(means, by=means[rows]))
        elif missing.any():
            filled = np.where(missing, np.nanmean(values[rows]), values)
            marks = [standardised(1.0 * missing, by=1.0 * missing[rows])] * missing[
                rows
            ].any().item()
            blocks.append(np.column_stack([filled, *marks]))
        else:
            blocks.append(values[:, None])
    sources = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    columns, matrix = tuple(Column(source.names[j]) for j in sources), np.hstack(blocks)
    encoded = replace(source, values=matrix[rows], columns=columns)
    return encoded, target and replace(target, values=matrix[len(y) :], columns=columns), sources


def _level_means(codes: Indices, known: Indices, responses: Array) -> Array:
    """How far the mean response in each row's level departs from the whole, by `known` rows."""
    totals = np.zeros((codes.max() + 1, responses.shape[1]))
    np.add.at(totals, codes[known], responses[known] - responses.mean(axis=0))
    counts = np.bincount(codes[known], minlength=len(totals))
    return np.asarray(totals / (counts[:, None] + _PRIOR_ROWS))[codes]


def _scaled(rows: Sample, by: Sample) -> Sample:
    known = by.values
    if by.gaps.any():
        known = np.where(by.gaps, np.ma.masked_invalid(known).mean(axis=0).filled(0), known)
    values = standardised(rows.values, by=known, negligible=0)
    return replace(rows, values=np.where(rows.is_category, rows.values, values))
