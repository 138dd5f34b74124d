"""Logistic discriminant metric learning, and its multiple-instance form.

Guillaumin, Verbeek and Schmid: "Is that you? Metric learning approaches for face identification",
ICCV 2009, and "Multiple instance metric learning from automatically labeled bags of faces", ECCV 2010.
"""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit

from gmsl.base import Mahalanobis, Pairs, read_labels, warn_unless
from gmsl.euclidean import principal_axes


class LDML(Mahalanobis):
    """Maximises the likelihood of p(same) = sigmoid(b - d_M(x, x')).

    Every structure is learned as M = L'L, so M is a metric and `transform` exists.

    Parameters
    ----------
    n_components : the rank of M, or None for full rank. Only for the structure "full".
    structure : "full", "diagonal", or "block" for diagonal blocks of `block_size`.
    alpha : the pull of L towards its start (the principal axes or the identity, at any scale).
        0 gives the paper's plain likelihood.

    Attributes
    ----------
    components_ : L, (k, d)
    bias_ : b
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        structure: Literal["full", "diagonal", "block"] = "full",
        block_size: int = 128,
        alpha: float = 10.0,
        max_iter: int = 100,
        preprocessor: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.structure = structure
        self.block_size = block_size
        self.alpha = alpha
        self.max_iter = max_iter
        self.preprocessor = preprocessor

    def fit(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """`pairs` is (n, 2, d), or (n, 2) row numbers; `y` is (n,) of +1 or -1."""
        return self._fit(pairs, y, None)

    def predict_proba(self, pairs: ArrayLike) -> np.ndarray:
        """(n, 2) probabilities of different and of the same."""
        same = expit(self.bias_ - self.pair_distance(pairs) ** 2)
        return np.column_stack([1 - same, same])

    def _fit(self, pairs: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> Self:
        read = self._read_pairs(pairs, fitting=True)
        loss = Likelihood(read, read_labels(y, len(read)), groups, self._start(read.points), self.alpha)
        result = minimize(loss, loss.start, jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter})
        warn_unless(result.status != 1, type(self).__name__)
        blocks, self.bias_ = loss.solution(result.x)
        self.components_ = block_diag(*blocks)[: self.n_features_in_, : self.n_features_in_]
        self.threshold_ = -np.sqrt(max(self.bias_, 0))
        self.n_iter_ = result.nit
        return self

    def _start(self, X: np.ndarray) -> np.ndarray:
        """Return the first value of L, as diagonal blocks of shape (blocks, rows, columns)."""
        if self.structure == "full":
            return principal_axes(X, self.n_components)[None]
        if self.structure not in ("diagonal", "block") or self.n_components is not None:
            raise ValueError('`structure` is "full", "diagonal" or "block"; only "full" takes `n_components`.')
        size = 1 if self.structure == "diagonal" else min(self.block_size, X.shape[1])
        return np.tile(np.eye(size), (-(-X.shape[1] // size), 1, 1))


class MildML(LDML):
    """LDML between bags, whose distance is that of their closest pair. The parameters are LDML's."""

    def fit(self, pairs: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` is (n,), equal for all the pairs of faces between the same two photos.

        Their `y` is +1 if at least one of them matches, as when the photos share a name, and -1 if none does.
        """
        return self._fit(pairs, y, groups)


class Likelihood:
    """Minus the penalised log-likelihood and its gradient, over (log scale, b, change of L)."""

    def __init__(self, pairs: Pairs, y: np.ndarray, groups: ArrayLike | None, start: np.ndarray, alpha: float) -> None:
        group = np.arange(len(y)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        if group.shape != y.shape or np.any(np.abs(np.bincount(group, y)) != np.bincount(group)):
            raise ValueError("`groups` needs one entry for each pair, and a group's pairs need the same y.")
        order = np.argsort(group, kind="stable")
        self._index, self._group = pairs.index[order], group[order]
        self._firsts = np.flatnonzero(np.diff(self._group, prepend=-1))
        self._y, self._L0, self._alpha = y[order][self._firsts], start, alpha
        blocks, _, width = start.shape
        padded = np.pad(pairs.points - pairs.points.mean(0), [(0, 0), (0, blocks * width - pairs.points.shape[1])])
        self._X = padded.reshape(-1, blocks, width).transpose(1, 0, 2)
        # Starting with logits of unit spread makes the fit the same at any scale of the features.
        distances = self._closest(start)[2]
        self._unit = 1 / np.sqrt(distances.std() or 1)
        self._middle = distances.mean() * self._unit**2
        self.start = np.zeros(start.size + 2)

    def solution(self, parameters: np.ndarray) -> tuple[np.ndarray, float]:
        """Return L's blocks and b.

        The offset b moves with the scale, or the loss would have a narrow valley between the two.
        """
        scale = np.exp(parameters[0])
        L = scale * self._unit * (self._L0 + parameters[2:].reshape(self._L0.shape))
        return L, float(parameters[1] + self._middle * scale**2)

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        L, b = self.solution(parameters)
        change = parameters[2:]
        scale = np.exp(parameters[0])
        Z, index, distances = self._closest(L)
        margins = self._y * (b - distances)
        slope = self._y * expit(-margins)  # d loss / d distance
        # d loss / d L = 2 sum slope L (x - x')(x - x')' = 2 Z' H X, where H is the pairs' graph Laplacian.
        links = sparse.coo_array((slope, index.T), shape=(len(Z), len(Z))).tocsr()
        links = links + links.T
        HZ = (links.sum(1)[:, None] * Z - links @ Z).astype(Z.dtype)
        dL = 2 * HZ.reshape(len(Z), len(L), -1).transpose(1, 2, 0) @ self._X
        d_scale = 2 * slope @ (distances - self._middle * scale**2)
        gradient = np.r_[d_scale, -slope.sum(), scale * self._unit * dL.ravel() + self._alpha * change]
        loss = np.logaddexp(0, -margins).sum() + self._alpha / 2 * change @ change
        return loss / len(margins), gradient / len(margins)

    def _closest(self, L: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the projected points, and each group's closest pair with its d_M."""
        Z = (self._X @ L.astype(self._X.dtype).transpose(0, 2, 1)).transpose(1, 0, 2)
        Z = Z.reshape(len(Z), -1)
        distances = Pairs(Z, self._index).squared_distances().astype(float)
        closest = np.lexsort((distances, self._group))[self._firsts]
        return Z, self._index[closest], distances[closest]
