"""Clicks to label the faces of LFW's most photographed people, from clusters under each metric.

A cluster costs one click for its name, and one more for each face in it of someone else. None of these people
is in a training pair.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.decomposition import PCA
from sklearn.metrics.cluster import contingency_matrix

import gmsl
from benchmarks import lfw_faces, report
from benchmarks.lfw_faces import Lfw

PEOPLE = 17


def clicks(points: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For one cluster, two, and so on up to one for each face."""
    tables = (contingency_matrix(people, labels) for labels in cut_tree(linkage(points, "average")).T[::-1])
    return np.array([table.shape[1] + len(people) - table.max(0).sum() for table in tables])


def spaces(lfw: Lfw, name: str, train: np.ndarray) -> dict[str, np.ndarray]:
    """Every image, where each metric puts it."""
    z = lfw.reduced(name, train)
    u = gmsl.Whitening(preprocessor=z).fit(lfw.pairs[train], lfw.y[train]).transform(z)
    ldml = gmsl.LDML(alpha=1e4, max_iter=25, preprocessor=u).fit(lfw.pairs[train], lfw.y[train])
    return {"Euclidean": z, "LDML": ldml.transform(u)}


def main() -> None:
    lfw = lfw_faces.load(report.data_folder(__doc__))
    names, counts = np.unique(lfw.people, return_counts=True)
    chosen = names[np.argsort(-counts, kind="stable")[:PEOPLE]]
    held = np.isin(lfw.people, chosen)
    train = np.flatnonzero(~held[lfw.pairs].any(1))
    placed = {name: spaces(lfw, name, train) for name in lfw.features}
    costs = {
        name: {metric: clicks(points[held], lfw.people[held]) for metric, points in by_metric.items()}
        for name, by_metric in placed.items()
    }
    report.table(
        [f"Fewest clicks for {held.sum()} faces of {PEOPLE} people", "Euclidean", "LDML"],
        ([name, *(cost.min() for cost in by_metric.values())] for name, by_metric in costs.items()),
    )
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    *planes, curves = figure.subplots(1, 3)
    two = np.isin(lfw.people, chosen[:2])
    for axes, title, points in zip(planes, ("PCA", "LDML, then PCA"), placed["sift"].values(), strict=True):
        axes.scatter(*PCA(2).fit_transform(points[two]).T, c=np.where(lfw.people[two] == chosen[0], "C0", "C1"), s=14)
        axes.set(title=f"Two people on SIFT: {title}", xticks=[], yticks=[])
    for metric, cost in costs["sift"].items():
        curves.plot(np.arange(len(cost)) + 1, cost, label=metric)
    curves.set(xlabel="Clusters", ylabel="Clicks", title=f"{PEOPLE} people on SIFT")
    curves.legend()
    report.save(figure, "lfw-clusters")


if __name__ == "__main__":
    main()
