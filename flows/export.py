"""The export flows. An option that is left out keeps the value that the folder remembers."""

from pathlib import Path

from flows import report
from flows.job import flow
from storage.archive import Archive
from tasks.export.changes import Changes, export_changes
from tasks.export.folder import Request, target
from tasks.export.sidecars import Exported, export_sidecars


@flow("export-xmp")
def xmp(
    folder: str | Path,
    archive: str | Path | None = None,
    min_confidence: float | None = None,
    lightroom: bool | None = None,
    defaults: bool = False,
    take_over: bool = False,
) -> Exported:
    """Bring the folder's XMP sidecars up to date."""
    request = Request(min_confidence, lightroom, defaults, take_over)
    done = export_sidecars(Archive(archive).require(), target(folder), request)
    report.report("export-xmp", report.exported(done))
    return done


@flow("export-changes")
def changes(
    folder: str | Path,
    archive: str | Path | None = None,
    min_confidence: float | None = None,
    defaults: bool = False,
    take_over: bool = False,
) -> Changes:
    """Write the folder's next files of changed names and photos, if any have changed."""
    request = Request(min_confidence, defaults=defaults, take_over=take_over)
    done = export_changes(Archive(archive).require(), target(folder), request)
    report.report("export-changes", report.exported(done))
    return done
