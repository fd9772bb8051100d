"""When the user has not said that rows belong together."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import divbench
from divbench.data.dependence import Dependence
from divbench.data.frames.inputs import read_classified, read_samples


def doubts(p, q, **options):
    matched = read_samples({"P": p, "Q": q}, missing="keep", rng=None, **options)
    return " ".join(note for note in matched.notes if isinstance(note, Dependence))


@pytest.mark.parametrize("name", ["patient_id", "Subject"])
def test_repeating_ids_are_pointed_out_beside_the_verdict(cli, name):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(20, size=99), "x": rng.normal(size=99)})
    table.assign(y=table[name] % 2).to_csv("t.csv", index=False)
    done = cli("estimate", "t.csv", "--by", "y", "-e", "dp-mst")
    assert f"use --subject {name}." in " ".join(done.out.split())
    assert f"subject='{name}'" in doubts(table[:50], table[50:])
    assert not doubts(table[:50], table[50:], subject=name)
    numbered = table.assign(id=np.arange(99) % 50).drop(columns=name)
    assert not doubts(numbered[:50], numbered[50:])


def test_alike_neighbours_are_pointed_out_and_change_no_value():
    rng = np.random.default_rng(0)
    p, q = lfilter([1], [1, -0.9], rng.normal(size=(2, 200, 2)), axis=1)
    found = divbench.estimate(p, q, "dp-mst")
    shuffled = divbench.estimate(rng.permutation(p), rng.permutation(q), "dp-mst")
    assert "serial=True" in found.verdict
    assert (shuffled.caveats, shuffled.value) == ((), found.value)
    assert not doubts(p, q, serial=True)
    runs = pd.DataFrame({"town": np.repeat(rng.choice(list("abcd"), 40), 5)})
    assert "'town'" in doubts(runs[:100], runs[100:])


def test_independent_rows_raise_no_doubt_even_if_sorted_by_class():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 40)
    for _ in range(50):
        X = np.hstack(
            [rng.standard_cauchy((120, 9)) + 9 * y[:, None], rng.random((120, 40)) < 0.07]
        )
        assert not read_classified(X, y, rng=rng).matched.notes
