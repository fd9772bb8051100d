"""The four Gaussian pairs of Budka, Gabrys and Musial (2011)."""

from collections.abc import Iterator
from functools import partial
from importlib.resources import files

import numpy as np

import divbench
from divbench_builtin.datasets.synthetic.distributions import Gaussian
from divbench_builtin.datasets.synthetic.pairs import known_pair


@divbench.hookimpl
def divbench_datasets() -> Iterator[divbench.Pair]:
    toy = partial(known_pair, literature="Budka, Gabrys and Musial (2011)")
    yield toy(
        "toy1",
        Gaussian([0, 0]),
        Gaussian([0.5, -0.5], [[0.5, 0.1], [0.1, 0.3]]),
        description="2-d Gaussians, q narrower and shifted",
    )
    yield toy(
        "toy2",
        Gaussian([0, 0], [1, 0.1]),
        Gaussian([0, 0], [0.1, 1]),
        description="2-d Gaussians that form a cross",
    )
    ridge = [[1, 0.9], [0.9, 1]]
    yield toy(
        "toy3",
        Gaussian([0.35, -0.35], ridge),
        Gaussian([-0.35, 0.35], ridge),
        description="2-d Gaussians along parallel ridges",
    )
    # The study drew these at random and did not print them. Ours are one such draw, kept in a
    # file so that they outlast any change to numpy's generator.
    lines = files("divbench_builtin.datasets").joinpath("toy4.csv").read_text("utf-8").splitlines()
    parameters = np.loadtxt(lines, delimiter=",")
    mean, factor = parameters[0], parameters[1:]
    yield toy(
        "toy4",
        Gaussian(np.zeros(20)),
        Gaussian(mean, factor @ factor.T),
        description="20-d Gaussians that barely overlap",
    )
