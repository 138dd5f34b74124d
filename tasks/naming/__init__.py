"""Naming: loading the archive as arrays, running the sweeps, and storing the result as a run."""
