"""TagProp. Guillaumin, Mensink, Verbeek and Schmid, ICCV 2009."""

from collections.abc import Sequence
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from gmsl.base import warn_unless

Weights = Literal["equal", "rank", "distance", "learned"]
EPSILON = 1e-5  # the chance that a neighbour's word is wrong, which keeps likelihoods above zero
BLOCK = 2**23  # distances held at one time


class TagProp(BaseEstimator):
    """Predicts an image's words from those of its neighbours j: x_w = sum of pi_j y_jw.

    Parameters
    ----------
    weights : how pi is found. "equal" is plain kNN, "rank" learns one weight for each rank, "distance"
        learns the decay with the mean of the base distances, and "learned" their non-negative combination.
    n_neighbors : the neighbours of each image, by the mean of the base distances.
    sigmoids : whether p(w) = sigmoid(a_w x_w + b_w), which lifts rare words, or x_w itself.
    descriptor_sizes : the columns of X that each descriptor takes, in order. Each gives one base distance,
        the Euclidean one scaled to a mean of 1. None takes X as one descriptor.

    Attributes
    ----------
    coef_ : the weights of the ranks or of the base distances.
    sigmoids_ : (2, words), a and b.
    """

    def __init__(
        self,
        weights: Weights = "learned",
        *,
        n_neighbors: int = 200,
        sigmoids: bool = True,
        descriptor_sizes: Sequence[int] | None = None,
        max_iter: int = 50,
    ) -> None:
        self.weights = weights
        self.n_neighbors = n_neighbors
        self.sigmoids = sigmoids
        self.descriptor_sizes = descriptor_sizes
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Self:
        """`X` is (n, d) descriptors, and `Y` is (n, words) of 0 and 1."""
        self.points_ = check_array(X, dtype=np.float32, ensure_min_samples=2)
        words = check_array(Y, dtype=bool, accept_sparse=True)
        count, self.n_features_in_ = self.points_.shape
        if self.weights not in get_args(Weights):
            raise ValueError('`weights` is "equal", "rank", "distance" or "learned".')
        if words.shape[0] != count or sum(self._sizes()) != self.n_features_in_:
            raise ValueError("Y needs a row for each row of X, and `descriptor_sizes` must sum to X's columns.")
        self.words_ = sparse.csr_array(words, dtype=np.float32)
        self.norms_ = [np.vecdot(part, part) for part in self._parts(self.points_)]
        sample = self.points_[:: max(1, count // 50)]
        self.scales_ = np.maximum([d.mean() for d in self._base_distances(sample)], 1e-9)
        loss = self._loss(*self._neighbours(self.points_, leave_out=True))
        self.coef_ = loss.fit_weights(self.max_iter)
        self.sigmoids_ = loss.fit_sigmoids(self.coef_) if self.sigmoids else None
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return (n, words) probabilities.

        As in the paper, they treat a word's presence and absence as equally likely beforehand.
        """
        check_is_fitted(self)
        points = check_array(X, dtype=np.float32)
        if points.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {points.shape[1]} features; the fit had {self.n_features_in_}.")
        x = self._loss(*self._neighbours(points, leave_out=False)).votes(self.coef_)[1]
        return x if self.sigmoids_ is None else expit(self.sigmoids_[0] * x + self.sigmoids_[1])

    def predict(self, X: ArrayLike, n_words: int = 5) -> np.ndarray:
        """(n, words) of 0 and 1, marking each image's `n_words` likeliest."""
        ranks = np.argsort(np.argsort(-self.predict_proba(X), kind="stable"))
        return (ranks < n_words).astype(int)

    def _sizes(self) -> Sequence[int]:
        return [self.n_features_in_] if self.descriptor_sizes is None else self.descriptor_sizes

    def _parts(self, X: np.ndarray) -> list[np.ndarray]:
        return np.split(X, np.cumsum(self._sizes())[:-1], axis=1)

    def _base_distances(self, X: np.ndarray) -> np.ndarray:
        """(descriptors, rows of X, training images)."""
        distances = np.empty((len(self.norms_), len(X), len(self.points_)), np.float32)
        for out, a, b, norms in zip(distances, self._parts(X), self._parts(self.points_), self.norms_, strict=True):
            np.sqrt(np.maximum(np.vecdot(a, a)[:, None] + norms - 2 * a @ b.T, 0), out=out)
        return distances

    def _neighbours(self, X: np.ndarray, *, leave_out: bool) -> tuple[np.ndarray, np.ndarray]:
        """(n, k) nearest training images, nearest first, and (n, k, descriptors) base distances to them."""
        k = min(self.n_neighbors, len(self.points_) - 1)
        nearest = np.empty((len(X), k), int)
        distances = np.empty((len(X), k, len(self.scales_)), np.float32)
        for rows in gen_batches(len(X), max(16, BLOCK // len(self.points_) // len(self.scales_))):
            base = self._base_distances(X[rows])
            base /= self.scales_[:, None, None]
            mean = base.mean(0)
            if leave_out:
                np.fill_diagonal(mean[:, rows], np.inf)
            some = np.argpartition(mean, k - 1)[:, :k]
            nearest[rows] = np.take_along_axis(some, np.take_along_axis(mean, some, 1).argsort(), 1)
            distances[rows] = np.take_along_axis(base, nearest[None, rows], 2).transpose(1, 2, 0)
        return nearest, distances

    def _loss(self, nearest: np.ndarray, distances: np.ndarray) -> "Likelihood":
        if self.weights == "distance":
            distances = distances.mean(2, keepdims=True)
        return Likelihood(self.words_, nearest, distances, self.weights)


class Likelihood:
    """The words' likelihood under the neighbours' votes, with presences and absences given equal weight."""

    def __init__(self, words: sparse.csr_array, nearest: np.ndarray, distances: np.ndarray, weights: Weights) -> None:
        self._words, self._distances, self._weights = words, distances, weights
        self._shape = len(nearest), words.shape[1]
        # One entry for each word of each neighbour: from (image, rank) to (image, word).
        theirs = words[nearest.ravel()].tocoo()
        target = theirs.row.astype(int) // nearest.shape[1] * words.shape[1] + theirs.col
        self._spread = sparse.csr_array((theirs.data, (theirs.row, target)), shape=(nearest.size, np.prod(self._shape)))

    def votes(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """pi, (n, k), and x, (n, words)."""
        if self._weights in ("equal", "rank"):
            pi = np.tile(softmax(coef), (self._shape[0], 1))
        else:
            pi = softmax(-(self._distances @ coef), axis=1)
        return pi, (pi.ravel() @ self._spread).reshape(self._shape).clip(0, 1)

    def __call__(self, coef: np.ndarray) -> tuple[float, np.ndarray]:
        present, cost = self._costs()
        pi, x = self.votes(coef)
        p = EPSILON + (1 - 2 * EPSILON) * np.where(present, x, 1 - x)
        d_x = np.where(present, -cost, cost) * (1 - 2 * EPSILON) / p
        d_pi = (self._spread @ d_x.ravel()).reshape(pi.shape)
        d_logit = pi * (d_pi - np.vecdot(pi, d_pi)[:, None])
        gradient = d_logit.sum(0) if self._weights == "rank" else -np.tensordot(d_logit, self._distances, 2)
        return float(-np.sum(cost * np.log(p))), gradient

    def fit_weights(self, max_iter: int) -> np.ndarray:
        _, ranks, bases = self._distances.shape
        if self._weights == "equal":
            return np.zeros(ranks)
        start = -np.log1p(np.arange(ranks)) if self._weights == "rank" else np.full(bases, 20 / bases)
        bounds = None if self._weights == "rank" else [(0, None)] * bases
        options = {"maxiter": max_iter, "gtol": 1e-7}
        result = minimize(self, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        warn_unless(result.status != 1, "TagProp")
        return result.x

    def fit_sigmoids(self, coef: np.ndarray) -> np.ndarray:
        """One logistic regression for each word, on x_w in units of its own spread."""
        present, cost = self._costs()
        x = self.votes(coef)[1]
        spread = np.maximum(x.std(0), 1e-4)
        sign = np.where(present, 1.0, -1.0)
        z = x / spread
        cost = cost / cost.sum(0)
        # A weak penalty keeps the slope finite for a word whose votes separate the images perfectly.
        pull = 1e-4

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            a, b = flat.reshape(2, -1)
            margin = sign * (a * z + b)
            slope = -sign * cost * expit(-margin)
            gradient = np.r_[(slope * z).sum(0) + pull * a, slope.sum(0)]
            return np.sum(cost * np.logaddexp(0, -margin)) + pull / 2 * a @ a, gradient

        bounds = [(0, None)] * x.shape[1] + [(None, None)] * x.shape[1]
        a, b = minimize(loss, np.zeros(2 * x.shape[1]), jac=True, bounds=bounds).x.reshape(2, -1)
        return np.array([a / spread, b])

    def _costs(self) -> tuple[np.ndarray, np.ndarray]:
        present = self._words.toarray() > 0
        return present, np.where(present, 1 / max(present.sum(), 1), 1 / max((~present).sum(), 1))
