"""How much a user's own columns say about each other."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from divbench._support.context import Context
from divbench._support.errors import InputError
from divbench._support.options import Missing
from divbench._support.stdout import prints_to_stderr
from divbench._support.wording import listed
from divbench.api.estimate import Result
from divbench.api.readings import LEVEL
from divbench.api.variables import read_variables
from divbench.catalog.registry import PluginPaths, load_catalog
from divbench.contracts import Estimate, Estimator, Information, Sample
from divbench.data.copies import row_hashes

DEFAULT_ESTIMATOR = "mi-auto"
_ROWS_A_LEVEL = 5


@dataclass(frozen=True, kw_only=True)
class InformationResult(Result):
    """`columns` are `x_columns` and then `y_columns`, and a p-value is for independence.

    Both are conditional on the columns `given`. Where Y takes few values, `y_entropy` is the most
    that any X could share with it.
    """

    x_columns: tuple[str, ...]
    y_columns: tuple[str, ...]
    y_entropy: float | None = None

    @property
    def verdict(self) -> str:
        """What the estimate means in plain words, and what was not looked at."""
        words = self._plain_words()
        if words and self.given:
            words[0] = f"Given {listed(self.given, 4)}: {words[0]}"
        return " ".join([*words, *self.caveats])

    def _plain_words(self) -> list[str]:
        if not (self.x_columns and self.y_columns and math.isfinite(self.value)):
            return []
        if self.p_value == 1 and self.interval == (0, math.inf):
            return ["These rows cannot show whether X and Y are dependent."]
        if self.p_value is not None and self.p_value > LEVEL:
            return [
                f"No dependence was found that chance would not explain (p = {self.p_value:.2g})."
            ]
        value = max(self.value, 0.0)
        if self.p_value is not None and self.interval and self.interval[0] <= 0:
            return ["X and Y are dependent, but these rows cannot show how strongly."]
        if self.interval and math.isinf(self.interval[1]):
            return [f"X and Y share at least {self.interval[0]:.3g} nats, and maybe far more."]
        if self.y_entropy:
            share = f"{min(value / self.y_entropy, 1):.0%}"
            size = f"X removes about {share} of the uncertainty in Y ({self.y_entropy:.3g} nats)."
        else:
            correlation = math.sqrt(-math.expm1(-2 * value))
            shown = f"{correlation:.2f}" if correlation < 0.99 else "0.99 or more"
            size = f"X says as much about Y as a correlation of {shown} would."
        if self.p_value is None:
            return [f"If this estimate is right, {size}", "It comes with no test against chance."]
        return [size]


def mutual_information(
    x: Any,
    y: Any,
    estimator: str | Information | Estimator | Callable[..., float | Estimate] = DEFAULT_ESTIMATOR,
    *,
    given: Any = None,
    missing: Missing = "keep",
    subject: Any = None,
    serial: bool | None = None,
    lag: int = 0,
    weights: Any = None,
    seed: int = 0,
    plugins: PluginPaths = (),
) -> InformationResult:
    """Estimate the mutual information of X and Y: the mean of log p(x, y) / (p(x) p(y)), in nats.

    It is 0 if they are independent, and no one-to-one change of either alters it (Cover and
    Thomas, 2006, Elements of Information Theory, chapter 8).

    x, y : arrays of shape (n,) or (n, columns), series, data frames or `Sample`s, of numbers or
        categories. Row i of x goes with row i of y.
    estimator : a name such as "mi-gaussian", any estimator of kl, or a `function(x, y)` of arrays.
    given : further columns, Z, in the same form. The answer is then I(X; Y | Z): what X says of Y
        among rows that agree in Z.
    missing : whether a missing value is a value of its own, an error, the end of its row, or
        filled in.
    subject : a column of x or y, or an array of ids, where several rows come from one patient,
        site and so on. The answer is then about the rows of new subjects.
    serial : whether the rows are in time order. With None, they are read both ways if neighbours
        are alike in X and in Y, and as a series if that changes the verdict.
    lag : take X and Z from this many rows before Y. With `given=y`, that is the transfer entropy
        from X to Y (Schreiber, 2000).
    weights : a column of x or y, or an array: how much each row counts, as in a survey.

    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> round(mutual_information(x, x + noise, "mi-gaussian").value, 2)  # log(2) / 2
    0.35
    """
    chosen = load_catalog(plugins).select_entrants([estimator], (Information, Estimator))
    if len(chosen) > 1:
        raise InputError(f"{estimator!r} matches {len(chosen)} estimators; name one")
    (entrant,), context = chosen, Context(seed)
    assert isinstance(entrant, Information | Estimator)
    variables = read_variables(
        x,
        y,
        context,
        given=given,
        missing=missing,
        subject=subject,
        serial=serial,
        weights=weights,
        lag=lag,
    )
    with prints_to_stderr():
        found = variables.estimate(entrant, context)
    x, y = variables.x, variables.y
    doubts = [] if math.isfinite(found.value) else ["the value is not finite; ties can cause this"]
    return InformationResult.of(
        found,
        [*variables.table.notes, *found.warnings, *doubts],
        estimator=entrant.name,
        measure="mi",
        rows=(len(x), len(y)),
        columns=(*x.names, *y.names),
        left_out=variables.table.left_out,
        given=tuple(name.removesuffix(" (Z)") for name in variables.given.names),
        x_columns=x.names,
        y_columns=y.names,
        y_entropy=_entropy_if_discrete(y),
    )


def _entropy_if_discrete(y: Sample) -> float | None:
    """A sample's shares give the entropy only where each value has many rows."""
    most = len(y) / _ROWS_A_LEVEL if y.is_category.all() else math.sqrt(len(y))
    if not y.columns or any(len(np.unique(column)) > most for column in y.values.T):
        return None
    cells, codes = np.unique(row_hashes(y.values), return_inverse=True)
    totals = np.bincount(codes, y.weights)
    return (
        float(-np.average(np.log(totals / totals.sum()), weights=totals))
        if len(cells) <= most
        else None
    )
