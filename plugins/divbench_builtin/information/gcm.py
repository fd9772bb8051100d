"""The generalised covariance measure of Shah and Peters (2020).

They leave the regressions open. Here they are those of the stack that `mi-auto` uses.
"""

import numpy as np

import divbench.learn
from divbench import Context, Estimate, Sample
from divbench.contracts import Array
from divbench.toolkit import standardised
from divbench_builtin.information.gaussian import gaussian_information

_DRAWS = 1999


def generalised_covariance(
    x: Array, y: Array, context: Context, given: Array | None = None
) -> Estimate:
    """The test is of the largest studentised mean of a product of two residuals.

    The method gives no information, so the value is that of a Gaussian like the residuals.
    """
    a, b = (_residuals(each, given, context) for each in (x, y))
    products = (a[:, :, None] * b[:, None]).reshape(len(a), -1)
    spreads = products.std(axis=0)
    observed = np.abs(products.sum(axis=0) / np.where(spreads > 0, spreads, np.inf)).max()
    drawn = context.rng.standard_normal((_DRAWS, len(a))) @ standardised(products)
    p_value = (1 + np.sum(np.abs(drawn).max(axis=1) >= observed)) / (1 + _DRAWS)
    return Estimate(gaussian_information(a, b, context).value, p_value=float(p_value))


def _residuals(columns: Array, given: Array | None, context: Context) -> Array:
    features = Sample.of(columns[:, :0] if given is None else given)
    targets = map(divbench.learn.Numbers, columns.T)
    fits = [divbench.learn.cross_fit(features, each, context).predictions for each in targets]
    return columns - np.column_stack(fits)
