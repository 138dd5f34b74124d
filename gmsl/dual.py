"""FISTA for the dual of a hinge loss, with the duality gap as its stopping rule."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

Operator = Callable[[np.ndarray], np.ndarray]


def solve(
    kernel: Operator, prior: np.ndarray, y: np.ndarray, *, offset: bool, tol: float, max_iter: int
) -> tuple[np.ndarray, list[float]]:
    """Maximise alpha'(1 - y prior) - (alpha y)' K (alpha y) / 2 over 0 <= alpha <= 1 (GMSL's eq. 16).

    The pairs' scores are `prior` + `kernel`(alpha y) + b. An offset b adds the constraint alpha'y = 0.
    Returns alpha, and each iteration's gap as a share of the primal objective.
    """
    step = 1 / _largest_eigenvalue(kernel, len(y), centred=offset)
    alpha = ahead = learned = learned_ahead = np.zeros(len(y))
    t, gaps = 1.0, []
    for _ in range(max_iter):
        moved = ahead + step * (1 - y * (prior + learned_ahead))
        new = _project(moved, y) if offset else moved.clip(0, 1)
        new_learned = kernel(new * y)
        scores, penalty = prior + new_learned, (new * y) @ new_learned / 2
        b = best_offsets(scores, y)[0] if offset else 0.0
        primal = np.maximum(0, 1 - y * (scores + b)).sum() + penalty
        gaps.append(float(primal - (new @ (1 - y * prior) - penalty)) / max(primal, 1e-12))  # eq. 23
        if (ahead - new) @ (new - alpha) > 0:  # momentum has overshot: restart it
            t = 1.0
        t, last_t = (1 + np.sqrt(1 + 4 * t * t)) / 2, t
        momentum = (last_t - 1) / t
        # The kernel is linear, so the extrapolated point needs no product of its own.
        ahead, learned_ahead = (new + momentum * (new - alpha), new_learned + momentum * (new_learned - learned))
        alpha, learned = new, new_learned
        if gaps[-1] < tol:
            break
    return alpha, gaps


def _largest_eigenvalue(kernel: Operator, size: int, *, centred: bool) -> float:
    """Estimate it by power iteration, with a safety margin. Where alpha'y = 0, only vectors that sum to zero count."""
    vector, value = np.random.default_rng(0).normal(size=size), 0.0
    for _ in range(30):
        vector = kernel(vector / (np.linalg.norm(vector) or 1))
        vector -= vector.mean() * centred
        value, last = float(np.linalg.norm(vector)), value
        if abs(value - last) <= 0.003 * value:
            break
    return max(1.15 * value, 1e-9)


def _project(point: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the nearest alpha in the box that has alpha'y = 0."""
    reach = np.abs(point).max() + 1
    return (point - y * brentq(lambda shift: (point - shift * y).clip(0, 1) @ y, -reach, reach)).clip(0, 1)


def best_offsets(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the least and the greatest b that minimise the hinge loss.

    The loss's slope in b starts at minus the number of positive pairs, and rises by one at each kink.
    """
    positives = int(np.sum(y > 0))
    return np.sort(y - scores)[positives - 1 : positives + 1]
