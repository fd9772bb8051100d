"""Scores built step by step from curves, products, rules and random effects.

A candidate's merit is twice its log evidence, less a price for the number of like candidates. The
one with the most is taken, and the next is tested again before it follows.
"""

from __future__ import annotations

import heapq

from divbench.learn.features import Features
from divbench.learn.learners.screening import most_telling
from divbench.learn.learners.terms.candidates import (
    Candidate,
    CurveSearch,
    EffectSearch,
    SingleTerms,
)
from divbench.learn.learners.terms.model import FittedTerms, Model
from divbench.learn.learners.terms.shortlist import Shortlist, grown_rules
from divbench.learn.targets import Target

_ADDITIVE_ROUNDS, _INTERACTION_ROUNDS, _RULE_ROUNDS = 2, 4, 8
_STEPS_A_ROUND = 16
# A strong effect leaks into every candidate that resembles it, and hides weak ones. Those with
# under this share of the best merit wait for the next round.
_LEAST_SHARE_OF_BEST = 0.05
# With many rows, the search ends at a merit of this share of the model's own gain.
_NEGLIGIBLE_SHARE = 0.004


def fit_terms(features: Features, target: Target) -> FittedTerms:
    """Effects of single columns first, and then what they leave to interactions.

    Taken the other way round, a rule would claim the sum of its columns' own effects.
    """
    model, columns = Model(features, target), most_telling(features["normal"], target)
    shortlist = Shortlist(model, columns)
    curves, effects = CurveSearch(model, columns), EffectSearch(model, columns, shortlist.curves)
    for _ in range(_ADDITIVE_ROUNDS):
        singles = SingleTerms(model, shortlist.additive())
        if not _take_best(model, [singles, *curves.candidates(singles), *effects.of_levels()]):
            break
    for _ in range(_INTERACTION_ROUNDS):
        singles = SingleTerms(model, shortlist.additive() | shortlist.interactions())
        random = [*effects.of_levels(), *effects.of_pairs(), *effects.of_slopes()]
        if not _take_best(model, [singles, *random]):
            break
    return model.fitted()


def fit_rules(features: Features, target: Target) -> FittedTerms:
    """A sum of rules alone."""
    model = Model(features, target)
    for _ in range(_RULE_ROUNDS):
        if not _take_best(model, [SingleTerms(model, grown_rules(model))]):
            break
    model.refit(every_rule=True)
    return model.fitted()


def _take_best(model: Model, candidates: list[Candidate]) -> bool:
    """Whether any had merit."""
    queue = sorted((-each.merit, k) for k, each in enumerate(candidates) if each.merit > 0)
    if not queue or -queue[0][0] < _NEGLIGIBLE_SHARE * model.gain():
        return False
    least, steps = -queue[0][0] * _LEAST_SHARE_OF_BEST, 0
    tested_at = [0] * len(candidates)
    while queue and -queue[0][0] > least and steps < _STEPS_A_ROUND:
        k = heapq.heappop(queue)[1]
        if tested_at[k] == steps:
            candidates[k].take(max(least, -queue[0][0] if queue else 0))
            steps += 1
        candidates[k].test()
        tested_at[k] = steps
        heapq.heappush(queue, (-candidates[k].merit, k))
    model.refit()
    return True
