"""What the approximate search of a large archive costs: real photos, named with a million strangers in the index."""

from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.labelled import Labelled, Named, Wire, Yahoo
from gmsl.naming.neighbours import SURE
from storage.archive import Archive, index
from storage.archive.commit import create
from storage.archive.index import Searcher
from storage.disk.features import DEEP
from tasks.choices import AUTO
from tasks.naming.job import learn_kind
from tasks.runner import Runner

STRANGERS = 1_000_000


def with_strangers(real: Searcher, folder: Path) -> Searcher:
    """An index of the real faces, and of vectors drawn from a Gaussian with their mean and covariance."""
    faces = real.vectors(np.arange(len(real.keys())))
    strangers = np.random.default_rng(0).multivariate_normal(faces.mean(0), np.cov(faces.T), STRANGERS)
    vectors = np.vstack([faces, strangers.astype(np.float32)])
    # As unsigned numbers these keys are the highest, so the sample that distances are judged by stays the same.
    keys = np.r_[real.keys(), -1 - np.arange(STRANGERS)]
    return index.updated(create(Archive(folder)), "faces", keys, lambda rows: [(np.arange(len(rows)), vectors[rows])])


def sure_pairs(named: Named, least: float = SURE) -> set[tuple[int, int]]:
    nearest = named.problem.nearest
    neighbours = nearest.neighbours[:]
    face, rank = np.nonzero(neighbours.closeness > least)
    return set(zip(nearest.keys[face], nearest.keys[neighbours.face[face, rank]], strict=True))


def rows_of(label: str, labelled: Labelled) -> list[list[object]]:
    metric_id = learn_kind(labelled.archive, AUTO, DEEP, {}, Runner())
    exact = Named(labelled.archive, metric_id)
    with report.scratch() as folder:
        large = Named(labelled.archive, metric_id, searcher=with_strangers(exact.searcher, folder))
        rows = []
        for search, named in (("exact", exact), ("among a million", large)):
            found = len(sure_pairs(named, 0) & sure_pairs(exact)) / len(sure_pairs(exact))
            figures = labelled.figures(named.names(), labelled.halves[1])
            rows.append([label, search, found, figures["precision"], figures["recall"]])
        return rows


def main() -> None:
    data = report.data_folder(__doc__)
    rows = rows_of("Agency", Wire(data)) + rows_of("Yahoo", Yahoo(data))
    report.table(["Photos", "Search", "Same-person neighbours found", "Precision", "Recall"], rows)


if __name__ == "__main__":
    main()
