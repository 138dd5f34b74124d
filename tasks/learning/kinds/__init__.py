"""The kinds of metric. `tasks/choices.py` lists them."""
