"""The KL estimator of the R package FNN, as an example of an entrant that is a program."""

from collections.abc import Iterator
from pathlib import Path

import divbench


@divbench.hookimpl
def divbench_estimators() -> Iterator[divbench.Estimator]:
    yield divbench.Estimator.from_command(
        "kl-fnn",
        "kl",
        # Loading R's other default packages would take longer than most estimates.
        ["Rscript", "--default-packages=utils", Path(__file__).with_name("fnn.R")],
        description="tenth neighbours, from the R package FNN",
        revision=1,
    )
