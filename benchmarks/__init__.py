"""Benchmarks of jaxglasso and its peers. Run `python -m benchmarks -h` in the repository root."""
