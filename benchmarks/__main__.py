"""Runs the benchmarks that are named, or all of them."""

import argparse
import os
import warnings
from importlib import import_module

# Each benchmark's module, function and arguments.
BENCHMARKS = {
    "super-learner": ("races", "run", "super-learner"),
    "rulefit": ("races", "run", "rulefit"),
    "accuracy": ("accuracy", "run"),
    **{name: ("large", name) for name in ("threads", "million", "memory", "compilation")},
    **{
        name.replace("_", "-"): (name, "run")
        for name in ("scaling", "reading", "commands", "coverage", "causal", "false_alarms")
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    for unknown in set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown!r}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy is imported
    warnings.simplefilter("ignore")
    for name in names:
        module, function, *arguments = BENCHMARKS[name]
        print(f"\n# {name}", flush=True)
        getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
