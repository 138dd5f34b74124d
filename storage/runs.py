"""Stored runs: keeping, choosing, comparing and retiring them."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

import pyarrow as pa

from storage.archive import Archive
from storage.commit import Change, commit
from storage.errors import CutlineError
from storage.features import DEEP
from storage.names import NamedFace
from storage.schema import FORMAT, RUN_TABLES

NIGHTS_KEPT = 7
_RUNS = "SELECT * REPLACE (coalesce(settings, MAP {}) AS settings) FROM _stored_runs"


@dataclass(frozen=True)
class Recipe:
    """What a user chooses for a run."""

    method: str
    metric: str  # a kind or an id
    features: str
    priors: bool
    min_confidence: float
    settings: dict[str, str]  # of the metric


@dataclass(frozen=True)
class Origin:
    """What a run was made from."""

    metric_id: str
    nightly: bool
    last_decision: int
    inputs: str
    builds_on: str | None = field(default=None, kw_only=True)  # where it named only some photos again


@dataclass(frozen=True)
class Run(Recipe, Origin):
    run_id: str
    created_at: datetime
    format: int | None = FORMAT  # None for a run of an earlier release

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.method, self.metric, self.features, self.priors, self.min_confidence, self.settings)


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


def inputs(archive: Archive) -> str:
    """Equal for two states of an archive that naming cannot tell apart."""
    catalogue = archive.catalogue()
    [wording] = archive.values("SELECT coalesce(bit_xor(hash(photo_id, mentions, regions)), 0) FROM _photos")
    counts = [catalogue.rows(table) for table in ("faces", DEEP, "decisions", "suppressions")]
    counts += filter(None, [catalogue.settings.imports, catalogue.rows("twins")])
    models = catalogue.settings.models
    return " ".join(map(str, [wording, *counts, models and models.detector, models and models.embedder.space]))


def add(
    archive: Archive, recipe: Recipe, origin: Origin, tables: Mapping[str, pa.Table], *, trial: bool = False
) -> str:
    """Store a run, and unless it is a trial, make it current. The tables lack only their run_id."""
    number = archive.settings().runs_made + 1
    run = Run(**asdict(recipe), **asdict(origin), run_id=f"run-{number}", created_at=datetime.now(UTC))
    with commit(archive) as change:
        change.add("runs", [run], run.run_id)
        for table, rows in [*tables.items(), *_of_hidden_photos(archive, tables).items()]:
            change.add(table, rows.append_column("run_id", pa.repeat(run.run_id, len(rows))), run.run_id)
        if origin.builds_on:
            change.set(layers=archive.settings().layers | {run.run_id: archive.catalogue().layers_of(origin.builds_on)})
        change.set(runs_made=number, current_run=archive.settings().current_run if trial else run.run_id)
    return run.run_id


def _of_hidden_photos(archive: Archive, tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """No run names a killed photo. Each carries its former names along, so that a restore brings them back at once."""
    if not archive.catalogue().rows("items"):
        return {}
    scope = {"scope": tables["renamed"]} if "renamed" in tables else {}
    rows = f"SEMI JOIN _hidden USING (photo_id) {'SEMI JOIN scope USING (photo_id)' if scope else ''}"
    proposals = f"SELECT * EXCLUDE (run_id) FROM _current_proposals {rows} ANTI JOIN named USING (photo_id)"
    # A link that held for its spelling everywhere now holds only for its own photo.
    links = f"""SELECT * EXCLUDE (run_id) REPLACE (false AS whole) FROM _current_links {rows}
        ANTI JOIN named USING (photo_id)"""
    return {
        name: archive.table(query, named=tables[name], **scope)
        for name, query in {"proposals": proposals, "links": links}.items()
    }


def keep_earlier_ids(archive: Archive) -> None:
    """An earlier release let the order of its runs choose the spelling that gave a person their id. Those ids stay."""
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
    """Their rows stay for as long as another run builds on them."""
    catalogue = change.archive.catalogue()
    kept = set(catalogue.run_ids()) - set(run_ids)
    needed = {layer for run_id in kept for layer in catalogue.layers_of(run_id)}
    change.retire(lambda file: file.table in RUN_TABLES and file.tag not in (kept if file.table == "runs" else needed))
    if change.retired:
        change.set(layers={run_id: below for run_id, below in catalogue.settings.layers.items() if run_id in kept})


def names(archive: Archive, run_id: str, *, decided: bool = False) -> list[NamedFace]:
    """Those that a run gave; if `decided`, only to faces that an editor has decided on."""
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


def new_people(archive: Archive, before: str | None, after: str) -> list[str]:
    return archive.values(
        f"""SELECT min(person) FROM assignments WHERE run_id = $2 AND {_differing(archive, before, after)}
            AND person_id NOT IN (SELECT person_id FROM assignments WHERE run_id = $1)
        GROUP BY person_id ORDER BY count(*) DESC, 1""",
        before,
        after,
    )


def _differing(archive: Archive, before: str | None, after: str) -> str:
    """SQL that is true of the photos in which the two may differ. The later run is $2."""
    builds_on = archive.settings().layers.get(after, [])[-1:] == [before]
    return "photo_id IN (SELECT photo_id FROM _stored_renamed WHERE run_id = $2)" if builds_on else "true"
