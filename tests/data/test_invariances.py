"""How a table is ordered, named and saved changes nothing that an entrant can use."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from divbench import Context
from divbench._support.options import Options
from divbench.api.pairs import SamplePair, read_pair
from divbench.io.pairs import Pairs
from divbench.io.sources import open_sheets

seeded = settings(
    max_examples=15,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
KINDS = {
    "rounded": lambda g, n: g.normal(size=n).round(1),
    "count": lambda g, n: g.poisson(2, n),
    "gappy": lambda g, n: np.where(g.random(n) < 0.3, np.nan, g.normal(size=n)),
    "flag": lambda g, n: g.random(n) < 0.3,
    "pair": lambda g, n: g.choice(["left", "right"], n),
    "word": lambda g, n: g.choice(["ash", "elm", "fir", "oak", None], n),
}


@st.composite
def tables(draw):
    """P, Q and a generator. P has a few copies of its own rows."""
    g = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = draw(st.lists(st.sampled_from(sorted(KINDS)), min_size=1, unique=True))
    p, q = (
        pd.DataFrame({"level": g.normal(size=n)} | {kind: KINDS[kind](g, n) for kind in kinds})
        for n in (draw(st.integers(25, 60)), draw(st.integers(25, 60)))
    )
    return pd.concat([p, p[: draw(st.integers(0, 5))]], ignore_index=True), q, g


def contents(pair):
    """Both forms of both samples, in an order that depends on their values alone."""
    arrays = np.vstack([pair.arrays.p, pair.arrays.q])
    arrays = arrays[:, np.argsort(arrays.sum(axis=0))]
    exact = pair.exact.in_level_order()
    values = np.nan_to_num(exact.pooled()[:, np.argsort(exact.names)], nan=-99)
    forms = (np.arange(len(arrays)) >= len(pair.arrays.p), arrays), (exact.sides, values)
    return [sorted(np.c_[form].tolist()) for form in forms]


def prepared(p, q):
    return contents(read_pair(p, q, Context(0)))


@seeded
@given(tables())
def test_the_order_of_rows_and_columns(drawn):
    p, q, g = drawn
    turned = (each.iloc[g.permutation(len(each)), g.permutation(each.shape[1])] for each in (p, q))
    assert prepared(*turned) == prepared(p, q)


@seeded
@given(tables(), st.permutations(["Zug", "a b", "É", "7+", "x", "k9"]), st.booleans())
def test_relabelled_categories(drawn, names, as_dtype):
    p, q, _ = drawn
    renaming = dict(zip(["left", "right", "ash", "elm", "fir", "oak"], names, strict=True))
    renamed = [each.copy() for each in (p, q)]
    for each in renamed:
        for name in {"pair", "word"} & set(each):
            each[name] = each[name].map(renaming).astype("category" if as_dtype else object)
    assert prepared(*renamed) == prepared(p, q)


@seeded
@given(tables(), st.sampled_from(["csv", "parquet"]), st.booleans())
def test_a_round_trip_through_a_file(drawn, suffix, index):
    p, q, _ = drawn
    files = [f"p.{suffix}", f"q.{suffix}"]
    for frame, file in zip((p, q), files, strict=True):
        getattr(frame.set_axis(frame.index / 7), f"to_{suffix}")(file, index=index)
    matched, _ = Pairs(open_sheets(files, Options()), Options()).only()
    assert contents(SamplePair(matched, False, "auto", Context(0))) == prepared(p, q)
