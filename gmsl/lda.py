"""Fisher's linear discriminant as a metric."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gmsl.base import Mahalanobis


class FisherLDA(Mahalanobis):
    """Projects on the directions in which people differ most, relative to how much each person varies.

    There are fewer such directions than there are people, so `n_components` is only an upper limit.
    """

    def __init__(self, n_components: int | None = None, *, preprocessor: ArrayLike | None = None) -> None:
        self.n_components = n_components
        self.preprocessor = preprocessor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` is (n, d), or (n,) row numbers; `y` is (n,) identities."""
        points = self._read_points(X, fitting=True)
        labels = np.unique(np.asarray(y), return_inverse=True)[1]
        self.components_ = LinearDiscriminantAnalysis().fit(points, labels).scalings_.T[: self.n_components]
        self._calibrate_on_identities(points, labels)
        return self
