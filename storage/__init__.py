"""The archive: Parquet files, their commit, and the DuckDB views. Internal."""
