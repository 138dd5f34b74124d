"""Marginalised k nearest neighbours. Guillaumin, Verbeek and Schmid, ICCV 2009."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

from gmsl.base import Mahalanobis, PairClassifier, Pairs


class MkNN(PairClassifier):
    """The chance that kNN gives two points the same identity: sum over c of n_c(x) n_c(x') / k^2.

    The two need not be of any identity that was seen in the fit.

    Parameters
    ----------
    n_neighbors : k. By default 100, or a tenth of the points if that is fewer.
    metric : a learner from identities, such as `LMNN()`, in whose space neighbours are found.
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: Mahalanobis | None = None,
        preprocessor: ArrayLike | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.preprocessor = preprocessor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` is (n, d), or (n,) row numbers; `y` is (n,) identities."""
        points = self._read_points(X, fitting=True)
        self.labels_ = np.unique(np.asarray(y), return_inverse=True)[1]
        self.metric_ = None if self.metric is None else clone(self.metric).fit(points, self.labels_)
        # With every point as a neighbour, all pairs would score the same.
        k = min(self.n_neighbors or max(1, min(100, len(points) // 10)), len(points))
        if k == len(points):
            warnings.warn(f"MkNN has {k} neighbours among {k} points, so it is at chance. Take fewer.", stacklevel=2)
        self.neighbours_ = NearestNeighbors(n_neighbors=k)
        self.neighbours_.fit(self._project(points))
        self._calibrate_on_identities(points, self.labels_)
        return self

    def _project(self, X: np.ndarray) -> np.ndarray:
        return X if self.metric_ is None else self.metric_.transform(X)

    def _score(self, pairs: Pairs) -> np.ndarray:
        votes = self.labels_[self.neighbours_.kneighbors(self._project(pairs.points), return_distance=False)]
        count, k = votes.shape
        shares = sparse.csr_array((np.full(votes.size, 1 / k), (np.arange(count).repeat(k), votes.ravel())))
        return (shares[pairs.index[:, 0]] * shares[pairs.index[:, 1]]).sum(1)
