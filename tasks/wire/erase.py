"""The parts of erasure that need geometry: blanking faces in sketches, and finding them in the other copies of a
picture.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from storage.archive import Archive
from storage.subjects import erasure, faces, frames
from storage.subjects.erasure import ErasedFace, Erasure
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps
from tasks.wire.sketch import without_boxes


def carry_out(archive: Archive, planned: Erasure) -> None:
    erasure.carry_out(archive, planned, _blanked)


def erase_copies(archive: Archive) -> None:
    """Erase the faces that are in the same place as an erased face, in another copy of the same picture."""
    gone = erasure.erased_faces(archive)
    copies = {copy.photo_id: copy for copy in frames.copies(archive, {face.photo_id for face in gone})}
    places = defaultdict(list)
    for face in gone:
        if copy := copies.get(face.photo_id):
            places[copy.frame_id].append(copy.moved(boxes_of([face])))
    found = []
    for there in faces.in_photos(archive, copies) if copies else ():
        copy = copies[there.photo_id]
        if overlaps(copy.moved(boxes_of([there])), np.array(places[copy.frame_id])).max() >= 2 * SAME_FACE_OVERLAP:
            found.append(ErasedFace(there.x, there.y, there.w, there.h, there.photo_id, there.face_id))
    if found:
        erasure.forget_faces(archive, found, _blanked)


def _blanked(sketch: frames.SketchWithFaces, erased: Sequence[ErasedFace]) -> bytes:
    return without_boxes(
        sketch.edges, sketch.width, boxes_of([face for face in erased if face.photo_id == sketch.photo_id])
    )
