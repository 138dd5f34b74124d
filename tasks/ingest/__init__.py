"""Ingest: what is new, reading it in batches, and committing each batch."""
