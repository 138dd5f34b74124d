"""Suggesting keywords for photos that have none."""
