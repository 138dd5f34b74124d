"""The steps of the flows, as plain functions over arrays and tables. Internal."""
