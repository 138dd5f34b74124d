"""The export flows."""

from pathlib import Path

from prefect import flow

from flows import report
from flows.job import watched
from storage.archive import Archive
from tasks.export.changes import Changes, export_changes
from tasks.export.folder import target
from tasks.export.sidecars import Exported, export_sidecars


@flow(name="export-xmp", persist_result=False)
def xmp(
    folder: str | Path, archive: str | Path | None = None, min_confidence: float | None = None, lightroom: bool = False
) -> Exported:
    """Bring the folder's XMP sidecars up to date."""
    with watched(store := Archive(archive).require()):
        done = export_sidecars(store, target(folder), min_confidence, lightroom)
    report.report("export-xmp", report.exported(done))
    return done


@flow(name="export-changes", persist_result=False)
def changes(folder: str | Path, archive: str | Path | None = None, min_confidence: float | None = None) -> Changes:
    """Write the folder's next file of changed names, if any have changed."""
    with watched(store := Archive(archive).require()):
        done = export_changes(store, target(folder), min_confidence)
    report.report("export-changes", report.exported(done))
    return done
