"""Searching an archive's photos again, with another detector or embedder."""

import logging
from dataclasses import replace

import numpy as np

from storage.catalogue import Models
from storage.errors import CutlineError
from storage.photos import Batch
from storage.redetection import Searched
from tasks.faces import finder
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps, same_faces, unmatched
from tasks.sources import files
from tasks.sources.picture import stored_pixels


def check_files(paths: list[str], photos: int) -> None:
    missing = sum(not files.exists(path) for path in paths)
    if missing > photos / 2:
        raise CutlineError(
            f"The files of {missing:,} photos are missing, so they cannot be searched again. Mount their share."
        )
    if missing:
        logging.getLogger("cutline").warning(
            "%d photos have no file. They keep their faces, whose features return with the file.", missing
        )


def redetect_batch(photos: list[Searched], models: Models) -> Batch:
    """A face keeps its id by overlap. One that an editor or its file has named stays, found again or not."""
    batch, searcher = Batch(pictures=[photo.picture for photo in photos]), finder.load(models)
    for photo in photos:
        pixels = stored_pixels(photo.path, photo.picture.photo_id)
        if pixels is None:
            batch.faces += photo.faces
            continue
        decided = boxes_of(photo.decided)
        wanted = np.vstack([decided, unmatched(boxes_of(photo.regions), decided)])
        found = searcher.find(pixels, photo.picture.photo_id, wanted)
        boxes = boxes_of([face for face, _ in found])
        former = same_faces(boxes, boxes_of(photo.faces))
        erased = overlaps(boxes, boxes_of(photo.erased)).max(1, initial=0) >= SAME_FACE_OVERLAP
        chips = {}
        for n, (face, chip) in enumerate(found):
            if not erased[n]:
                batch.faces.append(replace(face, face_id=photo.faces[former[n]].face_id) if n in former else face)
                chips[batch.faces[-1].face_id] = chip
        batch.deep |= zip(chips, searcher.embedder(list(chips.values())), strict=True)
    return batch
