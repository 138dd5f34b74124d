"""Deep face features: from SFace, from dlib's ResNet, or from a user's ONNX model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ImageOps
from sklearn.preprocessing import normalize

from storage.disk.catalogue import sha256
from storage.disk.features import FeatureSet, Models
from storage.errors import CutlineError
from tasks import models
from tasks.faces import geometry, onnx_files, resnet
from tasks.faces.drawings import drawn_face
from tasks.faces.feature_sets import DLIB, RANGES, SFACE
from tasks.runtime import open_session

USUAL_INPUTS = "rgb:0..255", "rgb:-1..1"  # SFace's and InsightFace's
# SFace separates drawn people by 0.43, and by 0.06 to 0.16 when its input is in the wrong range.
MIN_SEPARATION = 0.02


class Embedder:
    """Cuts aligned face crops, called chips, and turns them into vectors of unit length."""

    def __init__(self, network: bytes, features: FeatureSet) -> None:
        self.features = features
        self._session = open_session(network)
        self._input = self._session.get_inputs()[0]
        self._fixed_batch = isinstance(self._input.shape[0], int)
        self._batch = self._input.shape[0] if self._fixed_batch else 16

    def chip(self, rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
        return geometry.aligned(rgb, points, str(self.features.alignment))

    def __call__(self, chips: Sequence[np.ndarray]) -> list[np.ndarray]:
        vectors: list[np.ndarray] = []
        for start in range(0, len(chips), self._batch):
            some = np.stack(chips[start : start + self._batch])
            count = len(some)
            if self._fixed_batch:
                some = np.resize(some, (self._batch, *some.shape[1:]))
            output = self._session.run(None, {self._input.name: self._as_input(some)})[0]
            vectors.extend(output.reshape(len(some), -1)[:count])
        # Archives hold dlib's vectors without normalising them.
        return vectors if self.features.name == DLIB.name or not vectors else list(normalize(vectors).astype("f"))

    def _as_input(self, chips: np.ndarray) -> np.ndarray:
        channels, _, values = str(self.features.input).partition(":")
        low, high = RANGES[values]
        pixels = chips[..., ::-1] if channels == "bgr" else chips
        if self._input.shape[1] == 3:
            pixels = pixels.transpose(0, 3, 1, 2)
        return np.ascontiguousarray(low + pixels * ((high - low) / 255), np.float32)


def load(choice: Models) -> Embedder:
    if choice.embedder.name == DLIB.name:
        # Converting takes under half a second, so there is no converted file to keep or to go stale.
        return Embedder(resnet.convert(models.dlib_model(models.RESNET).read_bytes()), DLIB)
    if choice.embedder.name == SFACE.name:
        return Embedder(onnx_files.prepared(models.sface_model()), SFACE)
    return checked(_users_file(choice), choice.embedder.input)


def checked(path: Path, stated_input: str | None) -> Embedder:
    """Load a user's model, and check that it tells faces apart.

    If the user did not state its input format, use whichever of the usual formats separates faces best.
    """
    digest = sha256(path)
    channels = (stated_input or "rgb").partition(":")[0]
    drawn = [drawn_face(person, shot) for person in range(8) for shot in (1, 2)]
    chips = [np.array(ImageOps.pad(face, (112, 112), color=45).convert("RGB")) for face in drawn]
    separation = {}
    try:
        embedder = Embedder(onnx_files.prepared(path), FeatureSet(digest, sha256=digest, alignment="arcface"))
        for convention in (f"{channels}:{values}" for values in RANGES):
            embedder.features = replace(embedder.features, input=convention)
            vectors = np.array(embedder(chips))
            separation[convention] = _separation(vectors[::2], vectors[1::2])
    except Exception as error:  # the errors of ONNX and its runtime share no base class
        raise CutlineError(
            f"{path} cannot be used as an embedder ({str(error).splitlines()[0]}). "
            "Give an ONNX model from 112 x 112 faces to vectors."
        ) from None
    chosen = stated_input or max(USUAL_INPUTS, key=separation.__getitem__)
    best = max(separation.values())
    if best < MIN_SEPARATION:
        raise CutlineError(f"{path} gives nearly the same vector for different faces. Give a face recognition model.")
    if separation[chosen] < best / 2:
        raise CutlineError(
            f"{path} hardly tells different faces apart when its input is {chosen}. Check what it takes, "
            f"which is probably --embedder-input {max(separation, key=separation.__getitem__)}."
        )
    embedder.features = replace(embedder.features, input=chosen, length=vectors.shape[1])
    return embedder


def _separation(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean cosine within a person minus the mean cosine between people.

    Row n of each array is a picture of person n.
    """
    cosines, same = first @ second.T, np.eye(len(first), dtype=bool)
    return float(cosines[same].mean() - cosines[~same].mean())


def _users_file(choice: Models) -> Path:
    given = Path(choice.embedder_file or "")
    for path in (given, models.find_local(given.name)):
        if path and path.is_file() and sha256(path) == choice.embedder.sha256:
            return path
    raise models.ModelUnavailable(
        f"This archive's embedder, {given}, is missing or has changed. Put it back, or in CUTLINE_MODELS, "
        "or move to another with `cutline ingest --redetect --embedder FILE`."
    )
