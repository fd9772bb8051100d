"""The information in a label, from `auto`'s classifiers and the chain rule.

Ask whether the label is its commonest value, if not whether it is the next, and so on. Each answer
splits the rows that are left into two samples, and tells as much as a row does about its sample:
the answer's entropy less a corrected held-out log loss.
"""

from __future__ import annotations

import numpy as np

from divbench import Context, Sample
from divbench.contracts import Indices
from divbench_builtin.divergences.auto import AUTO
from divbench_builtin.information.auto.readout import TOO_INTRICATE, Finding, Z, standard_error

_MOST_QUESTIONS, _FEWEST_ROWS = 4, 10


def suits(label: Indices) -> bool:
    """Whether a few questions, each with enough rows for either answer, nearly settle it."""
    counts = np.sort(np.bincount(label))[::-1]
    return bool(counts[1] >= _FEWEST_ROWS > counts[_MOST_QUESTIONS + 1 :].sum())


def chained(other: Sample, label: Indices, units: Indices, context: Context) -> Finding:
    """`label` has a code for each of the `other` side's rows."""
    counts = np.bincount(label)
    surprise = -np.log(counts / len(label))[label]
    left, parts, p_values, unasked = np.ones(len(label), np.bool_), [], [], float(surprise.mean())
    is_unfinished = False
    for value in np.argsort(-counts, kind="stable"):
        share, yes, left = left.mean(), label == value, left & (label != value)
        if min(yes.sum(), left.sum()) < _FEWEST_ROWS:
            break
        found = AUTO(other.take(yes), other.take(left), context)
        assert found.stack is not None
        each = found.stack.information
        parts.append(share * np.array([each.value, each.value - each.low, each.high - each.value]))
        p_values.append(found.p_value)
        unasked -= share * each.most
        is_unfinished |= each.is_unfinished and each.value < each.most - (each.value - each.low)
    values, below, above = np.transpose(parts)
    total = float(values.sum())
    # Each classifier takes the sizes of its samples as fixed, and here they are random.
    noise = Z * standard_error(surprise, units) * total / surprise.mean()
    low, high = (float(np.linalg.norm([*each, noise])) for each in (below, above))
    p_value = min(min(p_values) * len(p_values), 1.0)
    limit = TOO_INTRICATE if is_unfinished else None
    return Finding(total, total - low, total + high + unasked, p_value, limit)
