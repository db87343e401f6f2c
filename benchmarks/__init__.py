"""Side-by-side comparisons with other packages: `python -m benchmarks --help`."""
