"""Early stopping, on rows that share no subject with the training rows."""

import numpy as np

from divbench import NotApplicable
from divbench.contracts import Array, Indices, Mask
from divbench.toolkit import Pool


def validation_split(pool: Pool, fold: int = 0) -> tuple[Indices, Indices]:
    """The rows to train on, and those that say when to stop."""
    splits = pool.splits()
    training, validation = splits[fold % len(splits)]
    if len(np.unique(pool.in_p[training])) < 2:
        raise NotApplicable("too few subjects to train on some and stop early by others")
    return training, validation


def log_odds(in_p: Mask) -> float:
    return float(np.log(in_p.sum() / (~in_p).sum()))


def log_loss(logits: Array, in_p: Mask) -> float:
    return float(np.mean(np.logaddexp(0, np.where(in_p, -logits, logits))))
