"""Deep face features: dlib's ResNet, or a user's SFace or ArcFace-style ONNX model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from storage.errors import CutlineError
from tasks import models
from tasks.faces import geometry, resnet
from tasks.runtime import open_session


class Embedder:
    """Cuts aligned chips and turns them into vectors."""

    def __init__(self, model: bytes | str, template: np.ndarray, size: int) -> None:
        self._session = open_session(model)
        self._input = self._session.get_inputs()[0]
        self._template, self._size = template, size
        self._fixed_batch = isinstance(self._input.shape[0], int)
        self._batch = self._input.shape[0] if self._fixed_batch else 16

    def chip(self, rgb: np.ndarray, points: np.ndarray) -> np.ndarray:
        return geometry.chip(rgb, points, self._template, (self._size, self._size))

    def __call__(self, chips: Sequence[np.ndarray]) -> list[np.ndarray]:
        vectors: list[np.ndarray] = []
        for start in range(0, len(chips), self._batch):
            some = np.stack(chips[start : start + self._batch])
            count = len(some)
            if self._fixed_batch:
                some = np.resize(some, (self._batch, *some.shape[1:]))
            vectors.extend(self._embed(some.astype(np.float32))[:count])
        return vectors

    def _embed(self, chips: np.ndarray) -> np.ndarray:
        channels_first = self._input.shape[1] == 3
        blob = np.ascontiguousarray(chips.transpose(0, 3, 1, 2)) if channels_first else chips
        return self._session.run(None, {self._input.name: blob})[0].reshape(len(chips), -1)


class DlibResNet(Embedder):
    def __init__(self) -> None:
        # Converting takes under half a second, so there is no converted file to keep or to go stale.
        weights = models.dlib_model(models.RESNET).read_bytes()
        super().__init__(resnet.convert(weights), geometry.DLIB_POINTS, resnet.SIZE)


class OnnxEmbedder(Embedder):
    def __init__(self, path: Path) -> None:
        try:
            super().__init__(str(path), geometry.ARCFACE_POINTS, 112)
            first_operators = {node.op_type for node in onnx.load(path).graph.node[:3]}
            # SFace scales its own input; InsightFace's exports expect values from -1 to 1.
            self._scales_itself = "Sub" in first_operators and bool({"Mul", "Div"} & first_operators)
            self([np.zeros((112, 112, 3), np.uint8)])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CutlineError(
                f"{path} cannot be used as an embedder ({str(error).splitlines()[0]}). "
                "Give an ONNX model from 112 x 112 RGB faces to vectors."
            ) from None

    def _embed(self, chips: np.ndarray) -> np.ndarray:
        vectors = super()._embed(chips if self._scales_itself else chips / 127.5 - 1)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
