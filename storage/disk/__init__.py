"""The archive's format: its tables, its catalogue, and how its files are written and protected."""
