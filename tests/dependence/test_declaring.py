"""Saying which rows belong together."""

import numpy as np
import pandas as pd
import pytest

from divbench import InputError
from divbench._support.options import Options
from divbench.data.frames.inputs import read_classified, read_samples
from files import load_file

RNG = np.random.default_rng(0)
P = pd.DataFrame({"who": list("aabbcc"), "x": RNG.normal(size=6)})
Q = pd.DataFrame({"x": RNG.normal(size=4), "Who": list("ccdd")})


def read(p=P, q=Q, **options):
    return read_samples({"P": p, "Q": q}, Options(**options), RNG)


def test_a_column_and_arrays_of_ids_give_the_same_subjects():
    for matched in read(subject="who"), read(P.x, Q.x, subject=(P.who, list(Q.Who))):
        p, q = matched.samples
        assert (p.subjects.tolist(), q.subjects.tolist()) == ([0, 0, 1, 1, 2, 2], [2, 2, 3, 3])
        assert (len(matched.names), matched.left_out) == (1, ())
    assert all(each.serial for each in read(P.x, Q.x, serial=True).samples)


def test_subjects_follow_their_rows_and_a_target_needs_none(tmp_path):
    table, y = P.assign(x=P.x.mask(P.index == 1)), [0, 1] * 3
    found = read_classified(table, y, Q[["x"]], Options(subject="who", missing="drop"), RNG)
    table.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    data = load_file(tmp_path / "t.csv", label="y", subject="who", missing="drop")
    assert data.sample.subjects.tolist() == [0, 1, 1, 2, 2]
    assert found.matched.samples[0].subjects.tolist() == [0, 1, 1, 2, 2]
    assert len(set(found.matched.samples[1].subjects) - {0, 1, 2}) == len(Q)


def test_rows_with_no_id_are_one_subject():
    matched = read(P.x, Q.x, subject=([1, 2, None, None, 3, 3], [1.0, 4.0, np.nan, 4.0]))
    assert [each.subjects.tolist() for each in matched.samples] == [
        [0, 1, 4, 4, 2, 2],
        [0, 3, 4, 3],
    ]
    assert any("3 rows with no" in note for note in matched.notes)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"subject": "whom"}, "subject column 'whom'.*who"),
        ({"q": Q[["x"]], "subject": "who"}, "Q lacks the subject column 'who'"),
        ({"p": P.assign(who=7), "q": Q.assign(Who=7), "subject": "who"}, "one subject in all"),
        ({"subject": P.who}, "one array of ids for each of P and Q"),
        ({"subject": (P.who, P.who)}, "each of Q's 4 rows"),
        ({"p": P.x, "q": Q.x, "subject": "who"}, "an array has no column named 'who'"),
        ({"subject": "who", "serial": True}, "not both"),
    ],
)
def test_errors_name_their_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        read(**given)


def test_a_reference_for_groups_needs_its_subjects(cli):
    P[["x"]].to_csv("reference.csv", index=False)
    P.assign(arm=[0, 1] * 3).to_csv("t.csv", index=False)
    done = cli("diff", "reference.csv", "t.csv", "--by", "arm", "--subject", "who")
    assert "reference.csv lacks the subject column 'who'" in done.err
