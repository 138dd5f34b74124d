"""The base classes of every metric. They read pairs, score them, and hold the threshold between same and different."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, roc_curve
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted


@dataclass(frozen=True)
class Pairs:
    """Pairs stored as row numbers into one matrix, so that a point that is in many pairs is held only once."""

    points: np.ndarray  # (m, d)
    index: np.ndarray  # (n, 2)

    def __len__(self) -> int:
        return len(self.index)

    def blocks(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield blocks of rows, each with the first points and the second points of its pairs."""
        for rows in gen_batches(len(self), 2048):
            yield rows, self.points[self.index[rows, 0]], self.points[self.index[rows, 1]]

    def squared_distances(self) -> np.ndarray:
        return np.concatenate([np.einsum("ij,ij->i", a - b, a - b) for _, a, b in self.blocks()])


class PairEstimator(BaseEstimator):
    preprocessor: ArrayLike | None

    def _read_points(self, X: ArrayLike, *, fitting: bool = False) -> np.ndarray:
        if self.preprocessor is not None and np.ndim(X) == 1:
            X = np.asarray(self.preprocessor)[np.asarray(X)]
        points = check_array(X, dtype=[np.float64, np.float32])
        if fitting:
            self.n_features_in_ = points.shape[1]
        check_is_fitted(self)
        if points.shape[1] != self.n_features_in_:
            raise ValueError(f"Points have {points.shape[1]} features; the fit had {self.n_features_in_}.")
        return points

    def _read_pairs(self, pairs: ArrayLike, *, fitting: bool = False) -> Pairs:
        pairs = np.asarray(pairs)
        if pairs.ndim == 3 and pairs.shape[1] == 2:
            points = pairs.reshape(-1, pairs.shape[2])
            index = np.arange(2 * len(pairs))
        elif pairs.shape[1:] == (2,) and pairs.dtype.kind in "iu" and self.preprocessor is not None:
            points, index = np.unique(pairs, return_inverse=True)
        else:
            raise ValueError(
                f"Pairs have shape {pairs.shape}. Give (n, 2, d) features, "
                "or (n, 2) row numbers with the feature matrix as `preprocessor`."
            )
        return Pairs(self._read_points(points, fitting=fitting), index.reshape(-1, 2))


def read_labels(y: ArrayLike, count: int) -> np.ndarray:
    y = np.asarray(y)
    if y.shape != (count,) or set(np.unique(y).tolist()) != {-1, 1}:
        raise ValueError(f"y must hold +1 (same) or -1 for each of the {count} pairs, and some of both.")
    return y.astype(float)


class PairClassifier(PairEstimator):
    """Gives each pair a score, which is higher for more similar points. Pairs above a threshold are called the same."""

    threshold_: float

    def pair_score(self, pairs: ArrayLike) -> np.ndarray:
        """(n,) similarities."""
        return self._score(self._read_pairs(pairs))

    def decision_function(self, pairs: ArrayLike) -> np.ndarray:
        """Return (n,) margins, which are positive where `predict` says that the pair is the same."""
        return self.pair_score(pairs) - self.threshold_

    def predict(self, pairs: ArrayLike) -> np.ndarray:
        """(n,) +1 for the same, -1 for different."""
        return np.where(self.decision_function(pairs) > 0, 1, -1)

    def score(self, pairs: ArrayLike, y: ArrayLike) -> float:
        """The share of pairs that `predict` gets right."""
        return float(accuracy_score(y, self.predict(pairs)))

    def calibrate_threshold(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """Move the threshold to where it is most accurate on these pairs."""
        scores = self.pair_score(pairs)
        self.threshold_ = best_threshold(scores, read_labels(y, len(scores)))
        return self

    def _score(self, pairs: Pairs) -> np.ndarray:
        raise NotImplementedError

    def _calibrate_on_identities(self, X: np.ndarray, labels: np.ndarray) -> None:
        """Fit the threshold on an equal number of same-identity and different-identity pairs."""
        order = np.argsort(labels, kind="stable")
        neighbours = np.column_stack([order[:-1], order[1:]])
        index = np.vstack([neighbours, np.random.default_rng(0).integers(len(X), size=(len(X), 2))])
        y = np.where(labels[index[:, 0]] == labels[index[:, 1]], 1, -1)
        self.threshold_ = best_threshold(self._score(Pairs(X, index)), y)


def warn_unless(converged: bool, learner: str) -> None:
    if not converged:
        message = f"{learner} stopped at `max_iter`, before it had converged. Raise that."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def best_threshold(scores: np.ndarray, y: np.ndarray) -> float:
    false, true, cuts = roc_curve(y, scores, drop_intermediate=False)
    best = np.argmax(true * np.sum(y > 0) - false * np.sum(y < 0))
    cuts = np.r_[cuts[1] + 1, cuts[1:], cuts[-1] - 1]
    return float(cuts[best] + cuts[best + 1]) / 2


def accepted_share(same: np.ndarray, different: np.ndarray, false_rate: float) -> float:
    """The share of `same` scores above the threshold that `false_rate` of the `different` scores exceed."""
    return float(np.mean(same > np.quantile(different, 1 - false_rate)))


class Mahalanobis(PairClassifier):
    """d_M(x, x') = (x - x')' M (x - x') with M = L'L. A pair's score is minus its distance."""

    components_: np.ndarray  # L, (k, d)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(n, d) points to (n, k), where the metric is Euclidean."""
        return self._read_points(X) @ self.components_.T

    def pair_distance(self, pairs: ArrayLike) -> np.ndarray:
        """(n,) square roots of d_M."""
        return -self.pair_score(pairs)

    def get_mahalanobis_matrix(self) -> np.ndarray:
        """M, (d, d)."""
        check_is_fitted(self)
        return self.components_.T @ self.components_

    def _score(self, pairs: Pairs) -> np.ndarray:
        return -np.sqrt(Pairs(pairs.points @ self.components_.T, pairs.index).squared_distances())
