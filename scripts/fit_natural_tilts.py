"""Fit the log odds behind the suite `natural`. Raise its revision whenever they are replaced."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, QuantileTransformer

from divbench.contracts import Array
from divbench_builtin.datasets.natural import DIVISIONS, LOG_ODDS, TREES

# Beyond this, kl would rest on rows that Q all but never shows.
_LARGEST_LOG_ODDS = 6.0
_MOST_TREE_LEVELS = 250


def fitted_log_odds(features: pd.DataFrame, in_p: Array, model: str) -> Array:
    """Of a model that stops early, by rows that it does not train on."""
    levels = make_column_selector(dtype_include="category")
    if model == TREES:
        codes = OrdinalEncoder(max_categories=_MOST_TREE_LEVELS)
        encoder = make_column_transformer((codes, levels), remainder="passthrough")
        classifier = HistGradientBoostingClassifier(
            max_iter=1000,
            categorical_features=np.arange(features.shape[1]) < len(levels(features)),
            early_stopping=True,
            validation_fraction=0.2,
            random_state=0,
        )
    else:
        scores = QuantileTransformer(output_distribution="normal", random_state=0)
        encoder = make_column_transformer(
            (OneHotEncoder(min_frequency=20, sparse_output=False), levels),
            remainder=make_pipeline(SimpleImputer(add_indicator=True), scores),
        )
        classifier = MLPClassifier((128, 64), alpha=1e-2, early_stopping=True, random_state=0)
    probabilities = make_pipeline(encoder, classifier).fit(features, in_p).predict_proba(features)
    logs = np.log(probabilities + 1e-12) - np.log([1 - in_p.mean(), in_p.mean()])
    return np.asarray(np.clip(logs[:, 1] - logs[:, 0], -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))


if __name__ == "__main__":
    fitted = {e.name: fitted_log_odds(e.features, e.in_p(), e.model) for e in DIVISIONS}
    rounded = {name: (np.round(32 * each) / 32).astype(np.float16) for name, each in fitted.items()}
    np.savez_compressed(LOG_ODDS, allow_pickle=False, **rounded)
