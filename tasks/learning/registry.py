"""Looking up the features and the stored metric that a request means, and deciding when a metric needs relearning."""

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import metrics
from storage.subjects.runs import NamingSettings
from tasks.choices import AUTO, FEATURES, METRICS

# A metric is learned again when the archive has grown by the factor GROWTH, or has enough new decisions: at least
# NEW_DECISIONS, and one for every so many faces. Smaller changes add too few pairs to move the metric, and a new metric
# costs a full run.
GROWTH, NEW_DECISIONS, FACES_PER_DECISION = 1.25, 50, 200


def is_own(metric: str) -> bool:
    return ":" in metric


def is_kind(metric: str) -> bool:
    return metric in (AUTO, *METRICS) or is_own(metric)


def default_kind(features: str) -> str:
    return FEATURES.get(features, "euclidean")


def check_features(archive: Archive, features: str) -> str:
    known = dict.fromkeys([*FEATURES, *archive.catalogue().features()])
    if features not in known:
        raise CutlineError(
            f"There are no features {features}. Choose from {', '.join(known)}, or use `cutline features import`."
        )
    return features


def check_kind(kind: str) -> str:
    if not is_kind(kind):
        raise CutlineError(f"There is no kind of metric {kind}. Choose from {', '.join(METRICS)}, or module:Class.")
    return kind


def by_id(archive: Archive, metric_id: str, features: str | None) -> metrics.StoredMetric:
    """Return the metric, after checking that it can be applied to the archive's features."""
    metric = next((metric for metric in metrics.listing(archive) if metric.metric_id == metric_id), None)
    if not metric:
        raise CutlineError(
            f"There is no metric {metric_id}. Give a kind to learn ({', '.join(METRICS)}, or module:Class), "
            'or an id from `cutline sql "FROM metrics"`.'
        )
    remedy = f"Learn a new one with --metric {metric.kind}."
    if features and features != metric.features:
        raise CutlineError(
            f"{metric_id} was learned on {metric.features} features, and cannot compare {features} features. {remedy}"
        )
    if not applies(archive, metric):
        raise CutlineError(
            f"{metric_id} was learned on the features of another embedder than the archive now has. {remedy}"
        )
    return metric


def applies(archive: Archive, metric: metrics.StoredMetric) -> bool:
    return metric.space == metrics.space(archive, metric.features)


def latest(archive: Archive, naming: NamingSettings) -> metrics.StoredMetric | None:
    """Return the metric with this id, or the newest of this kind.

    If the id's metric was deleted, as by `forget`, its kind is used.
    """
    fitting = [m for m in metrics.listing(archive) if m.features == naming.features and applies(archive, m)]
    if naming.metric == AUTO:
        return next((m for m in fitting if m.automatic), None)
    alike = [m for m in fitting if (m.kind, m.settings) == (kind_of(naming.metric), naming.settings)]
    return next(iter([m for m in fitting if m.metric_id == naming.metric] or alike), None)


def kind_of(metric: str) -> str:
    return metric if is_kind(metric) else metric.partition("-")[0]


def needs_relearning(archive: Archive, metric: metrics.StoredMetric) -> bool:
    growth = metrics.growth(archive, metric)
    decisions, undone = metrics.decisions_since(archive, metric)
    # A non-linear metric cannot be applied to new faces, so it is learned again whenever faces are added.
    enough = max(NEW_DECISIONS, metric.archive_faces / FACES_PER_DECISION)
    return growth > (1 if metric.transforms else GROWTH) or decisions >= enough or undone > 0
