"""The nightly flow: the main job."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow

from flows import export, report
from flows.keywords import suggest_keywords
from flows.runner import PrefectRunner
from storage import runs, upkeep
from storage.archive import Archive
from tasks.ingest.job import ingest_sources
from tasks.ingest.store import Tally
from tasks.learning import register
from tasks.naming.job import make_nightly_run


@dataclass(frozen=True)
class Night:
    photos: Tally
    run_id: str | None  # None if nothing had changed
    exports: tuple[object, ...] = ()


@flow(name="nightly", persist_result=False)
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
    lightroom: bool = False,
) -> Night:
    """Ingest what is new, relearn the metric if that is due, name as the current run did, compact and export."""
    store, began = Archive(archive), datetime.now(UTC)
    with store.job("nightly"):
        photos = ingest_sources(store, sources, PrefectRunner(dask), column=column, embedder=embedder)
        before, run_id = runs.current(store), None
        recipe = before.recipe if before else register.recipe(store)
        if metric and metric != recipe.metric:
            recipe = replace(recipe, metric=register.check_kind(metric), settings={})
        if not before or (before.inputs, before.recipe) != (runs.inputs(store), recipe):
            run_id = make_nightly_run(store, recipe, PrefectRunner(), metric)
            runs.retire_old_nights(store)
        if keywords:
            suggest_keywords(store, required=False)
        upkeep.compact(store, fan_in=upkeep.NIGHTLY_FAN_IN)
        report.report(
            "nightly",
            report.the_wire(store, began),
            report.ingested(store, photos),
            report.named(store, before.run_id if before else None, run_id),
        )
    exports: list[object] = []
    if export_changes:
        exports.append(export.changes(export_changes, store.folder, export_confidence))
    if export_xmp:
        exports.append(export.xmp(export_xmp, store.folder, export_confidence, lightroom))
    return Night(photos, run_id, tuple(exports))
