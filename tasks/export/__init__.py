"""Giving names to other programs: as XMP sidecars, and as numbered files of changes."""
