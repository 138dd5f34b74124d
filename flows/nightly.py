"""The nightly flow: the main job."""

from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from flows import report
from flows.ingest import ingest_sources
from flows.keywords import suggest_keywords
from flows.name import make_run
from storage import upkeep
from storage.archive import Archive
from tasks.ingest.store import Tally
from tasks.naming import runs


@dataclass(frozen=True)
class Night:
    photos: Tally
    run_id: str | None  # None if nothing had changed


@flow(name="nightly", persist_result=False)
def nightly(
    sources: list[str | Path],
    archive: str | Path | None = None,
    column: list[str] | None = None,
    embedder: str | None = None,
    dask: str | None = None,
    keywords: bool = False,
) -> Night:
    """Ingest what is new, relearn the metric if that is due, name as the current run did, and compact."""
    store = Archive(archive)
    with store.job("nightly"):
        photos = ingest_sources(store, sources, column, embedder, False, dask)
        before, run_id = runs.current(store), None
        if not before or before["inputs"] != runs.inputs(store):
            run_id = make_run(store, runs.settings_of(before), relearn=False, nightly=True)
            runs.retire_old_nights(store)
        if keywords:
            suggest_keywords(store, required=False)
        upkeep.compact(store, fan_in=upkeep.NIGHTLY_FAN_IN)
        report.report(
            "nightly", report.ingested(store, photos), report.named(store, before["run_id"] if before else None, run_id)
        )
    return Night(photos, run_id)
