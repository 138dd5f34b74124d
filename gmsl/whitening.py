"""The preparation of features that GMSL needs."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from gmsl.base import PairEstimator, Pairs, read_labels


class Whitening(PairEstimator):
    """Whitened PCA, then whitening by the covariance of same-person differences, then unit length.

    Parameters
    ----------
    n_components : the dimensions kept, or as many as the data has.
    shrinkage : from 0 to 1, how far that covariance is pulled towards a sphere. Few pairs pull it further.
    unit_length : whether to end by scaling each vector to length 1.

    Attributes
    ----------
    mean_ : (d,)
    components_ : (k, d), both whitenings in one matrix.
    """

    def __init__(
        self,
        n_components: int = 300,
        *,
        shrinkage: float = 0.1,
        unit_length: bool = True,
        preprocessor: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.unit_length = unit_length
        self.preprocessor = preprocessor

    def fit(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """`pairs` is (n, 2, d), or (n, 2) row numbers; `y` is (n,) of +1 or -1."""
        read = self._read_pairs(pairs, fitting=True)
        same = read.index[read_labels(y, len(read)) > 0]
        pca = PCA(min(self.n_components, *read.points.shape), random_state=0).fit(read.points)
        kept = pca.explained_variance_ > 1e-8 * pca.explained_variance_[0]
        axes = pca.components_[kept] / np.sqrt(pca.explained_variance_[kept, None])
        scatter = sum((a - b).T @ (a - b) for _, a, b in Pairs(read.points @ axes.T, same).blocks())
        variances, directions = np.linalg.eigh(scatter / len(same))
        pull = max(self.shrinkage, len(axes) / (len(axes) + len(same)))
        variances = (1 - pull) * variances + pull * max(variances.mean(), 1e-12)
        self.mean_ = pca.mean_
        self.components_ = (directions / np.sqrt(variances)).T @ axes
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(n, d) points to (n, k), or (n, 2, d) pairs to (n, 2, k)."""
        if np.ndim(X) == 3:
            return np.stack([self.transform(np.asarray(X)[:, side]) for side in (0, 1)], axis=1)
        white = self._read_points(X) @ self.components_.T - self.mean_ @ self.components_.T
        return normalize(white, copy=False) if self.unit_length else white


def is_whitened_by(pairs: Pairs, y: np.ndarray) -> bool:
    """Whether the points have unit length, and these same-person pairs differ more evenly than any others would.

    The variances of n white differences in d dimensions have a squared spread of d / n (Marchenko and Pastur).
    """
    same = Pairs(pairs.points, pairs.index[y > 0])
    if not np.allclose(np.linalg.norm(pairs.points, axis=1), 1, atol=1e-3):
        return False
    scatter = sum((a - b).T @ (a - b) for _, a, b in same.blocks())
    size = pairs.points.shape[1]
    spread = size * np.sum(scatter**2) / max(np.trace(scatter) ** 2, 1e-30) - 1
    return bool(spread < 0.7 * size / len(same))
