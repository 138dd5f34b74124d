"""Stored metrics. Each is some facts and some arrays, never a pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import numpy as np

from storage.archive import Archive
from storage.commit import commit


@dataclass(frozen=True)
class Facts:
    kind: str
    features: str
    pairs: int  # of one person, that the archive supplied
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Stored(Facts):
    metric_id: str
    space: str
    created_at: datetime
    archive_faces: int  # how many there were then
    archive_decisions: int


def space(archive: Archive, features: str) -> str:
    """Equal for features that one metric can compare."""
    models = archive.settings().models
    return (models.embedder if models else "dlib") if features == "deep" else features


def listing(archive: Archive) -> list[Stored]:
    """The newest first."""
    return archive.records(
        Stored, "SELECT * EXCLUDE (arrays, learned_from) FROM _stored_metrics ORDER BY created_at DESC"
    )


def add(archive: Archive, facts: Facts, arrays: Mapping[str, np.ndarray], learned_from: Sequence[str]) -> str:
    """`learned_from` are faces: to forget one of them drops the metric."""
    catalogue = archive.catalogue()
    number = catalogue.settings.metrics_made + 1
    stored = Stored(
        **asdict(facts),
        metric_id=f"{facts.kind}-{number}",
        space=space(archive, facts.features),
        created_at=datetime.now(UTC),
        archive_faces=catalogue.rows("faces"),
        archive_decisions=catalogue.rows("decisions"),
    )
    flat = [{"name": name, "shape": a.shape, "items": a.astype(np.float32).ravel()} for name, a in arrays.items()]
    with commit(archive) as change:
        change.add("metrics", [asdict(stored) | {"arrays": flat, "learned_from": learned_from}], stored.metric_id)
        change.set(metrics_made=number)
    return stored.metric_id


def arrays(archive: Archive, metric_id: str) -> dict[str, np.ndarray]:
    flat = archive.table("SELECT arrays FROM _stored_metrics WHERE metric_id = ?", metric_id)["arrays"][0]
    return {a["name"].as_py(): a["items"].values.to_numpy().reshape(a["shape"].as_py()) for a in flat}


def growth(archive: Archive, metric: Stored) -> tuple[float, int]:
    """Since it was learned: the factor by which the faces have grown, and the number of new decisions."""
    catalogue = archive.catalogue()
    faces, decisions = catalogue.rows("faces"), catalogue.rows("decisions")
    return faces / max(metric.archive_faces, 0.5), decisions - metric.archive_decisions
