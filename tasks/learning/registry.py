"""Which features and which stored metric serve a request, and when a new metric is due."""

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import metrics
from storage.subjects.runs import NamingSettings
from tasks.choices import AUTO, FEATURES, METRICS

# A metric is learned again once the archive has grown by this factor, or has so many new decisions: that number, and
# one for so many faces. Less adds too few pairs to change it, and a new metric costs a full run.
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
    """The metric, if it can be applied to the archive's features."""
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
    """An id's metric, or a kind's newest. An id whose metric has gone, as to `forget`, stands for its kind."""
    fitting = [m for m in metrics.listing(archive) if m.features == naming.features and applies(archive, m)]
    if naming.metric == AUTO:
        return next((m for m in fitting if m.automatic), None)
    alike = [m for m in fitting if (m.kind, m.settings) == (kind_of(naming.metric), naming.settings)]
    return next(iter([m for m in fitting if m.metric_id == naming.metric] or alike), None)


def kind_of(metric: str) -> str:
    return metric if is_kind(metric) else metric.partition("-")[0]


def needs_relearning(archive: Archive, metric: metrics.StoredMetric) -> bool:
    growth, (decisions, undone) = metrics.growth(archive, metric), metrics.decisions_since(archive, metric)
    # What is not linear is stored as vectors, so it knows only the faces that it has seen.
    enough = max(NEW_DECISIONS, metric.archive_faces / FACES_PER_DECISION)
    return growth > (1 if metric.transforms else GROWTH) or decisions >= enough or undone > 0
