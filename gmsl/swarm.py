"""Generalised metric swarm learning.

Zhang and Zhang, "MetricFusion: Generalized metric swarm learning for similarity measure", Information
Fusion 2016. `docs/library.md` gives the reason for each departure from it.
"""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from gmsl import dual
from gmsl.base import PairClassifier, Pairs, best_threshold, read_labels, warn_unless
from gmsl.fusion import fit_svm
from gmsl.whitening import Whitening, is_whitened_by

# Sub-metric g scores a pair as h u'M_g v. 1 and 2 are distances: u = v = x - x' and h = -1. 3 and 4 are
# bilinear: u = x, v = x' and h = +1. 2 and 4 first take from each vector the mean of its own entries.
DISTANCES, CENTRED = (1, 2), (2, 4)


class GMSL(PairClassifier):
    """Learns four sub-metrics under one hinge loss. `pair_score` is their joint score (eq. 22).

    The paper's literal form is `GMSL(gamma=100, weight_rounds=10, offset=False, symmetric=False,
    inner_folds=0)`.

    Parameters
    ----------
    sub_metrics : which of 1 to 4 to learn.
    gamma : the pull of each M_g towards `delta` I (eq. 6). The default suits vectors of unit length.
    q : the exponent of the weights.
    weight_rounds : how often eq. 20 updates the weights: 0 keeps them equal, 1 pre-trains and fixes them.
    offset : whether the hinge has an offset.
    symmetric : whether to keep the bilinear matrices symmetric, so that a pair's order does not matter.
    svm : whether `predict` uses an SVM in the swarm space, or a threshold on the joint score.
    inner_folds : as in `Fusion`.
    whitening : a `Whitening` to fit first, and again within each inner fold.
    tol : the duality gap at which to stop, as a share of the objective.

    Attributes
    ----------
    matrices_ : (G, k, k), each M_g.
    weights_ : (G,), summing to 1.
    dual_coef_ : (n,), alpha.
    duality_gaps_ : the gap at each iteration of the last solve.
    """

    def __init__(
        self,
        sub_metrics: Sequence[int] = (1, 2, 3, 4),
        *,
        gamma: float = 1000.0,
        delta: float = 0.5,
        q: float = 2.0,
        weight_rounds: int = 1,
        offset: bool = True,
        symmetric: bool = True,
        svm: bool = True,
        inner_folds: int = 3,
        whitening: Whitening | None = None,
        tol: float = 1e-3,
        max_iter: int = 300,
        preprocessor: ArrayLike | None = None,
    ) -> None:
        self.sub_metrics = sub_metrics
        self.gamma = gamma
        self.delta = delta
        self.q = q
        self.weight_rounds = weight_rounds
        self.offset = offset
        self.symmetric = symmetric
        self.svm = svm
        self.inner_folds = inner_folds
        self.whitening = whitening
        self.tol = tol
        self.max_iter = max_iter
        self.preprocessor = preprocessor

    def fit(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """`pairs` is (n, 2, d), or (n, 2) row numbers; `y` is (n,) of +1 or -1."""
        if not self.sub_metrics or set(self.sub_metrics) - {1, 2, 3, 4} or self.gamma <= 0 or self.q <= 1:
            raise ValueError("GMSL needs `sub_metrics` from 1 to 4, `gamma` above 0 and `q` above 1.")
        read = self._read_pairs(pairs, fitting=True)
        labels = read_labels(y, len(read))
        self.whitening_ = None
        if self.whitening is not None:
            self.whitening_ = clone(self.whitening).set_params(preprocessor=read.points).fit(read.index, labels)
            self.whitening_.preprocessor = None
        self._fit_matrices(self._whitened(read), labels)
        if self.svm:
            self.svm_ = fit_svm([self._for_inner_folds(read, labels)], np.asarray(pairs), labels, self.inner_folds)
            self.svm_threshold_ = 0.0
        return self

    def swarm(self, pairs: ArrayLike) -> np.ndarray:
        """Return (n, G): each pair's coordinates in the metric-swarm space (eq. 21)."""
        read = self._whitened(self._read_pairs(pairs))
        members = zip(self.sub_metrics, self.matrices_, strict=True)
        return np.column_stack([_scores(read, *_merged([g], [M])) for g, M in members])

    def decision_function(self, pairs: ArrayLike) -> np.ndarray:
        if not self.svm:
            return super().decision_function(pairs)
        return self.svm_.decision_function(self.swarm(pairs)) - self.svm_threshold_

    def calibrate_threshold(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """Move the joint score's threshold, and the SVM's, to where each is most accurate on these pairs."""
        if self.svm:
            margins = self.svm_.decision_function(self.swarm(pairs))
            self.svm_threshold_ = best_threshold(margins, read_labels(y, len(margins)))
        return super().calibrate_threshold(pairs, y)

    def joint_form(self) -> tuple[np.ndarray, np.ndarray]:
        """Return D and S of the joint score, x'S x' - (x - x')'D (x - x'), on whitened points."""
        return _merged(self.sub_metrics, self.matrices_)

    def _for_inner_folds(self, pairs: Pairs, y: np.ndarray) -> Self:
        """Return a copy for an inner fold, set so that its scores are on the same scale as this model's scores for new
        pairs.
        """
        # Eq. 17 sums over the pairs, and an inner fold has fewer.
        inner = copy.copy(self).set_params(svm=False, gamma=self.gamma * (1 - 1 / max(self.inner_folds, 2)))
        if self.whitening is None and is_whitened_by(pairs, y):
            # A whitening that was fitted on these pairs would make the held-out ones look too easy. So it is fitted
            # again without them.
            inner.set_params(whitening=Whitening(pairs.points.shape[1]))
        return inner

    def _score(self, pairs: Pairs) -> np.ndarray:
        return _scores(self._whitened(pairs), *self.joint_form())

    def _whitened(self, pairs: Pairs) -> Pairs:
        return pairs if self.whitening_ is None else Pairs(self.whitening_.transform(pairs.points), pairs.index)

    def _fit_matrices(self, pairs: Pairs, y: np.ndarray) -> None:
        count = len(self.sub_metrics)
        start = np.tile(self.delta * np.eye(pairs.points.shape[1]), (count, 1, 1))
        prior = _scores(pairs, *_merged(self.sub_metrics, start))

        def kernel(signed: np.ndarray) -> np.ndarray:
            # The dual's matrix is never formed: this takes time and memory linear in the pairs.
            return _scores(pairs, *_merged(self.sub_metrics, self._changes(pairs, signed)))

        self.weights_ = np.full(count, 1 / count)
        for rounds_left in range(self.weight_rounds if count > 1 else 0, -1, -1):
            self.dual_coef_, self.duality_gaps_ = dual.solve(
                kernel, prior, y, offset=self.offset, tol=self.tol, max_iter=self.max_iter
            )
            changes = self._changes(pairs, self.dual_coef_ * y)
            if rounds_left:
                inverse = np.maximum((changes**2).sum((1, 2)), 1e-30) ** (-1 / (self.q - 1))  # eq. 20
                self.weights_ = np.maximum(inverse / inverse.sum(), 1e-6)  # eq. 17 divides by them
        warn_unless(self.duality_gaps_[-1] < self.tol, "GMSL")
        self.matrices_ = start + changes
        scores = _scores(pairs, *self.joint_form())
        self.threshold_ = best_threshold(scores, y)
        if self.offset:
            # The hinge usually fixes the offset. With every pair inside the margin, it leaves a wide choice.
            self.threshold_ = -float(np.clip(-self.threshold_, *dual.best_offsets(scores, y)))

    def _changes(self, pairs: Pairs, signed: np.ndarray) -> np.ndarray:
        """Return each M_g - delta I = h / (gamma theta_g^q) sum of alpha y u v' (eq. 17), given alpha y."""
        distance, bilinear = np.zeros((2, pairs.points.shape[1], pairs.points.shape[1]))
        for rows, a, b in pairs.blocks():
            weight = signed[rows, None].astype(a.dtype)
            distance -= (a - b).T @ (weight * (a - b))
            bilinear += a.T @ (weight * b)
        if self.symmetric:
            bilinear = (bilinear + bilinear.T) / 2
        sums = np.array([_centred(g, distance if g in DISTANCES else bilinear) for g in self.sub_metrics])
        return sums / (self.gamma * self.weights_[:, None, None] ** self.q)


def _centred(g: int, M: np.ndarray) -> np.ndarray:
    """Centring u and v in u'M v is the same as centring M's rows and columns."""
    return M - M.mean(0) - M.mean(1, keepdims=True) + M.mean() if g in CENTRED else M


def _merged(sub_metrics: Sequence[int], matrices: Sequence[np.ndarray] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    D, S = np.zeros((2, *matrices[0].shape))
    for g, M in zip(sub_metrics, matrices, strict=True):
        (D if g in DISTANCES else S)[:] += _centred(g, M)
    return D, S


def _scores(pairs: Pairs, D: np.ndarray, S: np.ndarray) -> np.ndarray:
    D = D.astype(pairs.points.dtype)
    S = S.astype(pairs.points.dtype)
    blocks = [np.vecdot(a @ S, b) - np.vecdot((a - b) @ D, a - b) for _, a, b in pairs.blocks()]
    return np.concatenate(blocks, dtype=float)
