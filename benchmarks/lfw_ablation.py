"""GMSL's ablation on LFW's ten folds: each sub-metric alone, and the four learned apart and combined by an SVM."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed

import gmsl
from benchmarks import lfw_faces, report
from benchmarks.lfw_faces import Lfw

FEATURES = ("lbp", "sift")
GAMMAS = (100, 1000, 10_000)


def one_fold(lfw: Lfw, name: str, fold: int) -> np.ndarray:
    """(5, pairs of the fold) margins."""
    train, test = np.flatnonzero(lfw.fold != fold), lfw.pairs[lfw.fold == fold]
    z = lfw.reduced(name, train)

    def alone(g: int, gamma: float, rows: np.ndarray) -> gmsl.GMSL:
        learner = gmsl.GMSL([g], gamma=gamma, svm=False, whitening=gmsl.Whitening(), preprocessor=z)
        return learner.fit(lfw.pairs[rows], lfw.y[rows])

    singles = [alone(g, lfw.chosen(partial(alone, g), GAMMAS, train), train) for g in (1, 2, 3, 4)]
    combined = gmsl.Fusion(singles, inner_folds=2).fit(lfw.pairs[train], lfw.y[train])
    return np.array([metric.decision_function(test) for metric in (*singles, combined)])


def main() -> None:
    lfw = lfw_faces.load(report.data_folder(__doc__))
    columns = [np.hstack(Parallel(-1)(delayed(one_fold)(lfw, name, fold) for fold in range(10))) for name in FEATURES]
    labels = ["M1 alone", "M2 alone", "M3 alone", "M4 alone", "M1 to M4, learned apart"]
    rows = ([label, *map(lfw.accuracy, margins)] for label, *margins in zip(labels, *columns, strict=True))
    report.table(["Accuracy, %", *FEATURES], rows)


if __name__ == "__main__":
    main()
