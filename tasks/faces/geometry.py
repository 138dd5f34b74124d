"""Boxes, and the alignment of a face by its five points (eyes, nose tip, mouth corners)."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from storage.subjects.faces import Box

# Where the five points lie, on average, in the 150 px chip that dlib's ResNet was trained on.
DLIB_POINTS = np.array([(44.3, 44.3), (101.7, 45.4), (72.1, 75.2), (47.1, 100.7), (95.6, 101.7)])
# Their place in the 112 px chip of ArcFace and SFace.
ARCFACE_POINTS = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])
ALIGNMENTS = {"dlib": (DLIB_POINTS, 150), "arcface": (ARCFACE_POINTS, 112)}  # the reference points, and the chip's side
SAME_FACE_OVERLAP = 0.25


def similarity_transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The 2 x 3 rotation, scale and shift that takes `source` closest to `target`."""
    z, w = source @ (1, 1j), target @ (1, 1j)
    turn = np.vdot(z - z.mean(), w - w.mean()) / max(np.sum(np.abs(z - z.mean()) ** 2), 1e-9)
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def chip(image: np.ndarray, points: np.ndarray, template: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The face cut out, `size` wide and high, with its points as near as can be to `template`."""
    transform = similarity_transform(points, template)
    # Warping samples without averaging, so a large face is first cut out larger, then shrunk.
    factor = int(np.clip(1 / max(np.hypot(*transform[0, :2]), 1e-3), 1, 6))
    transform = transform * factor
    transform[:, 2] += (factor - 1) / 2
    large = cv2.warpAffine(image, transform, (size[0] * factor, size[1] * factor), borderMode=cv2.BORDER_REPLICATE)
    return large if factor == 1 else cv2.resize(large, size, interpolation=cv2.INTER_AREA)


def aligned(image: np.ndarray, points: np.ndarray, alignment: str) -> np.ndarray:
    """The face cut out as the models of that alignment expect it."""
    template, side = ALIGNMENTS[alignment]
    return chip(image, points, template, (side, side))


def sharpness(rgb: np.ndarray, box: np.ndarray) -> float:
    """Return the log of a face's fine detail over its coarse detail. It is low if the face is out of focus."""
    x, y, w, h = box.astype(int).tolist()
    x, y = min(x, rgb.shape[1] - 1), min(y, rgb.shape[0] - 1)
    grey = cv2.cvtColor(rgb[y : y + max(h, 1), x : x + max(w, 1)], cv2.COLOR_RGB2GRAY)
    # A small face is not enlarged, which would blur it.
    shrink = min(1, 64 / max(grey.shape))
    size = max(1, round(grey.shape[1] * shrink)), max(1, round(grey.shape[0] * shrink))
    face = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    soft, softer = (cv2.GaussianBlur(face, (0, 0), sigma) for sigma in (1, 3))
    return float(np.log((np.abs(face - soft).mean() + 0.1) / (np.abs(soft - softer).mean() + 1)))


def frontal_points(boxes: np.ndarray) -> np.ndarray:
    """(n, 5, 2) points of upright frontal faces that fill the (n, 4) boxes."""
    return boxes[:, None, :2] + DLIB_POINTS / 150 * boxes[:, None, 2:] + (0, 0.05) * boxes[:, None, 2:]


def boxes_of(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([(box.x, box.y, box.w, box.h) for box in boxes], float).reshape(-1, 4)


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of each box (x, y, w, h) of `a` with each of `b`."""
    a = a.reshape(-1, 1, 4)
    b = b.reshape(1, -1, 4)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / np.maximum(a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared, 1e-9)


def same_faces(a: np.ndarray, b: np.ndarray) -> dict[int, int]:
    """Match boxes of `a` with the boxes of `b` that show the same face, one to one."""
    overlap = overlaps(a, b)
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    return {int(i): int(j) for i, j in pairs if overlap[i, j] >= SAME_FACE_OVERLAP}


def unmatched(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The boxes of `a` whose face no box of `b` shows."""
    return np.delete(a, list(same_faces(a, b)), axis=0)
