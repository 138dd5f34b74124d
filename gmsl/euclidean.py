"""The baselines that learn nothing but a threshold."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from gmsl.base import Mahalanobis, best_threshold, read_labels


class Euclidean(Mahalanobis):
    """The Euclidean distance, along the first `n_components` principal axes if that is given."""

    def __init__(self, n_components: int | None = None, *, preprocessor: ArrayLike | None = None) -> None:
        self.n_components = n_components
        self.preprocessor = preprocessor

    def fit(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """`pairs` is (n, 2, d), or (n, 2) row numbers; `y` is (n,) of +1 or -1."""
        read = self._read_pairs(pairs, fitting=True)
        self.components_ = principal_axes(read.points, self.n_components)
        self.threshold_ = best_threshold(self._score(read), read_labels(y, len(read)))
        return self


def principal_axes(X: np.ndarray, count: int | None) -> np.ndarray:
    """Return at most `count` orthonormal rows, or the identity if `count` is None."""
    if count is None:
        return np.eye(X.shape[1], dtype=X.dtype)
    return PCA(min(count, *X.shape), random_state=0).fit(X).components_
