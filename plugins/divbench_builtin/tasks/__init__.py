"""Built-in benchmark tasks and their suites."""

divbench_modules = (
    "convergence",
    "bayes_error",
    "selection",
    "sampling",
    "power",
)
