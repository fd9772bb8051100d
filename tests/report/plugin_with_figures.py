"""A task that tells the report nothing, and one that brings its own words and figures."""

from functools import partial

import divbench


def heights(cells):
    means = cells.groupby(["entrant", "size"])["estimate"].mean().reset_index()
    return means.set_axis(["series", "x", "y"], axis=1)


@divbench.hookimpl
def divbench_tasks():
    task = partial(
        divbench.Task,
        kinds=(divbench.Estimator,),
        draw=lambda problem, context: None,
        run=lambda entrant, samples, context: {},
        measure=lambda dataset, entrant: "height",
        metric="estimate",
        higher_is_better=True,
        details=lambda cells: cells.groupby("entrant")[["estimate"]].min().add_prefix("least "),
    )
    yield task("plain", glossary={"least *": "least is the smallest."})
    yield task(
        "drawn",
        purpose="Taller is better.",
        references=["ceiling"],
        glossary={"height": "how tall it is", "least *": "The smallest of them."},
        figures=[
            divbench.Figure("Heights", "bars", heights, x_title="rows", y_title="metres"),
            divbench.Figure("Nothing", "lines", lambda cells: None),
            divbench.Figure("Faulty", "lines", lambda cells: cells["absent"]),
        ],
    )
