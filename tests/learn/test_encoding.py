"""The matrix that outside classifiers get, and the target encoding of levels."""

import numpy as np
import pandas as pd
import pytest

from divbench import Column, Context, Sample
from divbench.catalog.registry import load_catalog
from divbench.learn import assign_folds
from divbench.toolkit import Encoding, standardised, target_encoded


def towns(codes, levels):
    return Sample(np.c_[codes].astype(float), (Column("town", tuple(map(str, range(levels)))),))


def test_a_level_becomes_its_shrunken_mean_in_the_other_folds():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"town": rng.integers(6, size=200), "y": rng.normal(size=200)})
    folds, centred = assign_folds(np.zeros(200, int)), rows["y"] - rows["y"].mean()
    expected = np.empty(200)
    for fold in range(5):
        others = centred[folds != fold].groupby(rows["town"])
        expected[folds == fold] = rows["town"][folds == fold].map(
            others.sum() / (others.size() + 10)
        )
    found = target_encoded(towns(rows["town"], 6), rows["y"].to_numpy(), None)[0]
    assert found.values[:, 0] == pytest.approx(standardised(expected))


def test_levels_of_one_row_do_not_give_their_sample_away():
    p, q = towns(np.arange(100), 200), towns(np.arange(100, 200), 200)
    encoding, _, matrix = Encoding.learn(p, q, np.random.default_rng(0))
    assert not matrix.any()
    assert encoding(q).max() < 0 < encoding(p).min()


@pytest.mark.parametrize("name", ["boosting", "mlp"])
@pytest.mark.parametrize("cell", [1.0, np.nan])
def test_a_table_of_one_value_has_a_ratio_of_one(name, cell):
    rows = Sample.of(np.full((60, 2), cell))
    log_ratio = load_catalog().ratios[name].fit(rows, rows, context=Context(0))
    assert log_ratio(rows) == pytest.approx(np.zeros(60), abs=0.1)
