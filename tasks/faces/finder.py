"""An archive's detector and embedder, and the faces that they find in a picture."""

import threading
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from storage import ids
from storage.disk.features import Models
from storage.errors import Refused
from storage.subjects.faces import DRAWN_SCORE, Face
from storage.subjects.people import Mention
from tasks import limits
from tasks.faces import embedders, geometry
from tasks.faces.detectors import DETECTORS, Detections
from tasks.sources.picture import Pixels


class Finder:
    """Detects faces and cuts them out.

    Each method returns faces with their chips, the aligned crops that the embedder takes.
    """

    def __init__(self, choice: Models) -> None:
        cv2.setNumThreads(1)  # batches already fill the cores
        self.choice = choice
        self.detector = DETECTORS[choice.detector]()
        self.embedder = embedders.load(choice)

    def find(self, pixels: Pixels, photo_id: str, mentions: Sequence[Mention]) -> list[tuple[Face, np.ndarray]]:
        """The detector searches harder if it finds fewer people than the mentions say are pictured."""
        pictured = sum(mention.pictured is None or mention.pictured >= 0.5 for mention in mentions)
        found = self.detector(pixels.rgb, pictured).scaled(1 / pixels.scale)
        if len(found) > limits.FACES:
            raise Refused(f"it has {len(found):,} faces, over the limit of {limits.FACES:,}: crop it")
        return self._faces(pixels, photo_id, found)

    def cut(self, pixels: Pixels, photo_id: str, boxes: np.ndarray) -> list[tuple[Face, np.ndarray]]:
        """Cut out faces at boxes that an editor or a file has given."""
        drawn = Detections(boxes, geometry.frontal_points(boxes), np.full(len(boxes), DRAWN_SCORE))
        return self._faces(pixels, photo_id, drawn)

    def chip_of(self, pixels: Pixels, face: Face) -> np.ndarray:
        return self.embedder.chip(pixels.rgb, np.reshape(face.points, (5, 2)) * pixels.scale)

    def _faces(self, pixels: Pixels, photo_id: str, found: Detections) -> list[tuple[Face, np.ndarray]]:
        size = np.round(np.array(pixels.rgb.shape[1::-1]) / pixels.scale)
        faces = {}
        for box, points, score in zip(found.boxes, found.points, found.scores, strict=True):
            (x, y), (right, bottom) = np.clip([box[:2], box[:2] + box[2:]], 0, size).round().astype(int).tolist()
            face_id = ids.face_id(photo_id, self.choice.detector, x, y, right, bottom)
            if right > x and bottom > y and face_id not in faces:
                w, h = right - x, bottom - y
                sharpness = geometry.sharpness(pixels.rgb, np.array([x, y, w, h]) * pixels.scale)
                face = Face(x, y, w, h, face_id, photo_id, points.ravel().tolist(), float(score), sharpness)
                faces[face_id] = face, self.chip_of(pixels, face)
        return list(faces.values())


_LOADING = threading.Lock()
_finders = cache(Finder)


def load(choice: Models) -> Finder:
    """Return this process's finder, which its threads share."""
    with _LOADING:
        return _finders(choice)
