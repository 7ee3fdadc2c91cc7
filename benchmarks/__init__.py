"""Timings against other packages: `python -m benchmarks`."""
