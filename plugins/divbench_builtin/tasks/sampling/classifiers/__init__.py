"""The sampling study's 20 classifiers under their PRTools names, and three of today's.

`CLASSIFIERS[name]()` is a new scikit-learn estimator.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from divbench_builtin.tasks.sampling.classifiers.gaussian import (
    QuadraticAgainstRest,
    ReducedLinearDiscriminant,
    ScaledNearestMean,
    SeparateCovariances,
)
from divbench_builtin.tasks.sampling.classifiers.linear import (
    BinnedNaiveBayes,
    NeighbourNuSVC,
    RadialBasisNetwork,
    least_squares,
)
from divbench_builtin.tasks.sampling.classifiers.local import (
    FieldClassifier,
    TunedNeighbours,
    TunedParzen,
)

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "fisherc": least_squares,
    "ldc": LinearDiscriminantAnalysis,
    "loglc": partial(LogisticRegression, tol=1e-3),
    "nmc": NearestCentroid,
    "nmsc": ScaledNearestMean,
    "quadrc": QuadraticAgainstRest,
    "qdc": SeparateCovariances,
    "udc": GaussianNB,
    "klldc": partial(ReducedLinearDiscriminant, scatter="within"),
    "pcldc": partial(ReducedLinearDiscriminant, scatter="total"),
    "knnc": TunedNeighbours,
    "parzenc": TunedParzen,
    "treec": partial(DecisionTreeClassifier, random_state=0),
    "naivebc": BinnedNaiveBayes,
    "perlc": partial(Perceptron, random_state=0),
    "rbnc": RadialBasisNetwork,
    "svc": partial(SVC, kernel="linear"),
    "nusvc": NeighbourNuSVC,
    "gfc": FieldClassifier,
    "efc": partial(FieldClassifier, repulsion=True),
    "forest": partial(RandomForestClassifier, random_state=0),
    "boosting": partial(
        HistGradientBoostingClassifier,
        max_iter=30,
        learning_rate=0.2,
        max_leaf_nodes=15,
        random_state=0,
    ),
    "rbf-svm": SVC,
}
