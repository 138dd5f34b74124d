"""A face that the detector missed, and an editor drew."""

import numpy as np

from storage import faces, photos
from storage.archive import Archive
from storage.errors import CutlineError
from storage.faces import Box, Face
from storage.photos import Batch, Photo
from tasks.desk.pixels import pixels_of
from tasks.faces import choice, finder
from tasks.faces.geometry import boxes_of, unmatched

SMALLEST = 8  # pixels


def draw_face(archive: Archive, photo: Photo, box: Box) -> Face:
    inside = min(box.x, box.y) >= 0 and box.x + box.w <= photo.width and box.y + box.h <= photo.height
    if not inside or min(box.w, box.h) < SMALLEST:
        raise CutlineError(f"Draw the face within the photo, and at least {SMALLEST} pixels wide and high.")
    with archive.job("draw"):
        taken = [*faces.in_photos(archive, [photo.photo_id]), *faces.erased_from(archive, [photo.photo_id])]
        if not len(unmatched(boxes_of([box]), boxes_of(taken))):
            raise CutlineError("There is a face there already, or one was erased there.")
        if not (pixels := pixels_of(archive, photo)):
            raise CutlineError("The photo's file is missing, so no face can be cut from it. Have it delivered again.")
        searcher = finder.load(choice.for_new_photos(archive.settings().models, choice.EmbedderOption()))
        [(face, chip)] = searcher.cut(pixels, photo.photo_id, np.array(boxes_of([box]), float))
        photos.add(archive, Batch(faces=[face], deep={face.face_id: searcher.embedder([chip])[0]}))
    return face
