"""Unnamed faces in groups, so that one click names many."""

import numpy as np

from gmsl.clustering import cluster
from storage import desk, metrics, runs
from storage.archive import Archive
from tasks.learning.kinds.plain import DLIB_THRESHOLD
from tasks.learning.metric import Metric

MOST_FACES = 20_000  # the clearest are grouped first; others take their place as these are named
CAUTION = 0.8  # of the metric's threshold distance: a mixed group costs more clicks than a split one


def group_unnamed(archive: Archive) -> list[list[str]]:
    """Groups of two faces or more, by face_id, the largest first."""
    faces, run = desk.unnamed(archive, MOST_FACES), runs.current(archive)
    usable = {m.metric_id for m in metrics.listing(archive) if m.space == metrics.space(archive, m.features)}
    if run and run.metric_id in usable:
        embedded = Metric.load(archive, run.metric_id).embed(archive, run.features, faces)
    else:
        embedded = Metric(np.array(DLIB_THRESHOLD)).embed(archive, "deep", faces)
    points, ids = embedded.positive[embedded.known], faces.to_numpy()[embedded.known]
    if len(points) < 2:
        return []
    # Under a metric that is not a distance, a pair of like faces at the threshold lies this far apart.
    slack = 2 * np.mean(np.vecdot(points, points) - embedded.own[embedded.known]) - embedded.threshold
    labels = cluster(points, CAUTION * np.sqrt(max(slack, 0)))
    order = np.argsort(labels, kind="stable")
    groups = np.split(ids[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted((group.tolist() for group in groups if len(group) > 1), key=len, reverse=True)
