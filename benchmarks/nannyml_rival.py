"""NannyML's estimates, with its defaults: CBPE for classes, and DLE for amounts.

It pins old libraries, so `diff_figures.py` runs this in the interpreter NANNYML_PYTHON. Each
argument is a Parquet file with P's rows and then Q's, and gets a line of JSON.
"""

import json
import sys
import warnings

import nannyml
import pandas as pd

nannyml.usage_logging.disable_usage_logging()
warnings.simplefilter("ignore")
for path in sys.argv[1:]:
    rows = pd.read_parquet(path)
    inputs = [f"x{j}" for j in range(rows.shape[1] - 3)]
    rows.columns = [*inputs, "score", "label", "in_p"]
    if rows["label"].nunique() == 2:
        names = {"accuracy": "accuracy", "auc": "roc_auc"}
        rows["class"] = 1 * (rows["score"] > 0.5)
        method = nannyml.CBPE(
            y_pred_proba="score",
            y_pred="class",
            y_true="label",
            metrics=list(names.values()),
            chunk_number=1,
            problem_type="classification_binary",
        )
    else:
        names = {"mae": "mae", "rmse": "rmse"}
        method = nannyml.DLE(
            inputs, y_pred="score", y_true="label", metrics=[*names], chunk_number=1
        )
    p, q = (rows[rows["in_p"] == side].reset_index(drop=True) for side in (True, False))
    found = method.fit(p).estimate(q.drop(columns="label")).filter(period="analysis").to_df()
    print(json.dumps({ours: float(found[own, "value"].iloc[0]) for ours, own in names.items()}))
