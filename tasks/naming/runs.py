"""Stored runs: keeping, choosing, comparing and retiring them."""

from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime

import pyarrow as pa

from storage.archive import Archive, Row
from storage.commit import commit
from storage.errors import CutlineError
from storage.schema import RUN_TABLES
from tasks import choices

NIGHTS_KEPT = 7


@dataclass(frozen=True)
class Settings:
    method: str = choices.METHOD
    metric: str = choices.KIND["deep"]  # a kind or an id
    features: str = "deep"
    priors: bool = True
    min_confidence: float = choices.MIN_CONFIDENCE


def current(archive: Archive) -> Row | None:
    return next(iter(archive.rows("FROM _stored_runs SEMI JOIN _current_run USING (run_id)")), None)


def settings_of(run: Row | None) -> Settings:
    return Settings(**{field.name: run[field.name] for field in fields(Settings)}) if run else Settings()


def inputs(archive: Archive) -> str:
    """Equal for two states of an archive that naming cannot tell apart."""
    catalogue = archive.catalogue()
    [wording] = archive.values("SELECT coalesce(bit_xor(hash(photo_id, mentions, regions)), 0) FROM _photos")
    counts = [catalogue.rows(table) for table in ("faces", "deep", "decisions", "suppressions")]
    models = catalogue.settings.get("models", {})
    return " ".join(map(str, [wording, *counts, models.get("detector"), models.get("embedder")]))


def save(archive: Archive, settings: Settings, facts: Row, proposals: pa.Table, links: pa.Table) -> str:
    """Store a run and make it the current one."""
    number = archive.setting("runs_made", 0) + 1
    run_id = f"run-{number}"
    with commit(archive) as change:
        change.add("runs", [asdict(settings) | facts | {"run_id": run_id, "created_at": datetime.now(UTC)}], run_id)
        for table, rows in (("proposals", proposals), ("links", links)):
            change.add(table, rows.append_column("run_id", pa.repeat(run_id, len(rows))), run_id)
        change.settings.update(runs_made=number, current_run=run_id)
    return run_id


def require(archive: Archive, run_id: str) -> str:
    if not archive.catalogue().files_of("runs", run_id):
        raise CutlineError(f"There is no run {run_id}. `cutline runs` lists them.")
    return run_id


def use(archive: Archive, run_id: str) -> None:
    with archive.job("use"), commit(archive) as change:
        chosen = {*archive.setting("chosen_runs", []), require(archive, run_id)}
        change.settings.update(current_run=run_id, chosen_runs=sorted(chosen))


def retire_old_nights(archive: Archive) -> None:
    nights = archive.values(f"SELECT run_id FROM runs WHERE nightly ORDER BY created_at DESC OFFSET {NIGHTS_KEPT}")
    old = set(nights) - {*archive.setting("chosen_runs", []), archive.setting("current_run")}
    with commit(archive) as change:
        change.retire(lambda file: file.table in RUN_TABLES and file.tag in old)


def listing(archive: Archive) -> pa.Table:
    return archive.table(
        """SELECT if(is_current, '*', '') AS " ", run_id AS run, strftime(created_at, '%Y-%m-%d %H:%M') AS made,
            method, metric_id AS metric, features, priors, min_confidence AS "min conf.", coalesce(names, 0) AS names
        FROM runs LEFT JOIN (SELECT run_id, count(*) AS names FROM assignments GROUP BY 1) USING (run_id)
        ORDER BY created_at"""
    )


def changes(archive: Archive, before: str | None, after: str) -> pa.Table:
    """The faces that two runs name differently."""
    return archive.table(
        """SELECT face_id, a.person AS before, b.person AS after, b.confidence, path
        FROM (FROM assignments WHERE run_id = ?) a
        FULL JOIN (FROM assignments WHERE run_id = ?) b USING (face_id, photo_id)
        LEFT JOIN _photos USING (photo_id) WHERE a.person_id IS DISTINCT FROM b.person_id
        ORDER BY before, after, path""",
        before,
        after,
    )


def new_people(archive: Archive, before: str | None, after: str) -> list[str]:
    return archive.values(
        """SELECT min(person) FROM assignments
        WHERE run_id = ? AND person_id NOT IN (SELECT person_id FROM assignments WHERE run_id = ?)
        GROUP BY person_id ORDER BY count(*) DESC, 1""",
        after,
        before,
    )


def summary(archive: Archive) -> str:
    [row] = archive.rows(
        """SELECT count(*) AS names, count(DISTINCT person_id) AS people, (SELECT count(*) FROM faces) AS faces
        FROM named_faces"""
    )
    return f"{row['faces']:,} faces in the archive; {row['names']:,} names given, of {row['people']:,} people"
