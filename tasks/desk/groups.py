"""Unnamed faces in groups, so that one click names many."""

import numpy as np

from gmsl.clustering import cluster
from storage.archive import Archive
from tasks.learning import metric
from tasks.learning.learn import DLIB_THRESHOLD
from tasks.learning.register import feature_space
from tasks.naming import runs

MOST_FACES = 20_000  # the clearest are grouped first; others take their place as these are named
CAUTION = 0.8  # of the metric's threshold distance: a mixed group costs more clicks than a split one

UNNAMED = (
    "FROM _faces ANTI JOIN _names USING (face_id) ANTI JOIN (FROM _verdicts WHERE kind <> 'nobody') USING (face_id)"
)


def group_unnamed(archive: Archive) -> list[list[str]]:
    """Groups of two faces or more, by face_id, the largest first."""
    faces = archive.table(
        f"SELECT face_id {UNNAMED} WHERE score >= 0.75 ORDER BY score * least(h, 80) DESC, face_id LIMIT {MOST_FACES}"
    )["face_id"]
    run = runs.current(archive) or {"metric_id": None, "features": "deep"}
    stored = "SELECT 1 FROM _stored_metrics WHERE metric_id = ? AND space = ?"
    if archive.values(stored, run["metric_id"], feature_space(archive, run["features"])):
        embedded = metric.load(archive, run["metric_id"]).embed(archive, run["features"], faces)
    else:
        embedded = metric.Metric(np.array(DLIB_THRESHOLD)).embed(archive, "deep", faces)
    points, ids = embedded.positive[embedded.known], faces.to_numpy()[embedded.known]
    if len(points) < 2:
        return []
    # Under a metric that is not a distance, a pair of like faces at the threshold lies this far apart.
    slack = 2 * np.mean(np.vecdot(points, points) - embedded.own[embedded.known]) - embedded.threshold
    labels = cluster(points, CAUTION * np.sqrt(max(slack, 0)))
    order = np.argsort(labels, kind="stable")
    groups = np.split(ids[order], np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted((group.tolist() for group in groups if len(group) > 1), key=len, reverse=True)
