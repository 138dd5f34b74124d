"""Scripts that measure the figures in docs/benchmarks.md. Run them with `python -m benchmarks.NAME`."""
