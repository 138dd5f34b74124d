"""An archive's detector and embedder, and the faces that they find in a picture."""

import hashlib
import logging
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from storage.archive import Archive, Row
from storage.commit import sha256
from storage.errors import CutlineError, Refused
from tasks import limits, models
from tasks.faces import geometry
from tasks.faces.detectors import DETECTORS, Detections
from tasks.faces.embedders import DlibResNet, OnnxEmbedder
from tasks.sources.picture import Pixels

DLIB = "dlib"
log = logging.getLogger("cutline")


@dataclass(frozen=True)
class Choice:
    detector: str
    embedder: str  # "dlib", or the SHA-256 of an ONNX file
    embedder_file: str | None = None


def choose(archive: Archive, embedder: str | None, *, redetect: bool) -> Choice:
    """The models that the archive began with; for a new archive or a redetection, the best at hand."""
    kept = Choice(**stored) if (stored := archive.setting("models")) else None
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
        return Choice(kept.detector, *asked)
    try:
        models.yunet_model()
    except models.ModelUnavailable as error:
        if kept and kept.detector == "yunet":
            raise
        log.warning("Using the slower HOG detector, which misses turned faces. %s", error)
        return Choice("hog", *asked)
    return Choice("yunet", *asked)


class Finder:
    def __init__(self, choice: Choice) -> None:
        cv2.setNumThreads(1)  # batches already fill the cores
        self.choice = choice
        self.detector = DETECTORS[choice.detector]()
        self.embedder = DlibResNet() if choice.embedder == DLIB else OnnxEmbedder(_embedder_file(choice))

    def find(self, pixels: Pixels, photo_id: str, wanted: np.ndarray) -> tuple[list[Row], list[np.ndarray]]:
        """Rows of `faces`, and their chips. A box of `wanted`, (n, 4), becomes a face if none is found there."""
        found = self.detector(pixels.rgb).scaled(1 / pixels.scale)
        if len(found) > limits.FACES:
            raise Refused(f"it has {len(found):,} faces, over the limit of {limits.FACES:,}: crop it")
        missed = np.delete(wanted, list(geometry.same_faces(wanted, found.boxes)), axis=0)
        found += Detections(missed, geometry.frontal_points(missed), np.full(len(missed), 0.5))
        size = np.round(np.array(pixels.rgb.shape[1::-1]) / pixels.scale)
        faces, chips = {}, []
        for box, points, score in zip(found.boxes, found.points, found.scores, strict=True):
            (x, y), (right, bottom) = np.clip([box[:2], box[:2] + box[2:]], 0, size).round().astype(int).tolist()
            face_id = hashlib.sha256(
                f"{photo_id} {self.choice.detector} {x} {y} {right} {bottom}".encode()
            ).hexdigest()[:16]
            if right > x and bottom > y and face_id not in faces:
                where = {"x": x, "y": y, "w": right - x, "h": bottom - y, "points": points.ravel().tolist()}
                faces[face_id] = {"face_id": face_id, "photo_id": photo_id, "score": float(score), **where}
                chips.append(self.embedder.chip(pixels.rgb, points * pixels.scale))
        return list(faces.values()), chips


_LOADING = threading.Lock()
_finders = cache(Finder)


def load(choice: Choice) -> Finder:
    """One for each process, shared by its threads."""
    with _LOADING:
        return _finders(choice)


def _embedder_file(choice: Choice) -> Path:
    given = Path(choice.embedder_file or "")
    for path in (given, models.find_local(given.name)):
        if path and path.is_file() and sha256(path) == choice.embedder:
            return path
    raise models.ModelUnavailable(
        f"This archive's embedder, {given}, is missing or has changed. Put it back, or in CUTLINE_MODELS, "
        "or move to another with `cutline ingest --redetect --embedder FILE`."
    )
