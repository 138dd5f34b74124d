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
        raise CutlineError(f"{metric_id} was learned on {metric['features']} features, and cannot compare {features} features. {remedy}")
    if metric["space"] != feature_space(archive, metric["features"]):
        raise CutlineError(f"{metric_id} was learned on the features of another embedder than the archive now has. {remedy}")
    return metric


def usable(archive: Archive, metric_id: str, kind: str, features: str, *, chosen: bool) -> str | None:
    """`metric_id`, or for a kind its latest metric, unless it is gone or one is due to be learned."""
    which, value = ("metric_id", metric_id) if chosen else ("kind", kind)
    query = f"{_FACTS} WHERE {which} = ? AND space = ? ORDER BY created_at DESC LIMIT 1"
    for metric in archive.rows(query, value, feature_space(archive, features)):
        catalogue = archive.catalogue()
        grown = catalogue.rows("faces") > GROWTH * metric["archive_faces"]
        corrected = catalogue.rows("decisions") >= metric["archive_decisions"] + NEW_DECISIONS
        if chosen or not (grown or corrected):
            return str(metric["metric_id"])
    return None
