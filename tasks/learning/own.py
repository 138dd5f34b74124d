"""A user's own estimator, in the manner of metric-learn: `fit(pairs, y)`, then `transform`."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from storage.errors import CutlineError
from tasks.learning.metric import Metric
from tasks.learning.training_data import TrainingData

PAIR_BYTES = 2**29  # the estimator gets its pairs as (n, 2, d) features, of at most this size
Transform = Callable[[np.ndarray], np.ndarray]


class Unimportable(CutlineError):
    """The class that a user named cannot be imported."""


def imported(name: str) -> type:
    """Import a class. The name must come from a command or a flow's parameters, never from an archive, since importing
    runs code.
    """
    if "" not in sys.path:
        sys.path.append("")  # a module in the working folder, but never before an installed one
    try:
        found = resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise Unimportable(
            f"The metric {name} cannot be imported ({error!r}). Install its package beside Cutline, or set PYTHONPATH."
        ) from None
    if not isinstance(found, type):
        raise CutlineError(f"{name} is not a class. Give one with fit(pairs, y) and transform(X).")
    return found


def learn_own(data: TrainingData, estimator: Any) -> tuple[Metric, Transform | None]:
    """Fit the estimator. Return the metric and, if the estimator is not linear, the transform to apply to each face's
    features first.
    """
    name = type(estimator).__name__
    pairs = data.pairs(minimum=1)
    if not all(hasattr(estimator, method) for method in ("fit", "transform")):
        raise CutlineError(f"{name} is no metric that Cutline can use. Give it fit(pairs, y) and transform(X).")
    estimator = copy.deepcopy(estimator)
    some = np.random.default_rng(0).permutation(len(pairs.y))[: PAIR_BYTES // (2 * pairs.x[0].nbytes)]
    with blamed_on(f"{name}.fit"):
        estimator.fit(pairs.x[pairs.index[some]], pairs.y[some])

    def transform(x: np.ndarray) -> np.ndarray:
        with blamed_on(f"{name}.transform"):
            z = np.asarray(estimator.transform(x.copy()), np.float32)
        if z.ndim != 2 or len(z) != len(x) or not z.size or not np.isfinite(z).all():
            raise CutlineError(f"{name}.transform must give one row of finite numbers for each face. Correct it.")
        return z

    z = transform(pairs.x)
    linear = _as_matrix(transform, pairs.x, z)
    x = z if linear is None else pairs.x
    metric = replace(Metric(np.array(0.0), mean=x.mean(0)), projection=linear).on_principal_axes(x)
    return metric.calibrated(x, pairs.index, pairs.y), transform if linear is None else None


def _as_matrix(transform: Transform, x: np.ndarray, z: np.ndarray) -> np.ndarray | None:
    """Return the estimator's transform as a matrix, or None if it is not linear.

    A step along each axis gives the matrix, which is then checked against the transform of real faces.
    """
    centre = x.mean(0, keepdims=True)
    step = float(x.std()) or 1
    origin = transform(centre)
    matrix = (transform(centre + step * np.eye(x.shape[1], dtype=x.dtype)) - origin).T / step
    error = np.linalg.norm((x - centre) @ matrix.T + origin - z)
    return matrix if error <= 1e-3 * np.linalg.norm(z - z.mean(0)) else None


@contextlib.contextmanager
def blamed_on(what: str) -> Iterator[None]:
    try:
        yield
    except (CutlineError, MemoryError):
        raise
    except Exception as error:  # a user's code may raise anything. From Python, its traceback is kept
        raise CutlineError(f"{what} failed ({error!r}). Check it, and its settings.") from error
