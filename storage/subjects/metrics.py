"""Stored metrics. Each is a description and some arrays, never a pickle."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from storage.archive import Archive
from storage.archive.commit import Change, commit
from storage.archive.vectors import matrix_table
from storage.disk.features import FeatureSet
from storage.errors import CutlineError


@dataclass(frozen=True)
class MetricInfo:
    kind: str
    features: str
    pairs: int  # how many same-person pairs the archive supplied
    note: str | None
    settings: dict[str, str]
    automatic: bool  # whether Cutline chose its kind


@dataclass(frozen=True, kw_only=True)
class StoredMetric(MetricInfo):
    metric_id: str
    space: str
    created_at: datetime
    archive_faces: int  # how many faces the archive had when it was learned
    archive_decisions: int
    transforms: bool


def space(archive: Archive, features: str) -> str:
    """Return a key that is equal for feature sets which one metric can compare."""
    return archive.catalogue().feature_sets().get(features, FeatureSet(features)).space


def listing(archive: Archive) -> list[StoredMetric]:
    """Return the stored metrics, the newest first."""
    return archive.records(
        StoredMetric,
        """SELECT * EXCLUDE (arrays, learned_from)
            REPLACE (coalesce(settings, MAP {}) AS settings, coalesce(transforms, false) AS transforms,
                coalesce(automatic, false) AS automatic)
        FROM _stored_metrics ORDER BY created_at DESC""",
    )


def add(
    archive: Archive,
    facts: MetricInfo,
    arrays: Mapping[str, np.ndarray],
    learned_from: Sequence[str],
    pairs: pa.Table | None,
    transformed: Iterable[tuple[pa.Array, np.ndarray]] | None,
) -> str:
    """Store a metric, and return its id. Forgetting any of the faces in `learned_from` deletes the metric.

    For a non-linear metric, `transformed` yields face ids with their transformed vectors.
    """
    catalogue = archive.catalogue()
    number = catalogue.settings.metrics_made + 1
    stored = StoredMetric(
        **asdict(facts),
        metric_id=f"{'own' if ':' in facts.kind else facts.kind}-{number}",
        transforms=transformed is not None,
        space=space(archive, facts.features),
        created_at=datetime.now(UTC),
        archive_faces=catalogue.rows("faces"),
        archive_decisions=catalogue.rows("decisions"),
    )
    flat = [{"name": name, "shape": a.shape, "items": a.astype(np.float32).ravel()} for name, a in arrays.items()]
    with commit(archive) as change:
        change.add("metrics", [asdict(stored) | {"arrays": flat, "learned_from": learned_from}], stored.metric_id)
        if pairs:
            change.add(
                "pairs", pairs.append_column("metric_id", pa.repeat(stored.metric_id, len(pairs))), stored.metric_id
            )
        for face_ids, x in transformed or ():
            change.declare(FeatureSet(stored.metric_id, length=x.shape[1]))
            change.add(stored.metric_id, matrix_table(face_ids, x))
        change.set(metrics_made=number)
    return stored.metric_id


def retire(change: Change, metric_ids: Sequence[str]) -> None:
    change.retire(
        lambda file: file.table in metric_ids or (file.table in ("metrics", "pairs") and file.tag in metric_ids)
    )


def delete(archive: Archive, metric_id: str) -> None:
    """Delete a metric. The runs that used it stay."""
    with archive.job("delete"), commit(archive) as change:
        if not archive.catalogue().files_of("metrics", metric_id):
            raise CutlineError(
                f'There is no run or metric {metric_id}. See `cutline runs` and `cutline sql "FROM metrics"`.'
            )
        if archive.values("SELECT 1 FROM runs WHERE is_current AND metric_id = ?", metric_id):
            raise CutlineError(f"{metric_id} is the current run's metric. Choose another run with `cutline use` first.")
        retire(change, [metric_id])


def arrays(archive: Archive, metric_id: str) -> dict[str, np.ndarray]:
    flat = archive.table("SELECT arrays FROM _stored_metrics WHERE metric_id = ?", metric_id)["arrays"][0]
    return {a["name"].as_py(): a["items"].values.to_numpy().reshape(a["shape"].as_py()) for a in flat}


def growth(archive: Archive, metric: StoredMetric) -> float:
    """Return the factor by which the number of faces has grown since the metric was learned."""
    return archive.catalogue().rows("faces") / max(metric.archive_faces, 0.5)


def decisions_since(archive: Archive, metric: StoredMetric) -> tuple[int, int]:
    """Count the decisions made since the metric was learned, and the earlier ones that have since been undone."""
    [counts] = archive.table(
        """SELECT (SELECT count(*) FROM _decisions WHERE decided_at > $1) AS new, count(*) AS undone
        FROM _stored_decisions WHERE decided_at <= $1 AND (face_id IS NOT NULL OR other_id IS NOT NULL)
            AND action_id IN (SELECT undoes FROM _stored_decisions WHERE decided_at > $1)""",
        metric.created_at,
    ).to_pylist()
    return counts["new"], counts["undone"]
