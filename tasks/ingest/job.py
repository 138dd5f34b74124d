"""An ingest, step by step.

Models and image libraries take seconds to import, and a night with nothing new needs none of them.
So they are imported where they are used.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from storage.archive import Archive, Batches, maintenance
from storage.archive.commit import create
from storage.errors import CutlineError
from storage.jobs.ingest_plan import Plan
from storage.subjects import faces, frames, photo_batches, photos
from tasks.captions import reader_version
from tasks.captions.mentions import ReaderContext, with_date
from tasks.captions.reread import outdated, reread_batch
from tasks.faces import choice
from tasks.faces.choice import EmbedderOption
from tasks.ingest.plan import plan
from tasks.ingest.store import Committer, IngestCounts
from tasks.runner import Runner
from tasks.sources import files
from tasks.wire.update import erase_from_copies, update_items

BATCH = 32  # photos. That is a few seconds' work, which is the most that an interrupted job loses
UPGRADE_STEP = 50_000  # photos that one ingest moves to better models: about an hour's work on two cores


def ingest_sources(
    archive: Archive,
    sources: Sequence[str | Path],
    runner: Runner,
    *,
    column: Sequence[str] | None = None,
    embedder: EmbedderOption = EmbedderOption(),
    redetect: bool = False,
) -> IngestCounts:
    paths = list(map(files.resolved, sources))
    began = datetime.now(UTC)
    with create(archive).job("ingest"), plan(archive, paths, _columns(column or [])) as todo:
        if redetect:
            from tasks.ingest.redetect import move_at_once

            move_at_once(archive, choice.best(archive.settings().models, embedder), runner)
        had_models = archive.settings().models is not None
        _reread(archive, began, runner)
        _read_missing_dates(archive)
        counts = IngestCounts.of(todo)
        if todo.to_read or embedder.name:
            _read(archive, todo, counts, began, embedder, runner)
        apply_consequences(archive, began, runner)
        if had_models and not redetect:
            _upgrade_models(archive, began, runner, limit=UPGRADE_STEP + counts.added)
        maintenance.delete_unused_files(archive)
    if counts.refused == counts.seen > counts.withdrawn:
        raise CutlineError(f"Every file was refused, so nothing was ingested.\n{counts}")
    return counts


def apply_consequences(archive: Archive, began: datetime, runner: Runner) -> None:
    """Apply each agency item's latest metadata, and group the copies of one picture.

    This also finishes an interrupted job's work.
    """
    update_items(archive, began, runner)
    if frames.any_new(archive) or frames.untwinned(archive):
        from tasks.wire.frames import find_frames

        find_frames(archive, runner)
    erase_from_copies(archive)


def _reread(archive: Archive, began: datetime, runner: Runner) -> None:
    """Read the stored captions again, before any new file.

    A new file may be an old one that has moved, and its new mentions could not be matched with the old ones.
    """
    if not photos.readers(archive) - {reader_version.installed()}:
        return
    reader_context = ReaderContext.of(archive, began)
    if (to_read := outdated(archive, reader_context.reader.id)).total:
        for batch in runner.in_batches(reread_batch, to_read, reader_context, label="Reading captions again"):
            photo_batches.add(archive, batch)


def _read_missing_dates(archive: Archive) -> None:
    for deliveries in photos.undated(archive, 4096).each:
        photo_batches.add(archive, photo_batches.Batch(deliveries=[with_date(delivery) for delivery in deliveries]))


def _read(
    archive: Archive, todo: Plan, counts: IngestCounts, began: datetime, embedder: EmbedderOption, runner: Runner
) -> None:
    from tasks.ingest.context import IngestContext, StoredPhoto
    from tasks.ingest.read import Deferred, ReadRequest, read_batch
    from tasks.workers import scratch_store

    def with_stored_photos(some: list[Deferred]) -> list[ReadRequest]:
        stored = StoredPhoto.of(archive, set().union(*(photo_ids for _, photo_ids in some)))
        return [ReadRequest(arrival, {id_: stored[id_] for id_ in photo_ids}) for arrival, photo_ids in some]

    models = choice.for_new_photos(archive.settings().models, embedder)
    if archive.settings().models not in (None, models):
        faces.record_models(archive, models)
    committer = Committer(archive, models, began, counts)
    size = max(2, min(BATCH, todo.to_read // 8))  # small enough that a short job still fills the cores
    batches = Batches(todo.to_read, (list(map(ReadRequest, some)) for some in todo.arrivals(size).each))
    with scratch_store(archive) as keep:
        context = IngestContext.of(archive, models, began, keep)
        while batches.total:
            deferred = []
            for batch, later in runner.in_batches(read_batch, batches, context, label="Reading photos"):
                committer.add(batch)
                deferred += later
            batches = Batches(len(deferred), map(with_stored_photos, Batches.of(deferred, size).each))
    committer.finish()


def _upgrade_models(archive: Archive, began: datetime, runner: Runner, limit: int) -> None:
    """Move some more photos to better default models, if those are available.

    This comes last, so that it delays no kill.
    """
    current = archive.settings().models
    better = choice.best(current, EmbedderOption())
    if current and not choice.are_alike(current, better):
        from tasks.ingest.redetect import move

        move(archive, better, runner, limit)
        apply_consequences(archive, began, runner)


def _columns(settings: Sequence[str]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    if not all(field and header for field, _, header in pairs):
        raise CutlineError("--column takes a field and a header, as in --column image=bild.")
    return {field.strip().lower(): header for field, _, header in pairs}
