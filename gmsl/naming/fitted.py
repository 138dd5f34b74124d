"""Small neural networks, whose weights `benchmarks/fit_naming.py` fits to photos with known names."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

FILE = Path(__file__).with_suffix(".npz")


def log_odds(network: str, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return (n,) log-odds, from one hidden layer of rectified units."""
    arrays = _arrays()
    x = np.column_stack([inputs[name] for name in arrays[f"{network} signs"]]).astype(float)
    hidden = np.maximum(x @ arrays[f"{network} inner"] + arrays[f"{network} inner bias"], 0)
    return hidden @ arrays[f"{network} outer"] + arrays[f"{network} outer bias"]


@cache
def _arrays() -> dict[str, np.ndarray]:
    with np.load(FILE) as arrays:
        return dict(arrays)
