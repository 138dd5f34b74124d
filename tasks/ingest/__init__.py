"""Ingest: finding new files, reading them in batches, and committing each batch."""
