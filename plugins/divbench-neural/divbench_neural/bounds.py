"""Variational bounds on KL(p || q), from a critic's scores T. For information, p is the joint
distribution and q the product of its marginals.

`at_p` has the shape (critics, rows). `at_q` has the shape (critics, rows, contrasts), or 1 in place
of rows where all share their contrasts. Each function gives one value for each critic.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

Formula = Callable[[Tensor, Tensor], Tensor]

_MOMENTUM = 0.9
_CLIP = 5.0  # the tau that Song and Ermon recommend


def donsker_varadhan(at_p: Tensor, at_q: Tensor) -> Tensor:
    """mean_p T - log mean_q exp T."""
    return at_p.mean(1) - _log_mean_exp(at_q)


def infonce(at_p: Tensor, at_q: Tensor) -> Tensor:
    """mean_p log(exp T / the mean of exp T over that row and its contrasts).

    van den Oord, Li and Vinyals (2018). It cannot exceed log(1 + contrasts).
    """
    totals = torch.logaddexp(at_p, at_q.logsumexp(2))
    return (at_p - totals).mean(1) + math.log1p(at_q.shape[2])


def smile(at_p: Tensor, at_q: Tensor) -> Tensor:
    """mean_p T - log mean_q clip(exp T, exp -tau, exp tau) (Song and Ermon 2020)."""
    return donsker_varadhan(at_p, at_q.clamp(-_CLIP, _CLIP))


def logistic(at_p: Tensor, at_q: Tensor) -> Tensor:
    """A classifier's log likelihood, which peaks at T = log(p / q)."""
    return -softplus(-at_p).mean(1) - softplus(at_q).mean((1, 2))


class SmoothedGradient:
    """Has the gradient of `donsker_varadhan`, with a moving average of mean_q exp T as divisor.

    That takes out the bias of small batches (Belghazi and others 2018, section 3.2).
    """

    def __init__(self) -> None:
        self._log_average: Tensor | None = None

    def __call__(self, at_p: Tensor, at_q: Tensor) -> Tensor:
        log_mean = _log_mean_exp(at_q)
        before = log_mean if self._log_average is None else self._log_average
        self._log_average = torch.logaddexp(
            before + math.log(_MOMENTUM), log_mean + math.log1p(-_MOMENTUM)
        ).detach()
        return at_p.mean(1) - torch.exp(log_mean - self._log_average)


@dataclass(frozen=True)
class Method:
    """What a critic climbs in training, what says when to stop, and what is reported."""

    climbs: Formula
    stops_by: Formula
    reports: Formula


def method_named(name: str) -> Method:
    return {
        "mine": Method(SmoothedGradient(), donsker_varadhan, donsker_varadhan),
        "infonce": Method(infonce, infonce, infonce),
        "smile": Method(logistic, logistic, smile),
    }[name]


def _log_mean_exp(at_q: Tensor) -> Tensor:
    return at_q.logsumexp((1, 2)) - math.log(at_q[0].numel())
