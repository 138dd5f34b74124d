"""Large margin nearest neighbours. Weinberger and Saul, JMLR 2009."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from gmsl.base import Mahalanobis, Pairs, warn_unless
from gmsl.euclidean import principal_axes


class LMNN(Mahalanobis):
    """Pulls each point's nearest points of its own identity close, and pushes others a margin beyond them.

    Parameters
    ----------
    n_components : the rank of M, or None for full rank.
    n_neighbors : the targets of each point; fewer where its identity has fewer.
    push : from 0 to 1, the weight of the hinge against the pull (the paper's mu).
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 3,
        push: float = 0.5,
        max_iter: int = 50,
        preprocessor: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.push = push
        self.max_iter = max_iter
        self.preprocessor = preprocessor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` is (n, d), or (n,) row numbers; `y` is (n,) identities."""
        points = self._read_points(X, fitting=True)
        labels = np.unique(np.asarray(y), return_inverse=True)[1]
        targets = target_neighbours(points, labels, self.n_neighbors)
        start = principal_axes(points, self.n_components)
        unit = np.sqrt(Pairs(points @ start.T, targets).squared_distances().mean()) or 1
        arguments = ((points - points.mean(0)) / unit, labels, targets, self.push)
        result = minimize(
            loss, start.ravel(), arguments, jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter}
        )
        warn_unless(result.status != 1, "LMNN")
        self.components_ = result.x.reshape(start.shape) / unit
        self._calibrate_on_identities(points, labels)
        return self


def target_neighbours(X: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return (t, 2) rows, each of a point and one of its target neighbours."""
    targets = []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = np.flatnonzero(labels == label)
        nearest = NearestNeighbors(n_neighbors=min(count, len(own) - 1)).fit(X[own]).kneighbors()[1]
        targets.append(np.column_stack([own.repeat(nearest.shape[1]), own[nearest.ravel()]]))
    if not targets:
        raise ValueError("LMNN needs an identity with two points or more.")
    return np.vstack(targets)


def loss(
    flat: np.ndarray, X: np.ndarray, labels: np.ndarray, targets: np.ndarray, push: float
) -> tuple[float, np.ndarray]:
    """(1 - push) sum d(i, j) + push sum [1 + d(i, j) - d(i, l)]+ over targets j and impostors l."""
    Z = X @ flat.reshape(-1, X.shape[1]).T.astype(X.dtype)
    total, dZ = 0.0, np.zeros_like(Z)
    for rows in gen_batches(len(targets), 512):
        i, j = targets[rows].T
        distances = euclidean_distances(Z[i], Z, squared=True)
        own = np.arange(len(i)), j
        hinge = (1 + distances[own][:, None] - distances) * (labels[i, None] != labels)
        total += (1 - push) * distances[own].sum() + push * hinge[hinge > 0].sum()
        weight = np.where(hinge > 0, -push, 0).astype(Z.dtype)  # each distance's weight in the loss
        weight[own] = 1 - push - weight.sum(1)
        np.add.at(dZ, i, weight.sum(1)[:, None] * Z[i] - weight @ Z)
        dZ += weight.sum(0)[:, None] * Z - weight.T @ Z[i]
    return float(total), (2 * dZ.T @ X).ravel().astype(float)
