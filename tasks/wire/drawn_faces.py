"""Copying a face that an editor drew to the other copies of its photo, so that they get its name too."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from storage import ids
from storage.archive import Archive
from storage.disk.features import DEEP
from storage.subjects import faces, frames, photos
from storage.subjects.faces import Face
from storage.subjects.frames import Twin
from tasks.faces.geometry import boxes_of, same_faces


def in_other_copies(archive: Archive, drawn: Face, ignoring: str | None = None) -> tuple[list[Face], list[Twin]]:
    """Return a new face for each copy that shows that part of the picture and has no face there, and the twin rows that
    join them all.
    """
    copies = {copy.photo_id: copy for copy in frames.copies(archive, [drawn.photo_id])}
    if not copies:
        return [], []
    twin_of, new = frames.twin_ids(archive, copies), []
    left_out = {face_id for face_id, twin_id in twin_of.items() if twin_id == twin_of.get(ignoring or "")}
    present = [face for face in faces.shown_in(archive, copies) if face.face_id not in left_out]
    twin_id = twin_of.get(drawn.face_id, drawn.face_id)
    for photo in photos.by_ids(archive, list(copies.keys() - {drawn.photo_id})):
        placement = copies[drawn.photo_id].then(copies[photo.photo_id].reversed())
        x, y, w, h = placement.moved(boxes_of([drawn]))[0].round().astype(int).tolist()
        points = (np.reshape(drawn.points, (5, 2)) * placement.scale + (placement.x, placement.y)).ravel().tolist()
        face_id = ids.face_id(photo.photo_id, "drawn", x, y, x + w, y + h)
        face = replace(drawn, x=x, y=y, w=w, h=h, face_id=face_id, photo_id=photo.photo_id, points=points)
        there = [other for other in present if other.photo_id == photo.photo_id]
        if found := same_faces(boxes_of([face]), boxes_of(there)):
            twin_id = twin_of.get(there[found[0]].face_id, twin_id)
        elif min(x, y) >= 0 and x + w <= photo.width and y + h <= photo.height:
            new.append(face)
    return new, [Twin(face.face_id, face.photo_id, twin_id) for face in [drawn, *new] if face.face_id not in twin_of]


def spread_to_new_copies(archive: Archive, photo_ids: Collection[str]) -> None:
    """Copy the drawn faces within the frames of these photos, which have just gained a copy.

    The caller then recomputes their twins.
    """
    for face in faces.drawn_in(archive, [copy.photo_id for copy in frames.copies(archive, photo_ids)]):
        vectors, has_features = faces.vectors(archive, DEEP, [face.face_id])
        with archive.commit_lock():
            if has_features[0] and (counterparts := in_other_copies(archive, face)[0]):
                faces.add_drawn(archive, counterparts, vectors[0], [])
