"""Which features and which stored metric serve a request, and when a new metric is due."""

from storage import metrics
from storage.archive import Archive
from storage.errors import CutlineError
from storage.runs import Recipe
from tasks.choices import FEATURES, METHOD, METRICS, MIN_CONFIDENCE

# A metric is learned again once the archive has grown by this factor, or has so many new decisions. Less than that
# adds too few pairs to change it.
GROWTH, NEW_DECISIONS = 1.25, 50


def check_features(features: str) -> str:
    if features not in FEATURES:
        raise CutlineError(f"There are no features {features}. Choose from {', '.join(FEATURES)}.")
    return features


def check_kind(kind: str) -> str:
    if kind not in METRICS:
        raise CutlineError(f"There is no kind of metric {kind}. Choose from {', '.join(METRICS)}.")
    return kind


def by_id(archive: Archive, metric_id: str, features: str | None) -> metrics.Stored:
    """The metric, if it can be applied to the archive's features."""
    metric = next((metric for metric in metrics.listing(archive) if metric.metric_id == metric_id), None)
    if not metric:
        raise CutlineError(
            f"There is no metric {metric_id}. Give a kind to learn ({', '.join(METRICS)}), "
            'or an id from `cutline sql "FROM metrics"`.'
        )
    remedy = f"Learn a new one with --metric {metric.kind}."
    if features and features != metric.features:
        raise CutlineError(
            f"{metric_id} was learned on {metric.features} features, and cannot compare {features} features. {remedy}"
        )
    if metric.space != metrics.space(archive, metric.features):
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
    wanted = kind_of(metric), metrics.space(archive, features)
    alike = [stored for stored in metrics.listing(archive) if (stored.kind, stored.space) == wanted]
    if any(stored.metric_id == metric for stored in alike):
        return metric
    for latest in alike[:1]:
        growth, decisions = metrics.growth(archive, latest)
        if growth <= GROWTH and decisions < NEW_DECISIONS:
            return latest.metric_id
    return None


def recipe(
    archive: Archive,
    method: str = METHOD,
    metric: str | None = None,
    features: str | None = None,
    priors: bool = True,
    min_confidence: float = MIN_CONFIDENCE,
) -> Recipe:
    """What a user asks for, checked, with the defaults filled in."""
    if not 0 <= min_confidence <= 1:
        raise CutlineError("min_confidence is a probability: give a number from 0 to 1.")
    if metric and metric not in METRICS:
        features = by_id(archive, metric, features).features
    features = check_features(features or "deep")
    return Recipe(method, metric or FEATURES[features].metric, features, priors, min_confidence)
