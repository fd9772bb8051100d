"""The figures and the summary table for Budka, Gabrys and Musial's study."""

import numpy as np
import pandas as pd

from divbench import Context, Estimator, Problem
from divbench.catalog.registry import load_catalog
from divbench_builtin.tasks.convergence import STUDY_ESTIMATORS, TOYS
from divbench_builtin.tasks.sampling.classifiers import CLASSIFIERS
from divbench_builtin.tasks.sampling.splits import ordered_splits
from scripts.figures.canvas import COLOURS, DOCS, panels


def _of_the_study(results: pd.DataFrame, task: str) -> pd.DataFrame:
    study = [each.name for each in load_catalog().select_entrants(STUDY_ESTIMATORS, (Estimator,))]
    return results[(results["task"] == task) & results["entrant"].isin(study)]


def convergence(results: pd.DataFrame) -> None:
    rows = _of_the_study(results, "convergence")
    rows = rows[(rows["metric"] == "estimate") & rows["dataset"].isin(TOYS)]
    curve = ["measure", "dataset", "entrant"]
    means = rows.groupby([*curve, "size"])[["value", "truth"]].mean().reset_index()
    means["penalty"] = means["size"] * (means["value"] - means["truth"]) ** 2
    summary = means.groupby(curve).agg(S=("penalty", "sum"), truth=("truth", "last"))
    summary["S"] = 1 / summary["S"]
    for size in (100, 1000, 10_000):
        summary[f"mean_at_{size}"] = means[means["size"] == size].set_index(curve)["value"]
    ranked = summary.reset_index().sort_values(
        ["measure", "dataset", "S"], ascending=[True, True, False]
    )
    ranked.to_csv(DOCS / "results/convergence.csv", index=False, float_format="%.4g")

    with panels("convergence", 2, 4, (10, 5), sharex=True) as axes:
        for axis, (measure, toy) in zip(
            axes, ((m, t) for m in ("kl", "js") for t in TOYS), strict=True
        ):
            here = means[(means["measure"] == measure) & (means["dataset"] == toy)]
            best = ranked[(ranked["measure"] == measure) & (ranked["dataset"] == toy)].iloc[0]
            for name, one in here.groupby("entrant"):
                colour = COLOURS[5] if "parzen" in str(name) else COLOURS[4]
                style = {"c": COLOURS[0], "lw": 2, "zorder": 3} if name == best["entrant"] else {}
                axis.plot(one["size"], one["value"], **{"c": colour, "lw": 0.6} | style)
            axis.axhline(best["truth"], c="black", ls="--", lw=1)
            top = 2 * best["truth"] if measure == "kl" else 0.75
            axis.set(xscale="log", ylim=(-0.1 * top, top), title=f"{toy}: {best['entrant']}")
        axes[0].set_ylabel("KL")
        axes[4].set_ylabel("Jensen-Shannon")
        axes[0].figure.supxlabel("rows a side", size=9)


def correlations(results: pd.DataFrame) -> None:
    rows = _of_the_study(results, "sampling")
    with panels("correlations", 1, 3, (10, 4), width_ratios=[1, 1, 2.4]) as axes:
        for axis, kind in zip(axes, ("absolute", "signed"), strict=False):
            found = rows[rows["metric"].str.startswith(f"{kind}/", na=False)]
            table = found.pivot_table("value", ["dataset", "entrant"], "metric").fillna(0)
            axis.hist(table.to_numpy().ravel(), np.linspace(-1.05, 1.05, 22))
            axis.set(title=f"with {kind} bias", xlabel="Pearson coefficient", yticks=[])
        means = table.groupby("dataset").mean().T
        image = axes[2].imshow(means, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        axes[2].set_xticks(range(means.shape[1]), means.columns, rotation=90)
        axes[2].set_yticks(range(len(means)), means.index.str.removeprefix("signed/"))
        axes[2].set_title("with signed bias, mean over estimators")
        axes[2].figure.colorbar(image)


def boundaries() -> None:
    catalog, context = load_catalog(), Context(0)
    task = catalog.task("sampling")
    parameters = {**task.parameters, "cv_repeats": 1, "classifiers": "qdc"}
    samples = task.draw(Problem(catalog.datasets["clo"], 400, 0, parameters), context)
    X, y = samples.X, samples.y
    across, up = np.meshgrid(*(np.linspace(-3, 3, 200),) * 2)
    grid = np.column_stack([across.ravel(), up.ravel()])
    estimators = catalog.select_entrants(["*-parzen-rot[12][cs]", "kl-knn-k?"], (Estimator,))
    splits = [ordered_splits(each, samples, context)[1] for each in estimators]
    with panels("boundaries", 1, 2, (8, 3.8), sharey=True) as axes:
        for axis, end, title in zip(axes, (0, -1), ("least", "most"), strict=True):
            axis.scatter(*X.T, c=np.take(COLOURS, y), s=5, alpha=0.5, linewidths=0)
            for tests in splits:
                # The small part of the split, as the large one hardly varies.
                model = CLASSIFIERS["qdc"]().fit(X[tests[end]], y[tests[end]])
                sides = model.predict(grid).reshape(across.shape)
                axis.contour(across, up, sides, [0.5], colors="black", linewidths=0.5, alpha=0.5)
            axis.set(title=f"the {title} divergent test parts", xlim=(-3, 3), ylim=(-3, 3))
