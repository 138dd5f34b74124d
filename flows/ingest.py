"""The ingest flow."""

from datetime import UTC, datetime
from pathlib import Path

from flows import report
from flows.job import flow, job
from flows.runner import PrefectRunner
from storage.archive import Archive
from storage.archive.commit import create
from tasks.faces.choice import EmbedderOption
from tasks.ingest.job import ingest_sources
from tasks.ingest.store import IngestCounts


@flow("ingest")
def ingest(
    sources: list[str | Path],
    archive: str | Path | None = None,
    column: list[str] | None = None,
    embedder: str | None = None,
    redetect: bool = False,
    dask: str | None = None,
    embedder_input: str | None = None,
) -> IngestCounts:
    """Add what is new or changed in these folders and manifests to the archive, a batch at a time."""
    store = create(Archive(archive))
    began = datetime.now(UTC)
    with job(store, "ingest"):
        option = EmbedderOption(embedder, embedder_input)
        counts = ingest_sources(store, sources, PrefectRunner(dask), column=column, embedder=option, redetect=redetect)
    report.report("ingest", report.the_wire(store, began), report.ingested(store, counts))
    return counts
