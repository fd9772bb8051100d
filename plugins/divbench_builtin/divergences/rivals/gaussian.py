"""Treat both samples as Gaussian."""

import math
from functools import partial

import numpy as np

from divbench import Context, Estimator, Measure, NotApplicable, Sample
from divbench.contracts import Array
from divbench.learn import as_points
from divbench_builtin.measures import GEOMETRIC


def gaussian_estimator(measure: Measure) -> Estimator:
    return Estimator(
        f"{measure.name}-gaussian",
        measure.name,
        partial(_of_exact_values if measure in GEOMETRIC else gaussian_plug_in, measure),
        description="the measure between Gaussians with the samples' means and covariances",
        revision=1,
        scale_free=measure.scale_free,
        takes_samples=measure in GEOMETRIC,
        parts=(measure,),
    )


def gaussian_plug_in(measure: Measure, p: Array, q: Array) -> float:
    """The measure between Gaussians with the samples' means and covariances (divisor n - 1)."""
    prior = len(p) / (len(p) + len(q))
    value = measure.between_gaussians(_fitted(p, "P"), _fitted(q, "Q"), prior)
    if value == math.inf:
        raise NotApplicable("it is infinite for the fitted Gaussians: P is too much wider than Q")
    return value


def _of_exact_values(measure: Measure, p: Sample, q: Sample, context: Context) -> float:
    """A measure of distances needs no density, so a singular covariance does no harm."""
    x, y = as_points(p, q, context)
    if min(len(x), len(y)) <= x.shape[1]:
        context.warn("a sample has no more rows than columns, so noise inflates this a great deal")
    first, second = ((z.mean(axis=0), np.atleast_2d(np.cov(z.T))) for z in (x, y))
    return measure.between_gaussians(first, second)


def _fitted(sample: Array, name: str) -> tuple[Array, Array]:
    rows, columns = sample.shape
    if rows <= columns:
        raise NotApplicable(f"{name} has {rows} rows; a covariance needs more than its {columns}")
    covariance = np.atleast_2d(np.cov(sample.T))
    scale = np.sqrt(np.diag(covariance))
    if not scale.all() or np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < 1e-12:
        raise NotApplicable(f"a column of {name} is constant or follows from others; leave it out")
    return sample.mean(axis=0), covariance
