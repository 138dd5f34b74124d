"""Verifying an archive's files and the references between them."""

from collections.abc import Iterator

from storage.archive import Archive
from storage.disk.schema import RUN_TABLES

_UNIQUE = {
    "pictures": "photo_id",
    "faces": "face_id",
    "vectors": "(face_id, features)",
    "deliveries": "sequence",
    "decisions": "sequence",
}
_REFERENCES = [
    ("deliveries", "photo_id", "pictures"),
    ("faces", "photo_id", "pictures"),
    ("vectors", "face_id", "faces"),
    ("proposals", "face_id", "faces"),
    ("scenes", "photo_id", "pictures"),
]


def faults(archive: Archive) -> list[str]:
    """Return one line for each thing that is damaged."""
    # References cannot be followed through a damaged file.
    damage = [found for file in archive.catalogue().files if (found := file.damage(archive.folder))]
    return damage or list(_reference_faults(archive))


def _reference_faults(archive: Archive) -> Iterator[str]:
    for table, key in _UNIQUE.items():
        if count := archive.values(f"SELECT count(*) - count(DISTINCT {key}) FROM _stored_{table}")[0]:
            yield f"{count:,} rows of {table} repeat a {key}"
    for table, key, target in _REFERENCES:
        orphans = f"FROM _stored_{table} ANTI JOIN _stored_{target} USING ({key}) WHERE {key} IS NOT NULL"
        if table == "deliveries":  # a withdrawn photo keeps its deliveries, since they may hold notices
            orphans += " AND photo_id NOT IN (SELECT photo_id FROM _withdrawn)"
        if count := archive.values(f"SELECT count(*) {orphans}")[0]:
            yield f"{count:,} rows of {table} have a {key} that is not in {target}"
    catalogue = archive.catalogue()
    if (run := catalogue.settings.current_run) and not catalogue.files_of("runs", run):
        yield f"the current run, {run}, is not in runs"
    needed = {layer for run_id in catalogue.run_ids() for layer in catalogue.layers_of(run_id)}
    for file in catalogue.files:
        if file.table in RUN_TABLES and file.tag not in needed:
            yield f"{file.name} belongs to {file.tag}, which is not in runs"
    if left := [name for name in catalogue.to_erase() if (archive.folder / name).exists()]:
        yield f"`forget` was stopped with {len(left):,} files left to erase: any command that writes erases them"
    if not (archive.folder / "views.sql").exists():
        yield "views.sql is missing: the next ingest writes it again"
