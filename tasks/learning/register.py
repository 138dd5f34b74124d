"""Which stored metric serves a request, and when a new one is due."""

from typing import get_args

from storage.archive import Archive, Row
from storage.errors import CutlineError
from tasks.choices import Kind

KINDS: tuple[str, ...] = get_args(Kind)
GROWTH = 1.25  # of the archive's faces
NEW_DECISIONS = 50
_FACTS = "SELECT * EXCLUDE (arrays, learned_from) FROM _stored_metrics"


def feature_space(archive: Archive, features: str) -> str:
    return archive.setting("models", {}).get("embedder", "dlib") if features == "deep" else features


def by_id(archive: Archive, metric_id: str, features: str | None) -> Row:
    """The metric's facts, if it can be applied to the archive's features."""
    found = archive.rows(f"{_FACTS} WHERE metric_id = ?", metric_id)
    if not found:
        raise CutlineError(
            f"There is no metric {metric_id}. Give a kind to learn ({', '.join(KINDS)}), "
            'or an id from `cutline sql "FROM metrics"`.'
        )
    metric = found[0]
    remedy = f"Learn a new one with --metric {metric['kind']}."
    if features and features != metric["features"]:
        raise CutlineError(
            f"{metric_id} was learned on {metric['features']} features, "
            f"and cannot compare {features} features. {remedy}"
        )
    if metric["space"] != feature_space(archive, metric["features"]):
        raise CutlineError(
            f"{metric_id} was learned on the features of another embedder than the archive now has. {remedy}"
        )
    return metric


def kind_of(metric: str) -> str:
    return metric.partition("-")[0]


def usable(archive: Archive, metric: str, features: str) -> str | None:
    """An id as it is, or a kind's latest metric; None if one is due to be learned.

    An id whose metric has gone, to `forget` or with its embedder, stands for its kind.
    """
    query = f"{_FACTS} WHERE kind = ? AND space = ? ORDER BY metric_id = ? DESC, created_at DESC LIMIT 1"
    for latest in archive.rows(query, kind_of(metric), feature_space(archive, features), metric):
        catalogue = archive.catalogue()
        grown = catalogue.rows("faces") > GROWTH * latest["archive_faces"]
        corrected = catalogue.rows("decisions") >= latest["archive_decisions"] + NEW_DECISIONS
        if latest["metric_id"] == metric or not (grown or corrected):
            return str(latest["metric_id"])
    return None
