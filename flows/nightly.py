"""The nightly flow: the main job."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from flows import export, report
from flows.job import flow, job
from flows.keywords import suggest_keywords
from flows.runner import PrefectRunner
from storage.archive import Archive, maintenance, nights
from storage.archive.commit import create
from tasks.export.folder import check_owner, target
from tasks.faces.choice import EmbedderOption
from tasks.ingest.job import ingest_sources
from tasks.ingest.store import IngestCounts
from tasks.naming.job import make_nightly_run


@dataclass(frozen=True)
class Night:
    photos: IngestCounts
    run_id: str | None  # None if nothing had changed
    exports: tuple[object, ...] = ()


@flow("nightly")
def nightly(
    sources: list[str | Path],
    archive: str | Path | None = None,
    column: list[str] | None = None,
    embedder: str | None = None,
    dask: str | None = None,
    keywords: bool = False,
    metric: str | None = None,
    export_xmp: str | Path | None = None,
    export_changes: str | Path | None = None,
    export_confidence: float | None = None,
    lightroom: bool | None = None,
    full: bool = False,
    wait: float | None = None,
    embedder_input: str | None = None,
) -> Night:
    """Ingest what is new, relearn the metric if needed, name with the current run's settings, and export."""
    store = Archive(archive)
    began = datetime.now(UTC)
    with nights.noting_failure(store), job(_created(store, export_xmp, export_changes), "nightly", wait):
        nights.begin(store)
        option = EmbedderOption(embedder, embedder_input)
        photos = ingest_sources(store, sources, PrefectRunner(dask), column=column, embedder=option)
        before = store.settings().current_run
        run_id = make_nightly_run(store, PrefectRunner(dask), metric, full=full)
        if keywords:
            suggest_keywords(store, required=False)
        maintenance.compact(store, fan_in=maintenance.NIGHTLY_FAN_IN)
        sections = report.the_wire(store, began), report.ingested(store, photos), report.named(store, before, run_id)
        report.report("nightly", *sections)
        exports: list[object] = []
        if export_changes:
            exports.append(export.changes(export_changes, store.folder, export_confidence))
        if export_xmp:
            exports.append(export.xmp(export_xmp, store.folder, export_confidence, lightroom))
        nights.end(store, str(photos).splitlines()[0])
    return Night(photos, run_id, tuple(exports))


def _created(archive: Archive, *export_folders: str | Path | None) -> Archive:
    """Create the archive, unless an export folder belongs to another archive, which points to a mistyped path."""
    for folder in filter(None, export_folders):
        check_owner(archive, target(folder))
    return create(archive)
