"""The figures for Berisha, Wisler, Hero and Spanias's paper."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from divbench import DpSelector, Table
from divbench.catalog.registry import load_catalog
from divbench.kernels import spanning_tree
from scripts.figures.canvas import COLOURS, panels


def trees() -> None:
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 60)
    with panels("trees", 1, 2, (8, 3.2), width_ratios=[1, 1.5]) as axes:
        for axis, gap in zip(axes, (0, 3.5), strict=True):
            points = rng.normal(size=(len(labels), 2)) + np.outer(labels, [gap, 0])
            edges = spanning_tree(points)
            crossing = labels[edges[:, 0]] != labels[edges[:, 1]]
            colours = np.where(crossing, "black", "lightgrey").tolist()
            axis.add_collection(LineCollection(list(points[edges]), colors=colours, zorder=1))
            for label, marker in enumerate("o^"):
                axis.scatter(*points[labels == label].T, s=14, marker=marker, zorder=2)
            dp = 1 - 2 * crossing.sum() / len(labels)
            axis.set(title=f"{crossing.sum()} edges cross: Dp is {dp:.2f}", aspect="equal")
            axis.set_axis_off()


def sweep(results: pd.DataFrame) -> None:
    rows = results[results["dataset"].str.startswith("sweep") & (results["size"] == 500)]
    rows = rows.assign(separation=rows["dataset"].str.removeprefix("sweep").astype(float))
    with panels("sweep", 1, 1, (6, 3.6)) as (axis,):
        for name, colour in zip(("dp-mst", "bhattacharyya"), COLOURS, strict=False):
            ends = rows[rows["entrant"] == name].pivot_table("value", "separation", "metric")
            exact = ends["exact_lower"], ends["exact_upper"]
            axis.fill_between(ends.index, *exact, color=colour, alpha=0.2, label=f"{name}, exact")
            axis.plot(ends["upper"], "o", c=colour, ms=3, label=f"{name}, from 500 rows a class")
            axis.plot(ends["lower"], "o", c=colour, ms=3)
        axis.plot(rows.groupby("separation")["truth"].mean(), "k--", label="Bayes error")
        axis.set(xlabel="separation of the means", ylabel="error")
        axis.legend()


def selection(results: pd.DataFrame) -> None:
    rows = results[results["metric"].str.startswith("balanced@", na=False)]
    rows = rows[rows["size"].isin([0, 300])]
    rows = rows.assign(features=rows["metric"].str.partition("@")[2].astype(int))
    tasks = {"feature-selection": "one domain", "domain-adaptation": "under shift"}
    shown = [(dataset, task) for dataset in ("planted", "pd_speech") for task in tasks]
    with panels("selection", 1, 4, (10, 3), sharey=True) as axes:
        for axis, (dataset, task) in zip(axes, shown, strict=True):
            here = rows[(rows["task"] == task) & (rows["dataset"] == dataset)]
            curves = here.pivot_table("value", "features", "entrant")
            for name, marker in zip(("dp", "bc", "cpm", "bc-fn"), "os^d", strict=True):
                if f"select-{name}" in curves:
                    axis.plot(curves[f"select-{name}"], marker=marker, ms=3, label=name)
            axis.set(title=f"{dataset}, {tasks[task]}", xlabel="features")
        axes[0].set_ylabel("balanced accuracy")
        axes[-1].legend()


def top_features() -> None:
    planted = load_catalog().datasets["planted"]
    assert isinstance(planted, Table)
    rows = planted.load().groupby(["domain", "class"]).head(300)
    X, in_source = rows.drop(columns=["domain", "class"]), rows["domain"] == "a"
    with panels("top-features", 1, 2, (8, 3.6)) as axes:
        for axis, alpha in zip(axes, (0, 1), strict=True):
            selector = DpSelector(2, alpha=alpha)
            selector.fit(X[in_source], rows["class"][in_source], X_target=X[~in_source])
            across, up = X.columns[selector.order_]
            for (domain, label), part in rows.groupby(["domain", "class"]):
                role, marker = ("source", "o") if domain == "a" else ("target", "x")
                style = {"marker": marker, "s": 9, "linewidths": 0.6, "alpha": 0.6}
                axis.scatter(part[across], part[up], label=f"{role}, class {label!s}", **style)
            axis.set(title=f"alpha = {alpha}", xlabel=across, ylabel=up)
        axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
