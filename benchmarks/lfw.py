"""Face verification on LFW's ten folds. Settings are chosen, and SVMs fitted, within the nine training folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_curve

import gmsl
from benchmarks import lfw_faces, report
from benchmarks.lfw_faces import Lfw


def learners(lfw: Lfw, name: str, train: np.ndarray) -> Iterator[tuple[str, Any]]:
    """Each metric on one descriptor, fitted."""
    pairs, y, images = lfw.pairs, lfw.y, np.unique(lfw.pairs[train])
    z = lfw.reduced(name, train)

    def whitened(rows: np.ndarray) -> np.ndarray:
        return gmsl.Whitening(preprocessor=z).fit(pairs[rows], y[rows]).transform(z)

    def joint(gamma: float, rows: np.ndarray) -> gmsl.GMSL:
        return gmsl.GMSL(gamma=gamma, svm=False, preprocessor=whitened(rows)).fit(pairs[rows], y[rows])

    def low_rank(alpha: float, rows: np.ndarray) -> gmsl.LDML:
        return gmsl.LDML(35, alpha=alpha, max_iter=60, preprocessor=z).fit(pairs[rows], y[rows])

    def full_rank(alpha: float, rows: np.ndarray) -> gmsl.LDML:
        return gmsl.LDML(alpha=alpha, max_iter=25, preprocessor=whitened(rows)).fit(pairs[rows], y[rows])

    def fitted(learner: Any) -> Any:
        return learner.fit(pairs[train], y[train])

    u, gamma = whitened(train), lfw.chosen(joint, (1000, 3000), train)
    yield "Euclidean", fitted(gmsl.Euclidean(preprocessor=z))
    yield "Euclidean, whitened", fitted(gmsl.Euclidean(preprocessor=u))
    yield "LDML, rank 35", low_rank(lfw.chosen(low_rank, (3, 30), train), train)
    yield "LDML, whitened", (ldml := full_rank(lfw.chosen(full_rank, (1e3, 1e4), train), train))
    yield "GMSL", fitted(gmsl.GMSL(gamma=gamma, whitening=gmsl.Whitening(), preprocessor=z))
    if name == "deep":
        return
    yield "GMSL's joint score", joint(gamma, train)
    literal = {"gamma": 100, "weight_rounds": 10, "offset": False, "symmetric": False, "inner_folds": 0}
    yield "GMSL, literal", fitted(gmsl.GMSL(**literal, max_iter=30, preprocessor=u))
    people, counts = np.unique(lfw.people[images], return_counts=True)
    known = images[np.isin(lfw.people[images], people[counts > 2])]
    mknn = gmsl.MkNN(metric=gmsl.LMNN(100, max_iter=10), preprocessor=u).fit(known, lfw.people[known])
    yield "LDML + MkNN", fitted(gmsl.Fusion([ldml, FrozenEstimator(mknn)], inner_folds=2))


def one_fold(lfw: Lfw, fold: int) -> tuple[dict[tuple[str, str], np.ndarray], dict[str, list[float]]]:
    """Each metric's margins on the fold's pairs, and GMSL's duality gaps."""
    train, test = np.flatnonzero(lfw.fold != fold), lfw.pairs[lfw.fold == fold]
    metrics = {(label, name): metric for name in lfw.features for label, metric in learners(lfw, name, train)}
    both = gmsl.Fusion([metrics["GMSL", name].set_params(svm=False) for name in ("lbp", "sift")])
    metrics["GMSL", "lbp + sift"] = both.fit(lfw.pairs[train], lfw.y[train])
    for name in ("lbp", "sift"):
        metrics["GMSL", name].set_params(svm=True)
    gaps = {name: metrics["GMSL", name].duality_gaps_ for name in lfw.features}
    return {key: metric.decision_function(test) for key, metric in metrics.items()}, gaps


def draw(margins: dict[tuple[str, str], np.ndarray], y: np.ndarray, gaps: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    roc, gap = figure.subplots(1, 2)
    for label, name in [("GMSL", name) for name in ("deep", "lbp + sift", "lbp", "sift")] + [
        (label, "sift") for label in ("LDML, rank 35", "Euclidean")
    ]:
        roc.plot(*roc_curve(y, margins[label, name])[:2], label=f"{label} on {name}")
    roc.set(xlabel="False positive rate", ylabel="True positive rate", title="LFW, ten folds", ylim=(0.4, 1.005))
    for name, values in gaps.items():
        gap.semilogy(range(1, len(values) + 1), values, marker=".", label=name)
    gap.set(xlabel="FISTA iteration", ylabel="Duality gap / objective", title="GMSL, first fold")
    for axes in (roc, gap):
        axes.grid(alpha=0.3)
        axes.legend()
    report.save(figure, "lfw")


def main() -> None:
    lfw = lfw_faces.load(report.data_folder(__doc__))
    folds = Parallel(-1, verbose=10)(delayed(one_fold)(lfw, fold) for fold in range(10))
    margins = {key: np.concatenate([fold[key] for fold, _ in folds]) for key in folds[0][0]}

    def accuracy(key: tuple[str, str]) -> str:
        return lfw.accuracy(margins[key]) if key in margins else ""

    names = ["lbp", "sift", "lbp + sift", "deep"]
    labels = dict.fromkeys(label for label, _ in margins)
    report.table(["Accuracy, %", *names], ([label, *(accuracy((label, name)) for name in names)] for label in labels))
    draw(margins, lfw.y, folds[0][1])


if __name__ == "__main__":
    main()
