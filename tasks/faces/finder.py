"""An archive's detector and embedder, and the faces that they find in a picture."""

import importlib.util
import logging
import threading
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from storage import ids
from storage.archive import Archive
from storage.catalogue import Models, sha256
from storage.errors import CutlineError, Refused
from storage.faces import Face
from tasks import limits, models
from tasks.faces import geometry
from tasks.faces.detectors import DETECTORS, Detections
from tasks.faces.embedders import DlibResNet, OnnxEmbedder
from tasks.sources.picture import Pixels

DLIB = "dlib"
DRAWN_SCORE = 0.5  # of a face that no detector found: below any that one gives
log = logging.getLogger("cutline")


def choose(archive: Archive, embedder: str | None, *, redetect: bool) -> Models:
    """The models that the archive began with; for a new archive or a redetection, the best at hand."""
    kept = archive.settings().models
    if embedder in (None, DLIB):
        asked = (kept.embedder, kept.embedder_file) if kept and not embedder else (DLIB, None)
    elif (file := Path(str(embedder)).resolve()).is_file():
        asked = sha256(file), str(file)
    else:
        raise CutlineError(f"The embedder {file} does not exist. Give an ONNX file, or `{DLIB}`.")
    if kept and not redetect:
        if asked[0] != kept.embedder:
            raise CutlineError(
                f"This archive's faces were embedded by {kept.embedder_file or DLIB}, and features of two "
                "embedders cannot be compared. Add --redetect to move the whole archive to the new one."
            )
        return Models(kept.detector, *asked)
    try:
        models.yunet_model()
    except models.ModelUnavailable as error:
        if kept and kept.detector == "yunet":
            raise
        if not importlib.util.find_spec("dlib"):
            raise models.ModelUnavailable(f"{error} Or install cutline[hog], for a weaker detector.") from None
        log.warning("Using the slower HOG detector, which misses turned faces. %s", error)
        return Models("hog", *asked)
    return Models("yunet", *asked)


class Finder:
    def __init__(self, choice: Models) -> None:
        cv2.setNumThreads(1)  # batches already fill the cores
        self.choice = choice
        self.detector = DETECTORS[choice.detector]()
        self.embedder = DlibResNet() if choice.embedder == DLIB else OnnxEmbedder(_embedder_file(choice))

    def find(self, pixels: Pixels, photo_id: str, wanted: np.ndarray) -> list[tuple[Face, np.ndarray]]:
        """Faces, with their chips. A box of `wanted`, (n, 4), becomes a face if none is found there."""
        found = self.detector(pixels.rgb).scaled(1 / pixels.scale)
        if len(found) > limits.FACES:
            raise Refused(f"it has {len(found):,} faces, over the limit of {limits.FACES:,}: crop it")
        return self._faces(pixels, photo_id, found) + self.cut(
            pixels, photo_id, geometry.unmatched(wanted, found.boxes)
        )

    def cut(self, pixels: Pixels, photo_id: str, boxes: np.ndarray) -> list[tuple[Face, np.ndarray]]:
        """Faces where someone says that they are."""
        drawn = Detections(boxes, geometry.frontal_points(boxes), np.full(len(boxes), DRAWN_SCORE))
        return self._faces(pixels, photo_id, drawn)

    def _faces(self, pixels: Pixels, photo_id: str, found: Detections) -> list[tuple[Face, np.ndarray]]:
        size = np.round(np.array(pixels.rgb.shape[1::-1]) / pixels.scale)
        faces = {}
        for box, points, score in zip(found.boxes, found.points, found.scores, strict=True):
            (x, y), (right, bottom) = np.clip([box[:2], box[:2] + box[2:]], 0, size).round().astype(int).tolist()
            face_id = ids.face_id(photo_id, self.choice.detector, x, y, right, bottom)
            if right > x and bottom > y and face_id not in faces:
                face = Face(x, y, right - x, bottom - y, face_id, photo_id, points.ravel().tolist(), float(score))
                faces[face_id] = face, self.embedder.chip(pixels.rgb, points * pixels.scale)
        return list(faces.values())


_LOADING = threading.Lock()
_finders = cache(Finder)


def load(choice: Models) -> Finder:
    """One for each process, shared by its threads."""
    with _LOADING:
        return _finders(choice)


def embed(rgb: np.ndarray, faces: np.ndarray, choice: Models) -> list[np.ndarray]:
    """The deep features of faces with these (n, 5, 2) points."""
    embedder = load(choice).embedder
    return embedder([embedder.chip(rgb, points) for points in faces])


def _embedder_file(choice: Models) -> Path:
    given = Path(choice.embedder_file or "")
    for path in (given, models.find_local(given.name)):
        if path and path.is_file() and sha256(path) == choice.embedder:
            return path
    raise models.ModelUnavailable(
        f"This archive's embedder, {given}, is missing or has changed. Put it back, or in CUTLINE_MODELS, "
        "or move to another with `cutline ingest --redetect --embedder FILE`."
    )
