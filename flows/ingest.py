"""The ingest flow."""

from datetime import UTC, datetime
from pathlib import Path

from prefect import flow

from flows import report
from flows.batches import batch_size, in_batches
from storage import upkeep
from storage.archive import Archive
from storage.errors import CutlineError
from tasks.ingest.plan import Plan, plan
from tasks.ingest.store import Committer, Tally

# Models and image libraries take seconds to import, and a night with nothing new needs none of them.
# So they are imported where they are used.


@flow(name="ingest", persist_result=False)
def ingest(
    sources: list[str | Path],
    archive: str | Path | None = None,
    column: list[str] | None = None,
    embedder: str | None = None,
    redetect: bool = False,
    dask: str | None = None,
) -> Tally:
    """Add what is new or changed in these folders and manifests to the archive, a batch at a time."""
    store = Archive(archive)
    tally = ingest_sources(store, sources, column, embedder, redetect, dask)
    report.report("ingest", report.ingested(store, tally))
    return tally


def ingest_sources(
    archive: Archive,
    sources: list[str | Path],
    column: list[str] | None,
    embedder: str | None,
    redetect: bool,
    dask: str | None,
) -> Tally:
    paths = [Path(source).expanduser().resolve() for source in sources]
    with archive.job("ingest"), plan(archive, paths, _columns(column or [])) as todo:
        if redetect:
            _redetect(archive, embedder, dask)
        tally = Tally.of(todo)
        if todo.to_read or embedder:
            _read(archive, todo, tally, embedder, dask)
        upkeep.sweep(archive)
    if tally.refused == tally.seen > tally.withdrawn:
        raise CutlineError(f"Every file was refused, so nothing was ingested.\n{tally}")
    return tally


def _read(archive: Archive, todo: Plan, tally: Tally, embedder: str | None, dask: str | None) -> None:
    from tasks.faces import finder
    from tasks.ingest.read import Job, read_batch

    job = Job(str(archive.folder), finder.choose(archive, embedder, redetect=False), datetime.now(UTC))
    committer = Committer(archive, job, tally)
    batches = todo.batches(batch_size(todo.to_read))
    for batch in in_batches(read_batch, batches, job, label="Reading photos", total=todo.to_read, dask=dask):
        committer.add(batch)
    committer.finish()


def _redetect(archive: Archive, embedder: str | None, dask: str | None) -> None:
    from tasks.faces import finder
    from tasks.ingest.redetect import Redetection, redetect_batch

    redetection = Redetection(archive, finder.choose(archive, embedder, redetect=True))
    total, batches = redetection.pending()
    for batch in in_batches(
        redetect_batch, batches, redetection.models, label="Detecting again", total=total, dask=dask
    ):
        redetection.stage(batch)
    redetection.switch()


def _columns(settings: list[str]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    if not all(field and header for field, _, header in pairs):
        raise CutlineError("--column takes a field and a header, as in --column image=bild.")
    return {field.strip().lower(): header for field, _, header in pairs}
