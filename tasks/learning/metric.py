"""A stored metric. Every kind is stored as the same few arrays, so naming need not know how it was learned."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gmsl.base import Pairs, best_threshold
from gmsl.euclidean import principal_axes
from storage.archive import Archive
from storage.subjects import metrics

MAX_AXES = 512


@dataclass(frozen=True)
class Metric:
    """With u the whitened features and z = projection u, a pair scores 2 sum(signs z z') - u'own u - u''own u'.

    An array that is None leaves its step out; without `own`, that term is z'z, and the score is minus a distance.
    """

    threshold: np.ndarray  # (), above which a pair is of one person
    mean: np.ndarray | None = None
    whitening: np.ndarray | None = None  # followed by unit length
    projection: np.ndarray | None = None
    signs: np.ndarray | None = None
    own: np.ndarray | None = None

    @classmethod
    def load(cls, archive: Archive, metric_id: str) -> Self:
        return cls(**metrics.arrays(archive, metric_id))

    @classmethod
    def cosine(cls, length: int) -> Self:
        """The distance between vectors of unit length, which ranks pairs as their cosine does."""
        return cls(np.array(-1.0), whitening=np.eye(length, dtype=np.float32))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def apply(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return z, (n, k), and each point's own term, (n,)."""
        u = x if self.mean is None else x - self.mean
        if self.whitening is not None:
            u = u @ self.whitening.T
            u /= np.maximum(np.linalg.norm(u, axis=1, keepdims=True), 1e-12)
        z = u if self.projection is None else u @ self.projection.T
        return z, np.vecdot(z, z) if self.own is None else np.vecdot(u @ self.own, u)

    def pair_scores(self, x: np.ndarray) -> np.ndarray:
        """Return the (n, n) scores of all pairs of a few faces."""
        z, own = self.apply(x)
        return 2 * (z if self.signs is None else z * self.signs) @ z.T - own[:, None] - own

    def on_principal_axes(self, x: np.ndarray, limit: int = MAX_AXES) -> Self:
        """Return this distance with its axes rotated to be uncorrelated on `x`, as `em` needs."""
        z = self.apply(x)[0]
        axes = principal_axes(z, min(limit, z.shape[1]))
        # dlib's 128 features span only some 75 dimensions, and `em` would take the rounding in the rest for evidence.
        variance = (z @ axes.T).var(0)
        axes = axes[variance >= variance.mean() / 100]
        return replace(self, projection=axes if self.projection is None else axes @ self.projection)

    def calibrated(self, x: np.ndarray, index: np.ndarray, y: np.ndarray) -> Self:
        """Return this distance with the threshold that best separates these pairs of rows."""
        scores = -Pairs(self.apply(x)[0], index).squared_distances()
        return replace(self, threshold=np.array(best_threshold(scores, y)))


def features_for(archive: Archive, metric_id: str) -> str:
    """Return the name of the features that a metric applies to.

    A non-linear metric's vectors are stored under its own id.
    """
    [stored] = (metric for metric in metrics.listing(archive) if metric.metric_id == metric_id)
    return metric_id if stored.transforms else stored.features
