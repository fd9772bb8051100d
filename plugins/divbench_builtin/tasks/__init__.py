"""Built-in benchmark tasks and their suites."""

divbench_modules = ("convergence", "information", "bayes_error", "selection", "sampling", "power")
