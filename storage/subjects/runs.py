"""Stored runs: keeping, choosing, comparing and retiring them."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from storage.archive import Archive
from storage.archive.commit import Change, commit
from storage.disk.schema import FORMAT, RUN_TABLES
from storage.errors import CutlineError
from storage.subjects.names import NamedFace

NIGHTS_KEPT = 7
_RUNS = "SELECT * EXCLUDE (fitted) REPLACE (coalesce(settings, MAP {}) AS settings) FROM _stored_runs"


@dataclass(frozen=True)
class NamingSettings:
    """What a user chooses for a run."""

    method: str
    metric: str  # a kind of metric, or a stored metric's id
    features: str
    priors: bool
    min_confidence: float
    settings: dict[str, str]  # the metric's own settings


@dataclass(frozen=True)
class Origin:
    """What a run was made from."""

    metric_id: str
    nightly: bool
    last_decision: int
    vectors: str | None
    # The earlier run, if this one named only some photos again.
    builds_on: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Run(NamingSettings, Origin):
    run_id: str
    created_at: datetime
    format: int | None = FORMAT  # None for a run of an earlier release

    @property
    def naming(self) -> NamingSettings:
        return NamingSettings(self.method, self.metric, self.features, self.priors, self.min_confidence, self.settings)


@dataclass(frozen=True, kw_only=True)
class Listed(Run):
    is_current: bool
    names: int


def current(archive: Archive) -> Run | None:
    return archive.record(Run, f"{_RUNS} SEMI JOIN _current_run USING (run_id)")


def by_id(archive: Archive, run_id: str) -> Run:
    if run := archive.record(Run, f"{_RUNS} WHERE run_id = ?", run_id):
        return run
    raise CutlineError(f"There is no run {run_id}. `cutline runs` lists them.")


def listing(archive: Archive) -> list[Listed]:
    return archive.records(
        Listed,
        f"""SELECT r.*, run_id IN (FROM _current_run) AS is_current,
            (SELECT count(*) FROM assignments WHERE run_id = r.run_id) AS names
        FROM ({_RUNS}) r ORDER BY created_at""",
    )


def origin(archive: Archive, metric_id: str, nightly: bool, builds_on: Run | None) -> Origin:
    last_decision = archive.settings().decisions_made
    return Origin(
        metric_id, nightly, last_decision, _vectors(archive), builds_on=builds_on.run_id if builds_on else None
    )


def _vectors(archive: Archive) -> str:
    """Return a version that changes when faces' vectors are replaced, by an import or by a move to other models."""
    settings = archive.settings()
    return f"{settings.imports} {settings.models and (settings.models.detector, settings.models.embedder.space)}"


def can_be_built_on(archive: Archive, run: Run) -> bool:
    return run.vectors == _vectors(archive) and bool(archive.catalogue().files_of("metrics", run.metric_id))


def fitted(archive: Archive, run_id: str) -> dict[str, np.ndarray]:
    [text] = archive.values("SELECT fitted FROM _stored_runs WHERE run_id = ?", run_id)
    return {name: np.array(values, np.float32) for name, values in json.loads(text).items()}


def add(
    archive: Archive,
    snapshot: Archive,
    naming: NamingSettings,
    origin: Origin,
    results: Mapping[str, Iterable[pa.Table]],
    photo_ids: pa.Table,
    parameters: Mapping[str, np.ndarray],
    *,
    trial: bool = False,
) -> str:
    """Store a run of these photos, make it current unless it is a trial, and return its id."""
    number = archive.settings().runs_made + 1
    run = Run(**asdict(naming), **asdict(origin), run_id=f"run-{number}", created_at=datetime.now(UTC))
    fitted = json.dumps({name: array.tolist() for name, array in parameters.items()})
    carried = _of_hidden_photos(snapshot, photo_ids, is_full=not origin.builds_on)
    with commit(archive) as change:
        change.add("runs", [asdict(run) | {"fitted": fitted}], run.run_id)
        for table, parts in [*results.items(), *carried.items(), ("renamed", [photo_ids] * bool(origin.builds_on))]:
            stamped = (part.append_column("run_id", pa.repeat(run.run_id, len(part))) for part in parts)
            change.write(table, (batch for part in stamped for batch in part.to_batches()), run.run_id)
        if origin.builds_on:
            change.set(layers=archive.settings().layers | {run.run_id: archive.catalogue().layers_of(origin.builds_on)})
        change.set(runs_made=number, current_run=archive.settings().current_run if trial else run.run_id)
    return run.run_id


def _of_hidden_photos(archive: Archive, photo_ids: pa.Table, *, is_full: bool) -> dict[str, list[pa.Table]]:
    """Return the former names of killed photos. No run names those, but each keeps these rows for a restore."""
    if not archive.catalogue().rows("items"):
        return {}
    rows = "SEMI JOIN _hidden USING (photo_id) WHERE $1 OR photo_id IN (FROM scope)"
    proposals = f"SELECT * EXCLUDE (run_id) FROM _current_proposals {rows}"
    # A link that held for its spelling everywhere now holds only for its own photo.
    links = f"SELECT * EXCLUDE (run_id) REPLACE (false AS whole) FROM _current_links {rows}"
    queries = {"proposals": proposals, "links": links}
    return {table: [archive.table(query, is_full, scope=photo_ids)] for table, query in queries.items()}


def keep_earlier_ids(archive: Archive) -> None:
    """Pin the person ids of an earlier release's run, which depended on the order of runs and cannot be recomputed."""
    if (run := current(archive)) and run.format is None:
        with commit(archive) as change:
            change.add("kept_ids", archive.table("SELECT person_id FROM _current_links EXCEPT FROM _stored_kept_ids"))


def use(archive: Archive, run_id: str) -> None:
    with archive.job("use"), commit(archive) as change:
        chosen = {*archive.settings().chosen_runs, by_id(archive, run_id).run_id}
        change.set(current_run=run_id, chosen_runs=sorted(chosen))


def delete(archive: Archive, run_id: str) -> None:
    with archive.job("delete"), commit(archive) as change:
        if by_id(archive, run_id).run_id == archive.settings().current_run:
            raise CutlineError(f"{run_id} is the current run. Choose another with `cutline use` first.")
        _retire(change, [run_id])


def retire_old_nights(archive: Archive) -> None:
    nights = archive.values(f"SELECT run_id FROM runs WHERE nightly ORDER BY created_at DESC OFFSET {NIGHTS_KEPT}")
    settings = archive.settings()
    old = set(nights) - {*settings.chosen_runs, settings.current_run}
    with commit(archive) as change:
        _retire(change, old)


def _retire(change: Change, run_ids: Collection[str]) -> None:
    """Delete runs. Their result files stay for as long as another run builds on them."""
    catalogue = change.archive.catalogue()
    kept = set(catalogue.run_ids()) - set(run_ids)
    needed = {layer for run_id in kept for layer in catalogue.layers_of(run_id)}
    change.retire(lambda file: file.table in RUN_TABLES and file.tag not in (kept if file.table == "runs" else needed))
    if change.retired:
        change.set(layers={run_id: below for run_id, below in catalogue.settings.layers.items() if run_id in kept})


def names(archive: Archive, run_id: str, *, decided: bool = False) -> list[NamedFace]:
    """Return the names that a run gave. With `decided`, only those on faces that an editor has decided on."""
    query = """FROM assignments JOIN _stored_faces USING (face_id, photo_id)
        WHERE run_id = ? AND (NOT ? OR face_id IN (SELECT face_id FROM _decisions))"""
    return archive.records(NamedFace, query, run_id, decided)


def changes(archive: Archive, before: str | None, after: str) -> pa.Table:
    """The faces that two runs name differently: face_id, before, after, confidence and path."""
    differing = _differing(archive, before, after)
    return archive.table(
        f"""SELECT face_id, a.person AS before, b.person AS after, b.confidence, path
        FROM (FROM assignments WHERE run_id = $1 AND {differing}) a
        FULL JOIN (FROM assignments WHERE run_id = $2 AND {differing}) b USING (face_id, photo_id)
        LEFT JOIN _photos USING (photo_id) WHERE a.person_id IS DISTINCT FROM b.person_id
        ORDER BY before, after, path""",
        before,
        after,
    )


def count_new_people(archive: Archive, before: str | None, after: str) -> int:
    query = f"""SELECT count(DISTINCT person_id) FROM assignments
        WHERE run_id = $2 AND {_differing(archive, before, after)}
            AND person_id NOT IN (SELECT person_id FROM assignments WHERE run_id = $1)"""
    return int(archive.values(query, before, after)[0])


def _differing(archive: Archive, before: str | None, after: str) -> str:
    """Return a SQL condition for the photos in which two runs may differ. The later run is the parameter $2."""
    builds_on = archive.settings().layers.get(after, [])[-1:] == [before]
    return "photo_id IN (SELECT photo_id FROM _stored_renamed WHERE run_id = $2)" if builds_on else "true"
