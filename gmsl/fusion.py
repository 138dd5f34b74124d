"""Late fusion: one SVM over the scores of several metrics."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from gmsl.base import PairClassifier, read_labels


class Fusion(PairClassifier):
    """An SVM over the members' scores; a `GMSL` gives one score for each of its sub-metrics.

    To fuse descriptors, give each member its own `preprocessor` and pass row numbers. Wrap a member that is
    fitted already, such as an `MkNN`, in scikit-learn's `FrozenEstimator`.

    Parameters
    ----------
    members : pair learners.
    inner_folds : the SVM learns from scores held out in this many folds, since a metric flatters the pairs
        that it learned from. 0 takes the training scores.
    """

    def __init__(self, members: Sequence[PairClassifier], *, inner_folds: int = 3) -> None:
        self.members = members
        self.inner_folds = inner_folds

    def fit(self, pairs: ArrayLike, y: ArrayLike) -> Self:
        """`pairs` is (n, 2, d), or (n, 2) row numbers; `y` is (n,) of +1 or -1."""
        pairs = np.asarray(pairs)
        self.members_ = [clone(member).fit(pairs, y) for member in self.members]
        self.svm_ = fit_svm(self.members_, pairs, read_labels(y, len(pairs)), self.inner_folds)
        self.threshold_ = 0.0
        return self

    def pair_score(self, pairs: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.svm_.decision_function(_scores(self.members_, pairs))


def fit_svm(fitted: Sequence[PairClassifier], pairs: np.ndarray, y: np.ndarray, folds: int) -> Pipeline:
    scores = _scores(fitted, pairs)
    folds = min(folds, int(np.sum(y > 0)), int(np.sum(y < 0)))
    if folds > 1:
        # The folds are not shuffled, since neighbouring pairs often share a person.
        for train, held in StratifiedKFold(folds).split(y, y):
            scores[held] = _scores([clone(member).fit(pairs[train], y[train]) for member in fitted], pairs[held])
    return make_pipeline(StandardScaler(), LinearSVC(dual=False)).fit(scores, y)


def _scores(members: Sequence[PairClassifier], pairs: ArrayLike) -> np.ndarray:
    return np.column_stack([getattr(member, "swarm", member.pair_score)(pairs) for member in members])
