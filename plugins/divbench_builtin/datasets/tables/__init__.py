"""Real labelled tables: those of the sampling study, and four with domains."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import divbench
from divbench_builtin.datasets.tables.sources import (
    DOMAIN,
    PUBLIC_TABLE,
    External,
    credit_for,
    from_package,
    from_scikit_learn,
)

if TYPE_CHECKING:
    from pandas import DataFrame

_PRDATASETS = "PRDatasets, R. P. W. Duin, TU Delft"

# name: loader, description, creators
_IN_SCIKIT_LEARN = {
    "can": ("load_breast_cancer", "Wisconsin breast cancer", "Wolberg, Street and Mangasarian"),
    "iri": ("load_iris", "Iris flowers", "R. A. Fisher"),
    "win": ("load_wine", "Wine cultivars", "M. Forina et al."),
}

_SHIPPED = {
    "gla": "Glass identification",
    "ion": "Ionosphere radar returns",
    "let": "Letter images",
    "liv": "Liver disorders; the label is not a diagnosis",
    "seg": "Image segmentation",
    "shu": "Space shuttle",
    "son": "Sonar: mines and rocks",
    "thy": "Thyroid gland",
    "veh": "Vehicle silhouettes",
}
_SHIPPED_WITH_DOMAINS = {
    "pd_speech": "Parkinson's speech, by sex",
    "wine_quality": "Wine quality, red and white",
}


def _age_and_markers(frame: DataFrame) -> DataFrame:
    """The original also has a visit number, a sample's id and its date, and some gaps."""
    return frame.filter(regex="(?i)^(age.*|m[l1-4]|class)$").dropna()


def _recorded_everywhere(frame: DataFrame) -> DataFrame:
    """Some hospitals left out these columns, so that their gaps would give away the domain."""
    return frame.drop(columns=["chol", "fbs", "slope", "ca", "thal"], errors="ignore").dropna()


# description, creators, source; the first stem is the name
_EXTERNAL = [
    ("Azizah: segments of utility symbols", _PRDATASETS, External(("azi",))),
    (
        "Biomedical screening",
        "StatLib; Cox, Johnson and Kafadar (1982)",
        External(("bio",), 481, _age_and_markers),
    ),
    ("Chromosome bands", _PRDATASETS, External(("cba",))),
    ("Chromosomes", _PRDATASETS, External(("chr",))),
    ("Cone-torus", "L. I. Kuncheva", External(("cnt", "cnt_half"))),
    ("Pima diabetes", "NIDDK; Smith et al. (1988)", External(("dia",), 37)),
    ("Phonemes", "D. Van Cappel, Thomson-Sintra; ELENA project", External(("pho",), 1489)),
    ("Textures", "LTIRF, INPG Grenoble; ELENA project", External(("tex",), 40499)),
    (
        "Gas sensor drift, by batch",
        "Vergara et al. (2012)",
        External(("gas_drift", "gas_drift_partial"), has_domain=True),
    ),
    (
        "Heart disease, by hospital",
        "Janosi, Steinbrunn, Pfisterer and Detrano",
        External(("heart_disease",), tidy=_recorded_everywhere, has_domain=True),
    ),
]


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Table]:
    table = partial(divbench.Table, literature=PUBLIC_TABLE, revision=1)
    for name, (loader, description, creators) in _IN_SCIKIT_LEARN.items():
        load = partial(from_scikit_learn, loader)
        yield table(name, load, description=description, credit=f"{creators}; from scikit-learn")
    for name, description in (_SHIPPED | _SHIPPED_WITH_DOMAINS).items():
        yield table(
            name,
            partial(from_package, name),
            description=description,
            credit=credit_for(name),
            domain=DOMAIN if name in _SHIPPED_WITH_DOMAINS else None,
        )
    for description, creators, source in _EXTERNAL:
        yield table(
            source.stems[0],
            source.load,
            description=description,
            credit=creators,
            domain=DOMAIN if source.has_domain else None,
            missing=source.missing,
        )
