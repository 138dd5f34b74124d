"""What a user would write instead: the face_recognition recipe, called through dlib, in one process for each core."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import dlib
import numpy as np
from joblib import cpu_count
from PIL import Image

from tasks import models


@cache
def _models() -> tuple[Any, Any, Any]:
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(models.dlib_model(models.FIVE_POINTS))),
        dlib.face_recognition_model_v1(str(models.dlib_model(models.RESNET))),
    )


def _encodings(path: Path) -> list[np.ndarray]:
    detect, predict, resnet = _models()
    rgb = np.array(Image.open(path).convert("RGB"))
    return [np.array(resnet.compute_face_descriptor(rgb, predict(rgb, box), 1)) for box in detect(rgb, 1)]


def count_faces(paths: list[Path]) -> int:
    with ProcessPoolExecutor(cpu_count()) as pool:
        return sum(map(len, pool.map(_encodings, paths)))
