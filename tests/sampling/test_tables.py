from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets as sklearn_datasets

from divbench import InputError
from divbench.catalog.registry import load_catalog
from divbench_builtin.tasks.sampling.design import STUDY_DATASETS

DATASETS = load_catalog().datasets
# rows, features, classes, as published
SHAPES = {
    "can": (569, 30, 2),
    "iri": (150, 4, 3),
    "win": (178, 13, 3),
    "gla": (214, 9, 6),
    "ion": (351, 34, 2),
    "let": (20000, 16, 26),
    "liv": (345, 6, 2),
    "seg": (2310, 19, 7),
    "shu": (58000, 9, 7),
    "son": (208, 60, 2),
    "thy": (215, 5, 3),
    "veh": (846, 18, 4),
    "pd_speech": (252, 750, 2),
    "wine_quality": (6497, 11, 2),
}


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    """Stands in for scikit-learn's fetcher, so that no test reaches the network."""
    service = SimpleNamespace(asked=[], sets={})

    def fetch(*, data_id, as_frame):
        service.asked.append(data_id)
        if data_id not in service.sets:
            raise URLError("no route")
        return service.sets[data_id]

    monkeypatch.setattr(sklearn_datasets, "fetch_openml", fetch)
    monkeypatch.delenv("DIVBENCH_OPENML", raising=False)
    return service


def test_all_of_the_studys_sets_are_registered():
    assert len(set(STUDY_DATASETS) & set(DATASETS)) == 26


@pytest.mark.parametrize("name", SHAPES)
def test_shipped_tables_have_their_published_shapes(name):
    table = DATASETS[name]
    frame = table.load()
    features = frame.drop(columns=[table.label, table.domain or table.label]).to_numpy(float)
    assert (*features.shape, frame[table.label].nunique()) == SHAPES[name]
    assert np.isfinite(features).all()
    assert table.missing() is None
    assert table.credit


def test_nothing_is_fetched_without_consent(openml):
    assert "DIVBENCH_OPENML=1" in DATASETS["dia"].missing()
    with pytest.raises(InputError, match=r"dia\.csv"):
        DATASETS["dia"].load()
    assert openml.asked == []


def test_consent_fetches_on_loading_only(openml, monkeypatch):
    monkeypatch.setenv("DIVBENCH_OPENML", "1")
    columns = {
        "Observation_number": pd.Categorical(["1", "1", "2"]),
        "Hospital_identification_number_for_blood_sample": [7, 8, 9],
        "Age_of_patient": [30, 40, 50],
        "Date_that_blood_sample_was_taken": [10178, 20178, 30178],
        **{name: [1.0, np.nan if name == "m2" else 2.0, 3.0] for name in ("ml", "m2", "m3", "m4")},
    }
    target = pd.Series(pd.Categorical(["carrier", "carrier", "normal"]))
    openml.sets[481] = SimpleNamespace(data=pd.DataFrame(columns), target=target)
    assert DATASETS["bio"].missing() is None
    assert DATASETS["azi"].missing() == "put azi.csv in the folder $DIVBENCH_DATA"
    assert openml.asked == []
    assert DATASETS["bio"].load().to_numpy().tolist() == [
        [30, 1, 1, 1, 1, "carrier"],
        [50, 3, 3, 3, 3, "normal"],
    ]
    with pytest.raises(InputError, match=r"cannot fetch OpenML set 1489.*pho\.csv"):
        DATASETS["pho"].load()


def test_the_folder_comes_before_openml(openml, monkeypatch, tmp_path):
    monkeypatch.setenv("DIVBENCH_OPENML", "1")
    monkeypatch.setenv("DIVBENCH_DATA", str(tmp_path))
    frame = pd.DataFrame({"a": [1.5, 2.5], "class": [0, 1]})
    frame.to_csv("tex.csv.gz", index=False)
    assert DATASETS["tex"].load().equals(frame)
    assert openml.asked == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "a column named 'class'"),
        ("a,class\nx,1\n", "'a' of .* is not numeric"),
        ("a,class\n,1\n2,0\n", "'a' of .* has empty cells"),
        ("", "cannot read"),
    ],
)
def test_a_bad_file_is_explained(text, cause, monkeypatch, tmp_path):
    monkeypatch.setenv("DIVBENCH_DATA", str(tmp_path))
    (tmp_path / "azi.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        DATASETS["azi"].load()


def test_heart_disease_keeps_what_every_hospital_recorded(monkeypatch, tmp_path):
    monkeypatch.setenv("DIVBENCH_DATA", str(tmp_path))
    (tmp_path / "heart_disease.csv").write_text("age,ca,domain,class\n50,,va,none\n,1,va,none\n")
    assert DATASETS["heart_disease"].load().to_numpy().tolist() == [[50, "va", "none"]]
