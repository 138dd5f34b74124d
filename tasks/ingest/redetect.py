"""Searching an archive's photos again, with another detector or embedder."""

import logging
from dataclasses import replace

from storage.archive import Archive
from storage.disk.features import Models
from storage.errors import CutlineError, Refused
from storage.jobs.redetection import Redetection, Searched
from storage.subjects.faces import Face
from storage.subjects.photo_batches import Batch
from tasks.faces import finder
from tasks.faces.feature_sets import DESCRIPTORS
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps, same_faces
from tasks.runner import Runner
from tasks.sources import files
from tasks.sources.picture import Pixels, stored_pixels

log = logging.getLogger("cutline")


def move_at_once(archive: Archive, models: Models, runner: Runner) -> None:
    """Move the whole archive to the new models, as --redetect asks."""
    paths = Redetection(archive, models).pending_paths()
    missing = sum(not files.exists(path) for path in paths)
    if missing > archive.catalogue().rows("pictures") / 2:
        raise CutlineError(
            f"The files of {missing:,} photos are missing, so they cannot be searched again. Mount their share."
        )
    if missing:
        log.warning("%d photos have no file. They keep their faces and names.", missing)
    move(archive, models, runner, limit=None)


def move(archive: Archive, models: Models, runner: Runner, limit: int | None) -> None:
    """Search up to `limit` photos again, and switch the archive to the new models if those were the last."""
    redetection = Redetection(archive, models)
    for batch in runner.in_batches(redetect_batch, redetection.pending(limit), models, label="Detecting again"):
        redetection.stage(batch)
    target = f"the detector {models.detector} and the embedder {models.embedder_file or models.embedder.name}"
    if left := redetection.pending_count():
        log.warning("The archive is moving to %s. The next ingest goes on with the %d photos left.", target, left)
    else:
        redetection.switch(DESCRIPTORS)
        log.warning("The archive has moved to %s.", target)


def redetect_batch(photos: list[Searched], models: Models) -> Batch:
    batch = Batch(pictures=[photo.picture for photo in photos])
    searcher = finder.load(models)
    for photo in photos:
        pixels = stored_pixels(photo.path, photo.picture.photo_id)
        faces = _found_again(photo, pixels, searcher) if pixels else photo.faces
        batch.faces += faces
        if pixels:
            vectors = searcher.embedder([searcher.chip_of(pixels, face) for face in faces])
            batch.deep |= zip((face.face_id for face in faces), vectors, strict=True)
    return batch


def _found_again(photo: Searched, pixels: Pixels, searcher: finder.Finder) -> list[Face]:
    """Search one photo again.

    A face that is found again keeps its id, and one that is not found again is kept as it is.
    """
    try:
        found = [face for face, _ in searcher.find(pixels, photo.picture.photo_id, photo.mentions)]
    except Refused:  # the new detector finds more faces than the limit allows
        return photo.faces
    boxes = boxes_of(found)
    faces = {face.face_id: face for face in photo.faces}
    former = same_faces(boxes, boxes_of(photo.faces))
    erased = overlaps(boxes, boxes_of(photo.erased)).max(1, initial=0) >= SAME_FACE_OVERLAP
    for n, face in enumerate(found):
        face_id = photo.faces[former[n]].face_id if n in former else face.face_id
        if not erased[n]:
            faces[face_id] = replace(face, face_id=face_id)
    return list(faces.values())
