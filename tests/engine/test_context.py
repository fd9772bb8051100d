import numpy as np
import pytest

from divbench._support import context as module
from divbench._support.context import Context, metered
from divbench.catalog.registry import load_catalog


@pytest.fixture
def spend(monkeypatch):
    """A clock that moves only when told to."""
    now = [0.0]
    monkeypatch.setattr(module.time, "perf_counter", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def test_every_user_of_a_step_pays_for_it_once_and_hears_its_warnings(spend):
    def inner(context):
        return context.shared("inner", lambda: (context.warn("careful"), spend(4)))

    def work(context):
        spend(1)
        context.shared("outer", lambda: (spend(2), inner(context)))
        inner(context)

    context = Context(0)
    assert metered(context, work)[1:] == (7, ("careful",))
    assert metered(context, work)[1:] == (7, ("careful",))
    assert metered(context, inner)[1:] == (4, ("careful",))
    assert metered(context, lambda own: metered(own, work))[1] == 7
    assert metered(context, lambda own: spend(1))[1:] == (1, ())


def test_children_share_by_name_and_a_failed_step_is_not_remembered():
    context = Context(0)
    with pytest.raises(ZeroDivisionError):
        context.child("a").shared("step", lambda: 1 // 0)
    assert context.child("a").shared("step", lambda: 1) == 1
    assert context.child("a").shared("step", lambda: 2) == 1
    assert context.child("b").shared("step", lambda: 3) == 3


def test_draws_depend_on_the_seed_and_purpose_alone():
    context = Context(0, "toy")
    first, second = (metered(context, lambda own: own.rng.random())[0] for _ in range(2))
    assert first == second == Context(0, "toy").rng.random()
    others = [Context(1, "toy").rng, context.generator("other"), context.child(1).rng]
    assert len({first, *(rng.random() for rng in others)}) == 4


@pytest.mark.parametrize("name", ["kl-knn-k3", "js-parzen-rot1s", "js-auto"])
def test_the_memo_belongs_to_its_samples(name):
    estimator = load_catalog().entrant(name)
    p, q = np.random.default_rng(0).normal(size=(2, 40, 1))
    context = Context()
    far, near = estimator(p, q + 2, context), estimator(p, q, context)
    assert near == estimator(p, q, Context())
    assert far.value > near.value + 0.1
