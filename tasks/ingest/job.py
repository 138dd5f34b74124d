"""An ingest, step by step.

Models and image libraries take seconds to import, and a night with nothing new needs none of them.
So they are imported where they are used.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from storage import faces, frames, photos, upkeep
from storage.archive import Archive, Batches
from storage.arrivals import Plan
from storage.commit import create
from storage.errors import CutlineError
from tasks.captions import edition
from tasks.captions.mentions import Briefing, with_date
from tasks.captions.reread import outdated, reread_batch
from tasks.faces import choice
from tasks.faces.choice import EmbedderOption
from tasks.ingest.plan import plan
from tasks.ingest.store import Committer, Tally
from tasks.runner import Runner
from tasks.sources import files
from tasks.wire.follow import erase_from_copies, follow_wire

BATCH = 32  # photos: a few seconds' work, which is the most that a kill loses
UPGRADE_STEP = 50_000  # photos that one ingest moves to better models: about an hour's work on two cores


def ingest_sources(
    archive: Archive,
    sources: Sequence[str | Path],
    runner: Runner,
    *,
    column: Sequence[str] | None = None,
    embedder: EmbedderOption = EmbedderOption(),
    redetect: bool = False,
) -> Tally:
    paths, began = list(map(files.resolved, sources)), datetime.now(UTC)
    with create(archive).job("ingest"), plan(archive, paths, _columns(column or [])) as todo:
        if redetect:
            from tasks.ingest.redetect import move_at_once

            move_at_once(archive, choice.best(archive.settings().models, embedder), runner)
        had_models = archive.settings().models is not None
        _reread(archive, began, runner)
        _read_missing_dates(archive)
        tally = Tally.of(todo)
        if todo.to_read or embedder.name:
            _read(archive, todo, tally, began, embedder, runner)
        follow(archive, began, runner)
        if had_models and not redetect:
            _upgrade_models(archive, began, runner, most=UPGRADE_STEP + tally.added)
        upkeep.sweep(archive)
    if tally.refused == tally.seen > tally.withdrawn:
        raise CutlineError(f"Every file was refused, so nothing was ingested.\n{tally}")
    return tally


def follow(archive: Archive, began: datetime, runner: Runner) -> None:
    """What the new files mean for the rest. It picks up where a killed job left off."""
    follow_wire(archive, began, runner)
    if frames.any_new(archive) or frames.untwinned(archive):
        from tasks.wire.frames import find_frames

        find_frames(archive, runner)
    erase_from_copies(archive)


def _reread(archive: Archive, began: datetime, runner: Runner) -> None:
    """Before any new file, which may be an old one moved: its new reading could not be matched with the old."""
    if not photos.readers(archive) - {edition.learned()}:
        return
    briefing = Briefing.of(archive, began)
    if (due := outdated(archive, briefing.reader.id)).total:
        for batch in runner.in_batches(reread_batch, due, briefing, label="Reading captions again"):
            photos.add(archive, batch)


def _read_missing_dates(archive: Archive) -> None:
    for deliveries in photos.undated(archive, 4096).each:
        photos.add(archive, photos.Batch(deliveries=[with_date(delivery) for delivery in deliveries]))


def _read(
    archive: Archive, todo: Plan, tally: Tally, began: datetime, embedder: EmbedderOption, runner: Runner
) -> None:
    from tasks.ingest.known import Known, StoredPhoto
    from tasks.ingest.read import PutOff, ToRead, read_batch
    from tasks.workers import scratch_keeper

    def with_stored_photos(some: list[PutOff]) -> list[ToRead]:
        stored = StoredPhoto.of(archive, set().union(*(photo_ids for _, photo_ids in some)))
        return [ToRead(arrival, {id_: stored[id_] for id_ in photo_ids}) for arrival, photo_ids in some]

    models = choice.for_new_photos(archive.settings().models, embedder)
    if archive.settings().models not in (None, models):
        faces.record_models(archive, models)
    committer = Committer(archive, models, began, tally)
    size = max(2, min(BATCH, todo.to_read // 8))  # small enough that a short job still fills the cores
    batches = Batches(todo.to_read, (list(map(ToRead, some)) for some in todo.arrivals(size).each))
    with scratch_keeper(archive) as keep:
        known = Known.of(archive, models, began, keep)
        while batches.total:
            put_off = []
            for batch, later in runner.in_batches(read_batch, batches, known, label="Reading photos"):
                committer.add(batch)
                put_off += later
            batches = Batches(len(put_off), map(with_stored_photos, Batches.of(put_off, size).each))
    committer.finish()


def _upgrade_models(archive: Archive, began: datetime, runner: Runner, most: int) -> None:
    """Take the next step towards better default models, if some can be had. It comes last, so that no kill waits."""
    current = archive.settings().models
    better = choice.best(current, EmbedderOption())
    if current and not choice.are_alike(current, better):
        from tasks.ingest.redetect import move

        move(archive, better, runner, most)
        follow(archive, began, runner)


def _columns(settings: Sequence[str]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    if not all(field and header for field, _, header in pairs):
        raise CutlineError("--column takes a field and a header, as in --column image=bild.")
    return {field.strip().lower(): header for field, _, header in pairs}
