"""Storing a face that the detector missed and an editor drew. This works while a job is running."""

import numpy as np

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import faces
from storage.subjects.faces import Box, Face
from storage.subjects.photos import Photo
from tasks.desk.pixels import pixels_of
from tasks.faces import choice, finder
from tasks.faces.geometry import boxes_of, unmatched
from tasks.wire.drawn_faces import in_other_copies

SMALLEST = 8  # pixels


def draw_face(archive: Archive, photo: Photo, box: Box, instead_of: str | None = None) -> list[Face]:
    """Store the face, and return it with the matching faces in the photo's copies. The caller holds the commit lock."""
    inside = min(box.x, box.y) >= 0 and box.x + box.w <= photo.width and box.y + box.h <= photo.height
    if not inside or min(box.w, box.h) < SMALLEST:
        raise CutlineError(f"Draw the face within the photo, and at least {SMALLEST} pixels wide and high.")
    others = [face for face in faces.shown_in(archive, [photo.photo_id]) if face.face_id != instead_of]
    if not len(unmatched(boxes_of([box]), boxes_of([*others, *faces.erased_from(archive, [photo.photo_id])]))):
        raise CutlineError("There is a face there already, or one was erased there.")
    if not (pixels := pixels_of(archive, photo)):
        raise CutlineError("The photo's file is missing, so no face can be cut from it. Have it delivered again.")
    searcher = finder.load(choice.for_new_photos(archive.settings().models, choice.EmbedderOption()))
    [(face, chip)] = searcher.cut(pixels, photo.photo_id, np.array(boxes_of([box]), float))
    if face.face_id == instead_of:
        raise CutlineError("The box is where it was. Drag over its new place.")
    counterparts, twins = in_other_copies(archive, face, ignoring=instead_of)
    faces.add_drawn(archive, [face, *counterparts], searcher.embedder([chip])[0], twins)
    return [face, *counterparts]
