"""Naming: from the archive to arrays, through the sweeps, and back as a run."""
