"""The papers' face descriptors: SIFT at nine facial points, and histograms of local binary patterns."""

from collections.abc import Callable

import cv2
import numpy as np

from tasks.faces import geometry

# Both use a face whose eyes are 43 px apart, as in LFW.
_POINTS = (geometry.DLIB_POINTS - (73, 72)) * 0.75

# Four eye corners, the nose's tip and wings and two mouth corners: one of the five points, and a shift.
_NINE_FROM = [0, 0, 1, 1, 2, 2, 2, 3, 4]
_NINE_SHIFT = np.array([(-10, 0), (10, 0), (-10, 0), (10, 0), (-10, 3), (0, 0), (10, 3), (0, 0), (0, 0)])
_SIFT_WIDTHS = (16, 32, 48)  # of the described patch, which OpenCV makes six times a keypoint's size


def sift(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """9 points x 3 scales x 128 = 3,456 values, square-rooted."""
    template = _POINTS + 64
    face = geometry.chip(grey, points, template, (128, 128))
    found = geometry.moved(points, geometry.similarity_transform(points, template))
    nine = (found[_NINE_FROM] + _NINE_SHIFT).clip(0, 127)
    keypoints = [cv2.KeyPoint(x, y, width / 6, 0) for width in _SIFT_WIDTHS for x, y in nine.tolist()]
    histograms = cv2.SIFT.create(sigma=1.0).compute(face, keypoints)[1]
    return np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1)).ravel()


def _uniform_bins() -> np.ndarray:
    """For each 8-bit pattern its bin: one each for the 58 with two transitions at most, one for the rest."""
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, np.cumsum(uniform) - 1, 58)


_BINS = _uniform_bins()
_RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
_WIDTH, _HEIGHT, _CELL, _RADIUS = 80, 150, 10, 2


def lbp(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """8 x 15 cells x 59 uniform patterns = 7,080 values, square-rooted."""
    r = _RADIUS
    size = (_WIDTH + 2 * r, _HEIGHT + 2 * r)
    face = geometry.chip(grey.astype(np.float32), points, _POINTS + np.array(size) * (0.5, 0.56), size)
    face = cv2.GaussianBlur(face, (0, 0), 0.8)
    centre = face[r:-r, r:-r]
    codes = np.zeros(centre.shape, int)
    for bit, (down, right) in enumerate(_RING):
        neighbour = face[r + r * down :, r + r * right :][:_HEIGHT, :_WIDTH]
        codes |= (neighbour >= centre) << bit
    rows, columns = np.indices(centre.shape) // _CELL
    cells = rows * (_WIDTH // _CELL) + columns
    counts = np.bincount((cells * 59 + _BINS[codes]).ravel(), minlength=(cells.max() + 1) * 59)
    return np.sqrt(counts / _CELL**2).astype(np.float32)


DESCRIPTORS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {"sift": sift, "lbp": lbp}
