"""The papers' face descriptors: SIFT at nine facial points, and histograms of local binary patterns.

Each is averaged over the face and its mirror image, which takes out much of a turn of the head.
"""

from collections.abc import Callable

import cv2
import numpy as np

from tasks.faces import geometry

# A symmetrical face whose eyes are 46 px apart, as in LFW, about the origin.
_POINTS = np.array([(-23, -21.5), (23, -21.5), (0, 2.5), (-19.5, 23.5), (19.5, 23.5)])

# The nine points are four eye corners, the nose's tip and wings, and two mouth corners. Each is one of the five
# detected points plus a shift.
_NINE_FROM = [0, 0, 1, 1, 2, 2, 2, 3, 4]
_NINE_SHIFT = np.array([(-10, 0), (10, 0), (-10, 0), (10, 0), (-10, 3), (0, 0), (10, 3), (0, 0), (0, 0)])
_SIFT_WIDTHS = (40, 64, 96)  # of the described patch, which OpenCV makes six times a keypoint's size


def sift(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """9 points x 3 scales x 128 = 3,456 values, square-rooted."""
    nine = _POINTS[_NINE_FROM] + _NINE_SHIFT + 80
    keypoints = [cv2.KeyPoint(x, y, width / 6, 0) for width in _SIFT_WIDTHS for x, y in nine.tolist()]

    def describe(face: np.ndarray) -> np.ndarray:
        histograms = cv2.SIFT.create(sigma=1.0).compute(face, keypoints)[1]
        return np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))

    return _mirrored(describe, geometry.chip(grey, points, _POINTS + 80, (161, 161)))


def _uniform_bins() -> np.ndarray:
    """Return the bin of each 8-bit pattern.

    The 58 patterns with at most two transitions have a bin each, and the rest share one.
    """
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.eye(59, dtype=np.float32)[np.where(uniform, np.cumsum(uniform) - 1, 58)]


def _cell_weights(side: int) -> np.ndarray:
    """Return (cells, pixels) weights.

    The cells are 10 px wide with soft edges, so that a small shift changes little.
    """
    weights = np.exp(-(((np.arange(side) - np.arange(4.5, side, 10)[:, None]) / 5) ** 2) / 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
_WIDTH, _HEIGHT, _RADIUS = 80, 150, 2
_BINS = _uniform_bins()
_ACROSS = _cell_weights(_WIDTH)
_DOWN = _cell_weights(_HEIGHT)


def lbp(grey: np.ndarray, points: np.ndarray) -> np.ndarray:
    """8 x 15 cells x 59 uniform patterns = 7,080 values, square-rooted."""
    r = _RADIUS
    size = (_WIDTH + 2 * r, _HEIGHT + 2 * r)

    def describe(face: np.ndarray) -> np.ndarray:
        codes = np.zeros((_HEIGHT, _WIDTH), int)
        for bit, (down, right) in enumerate(_RING):
            codes |= (face[r + r * down :, r + r * right :][:_HEIGHT, :_WIDTH] >= face[r:-r, r:-r]) << bit
        return np.sqrt(_ACROSS @ np.tensordot(_DOWN, _BINS[codes], 1))

    face = geometry.chip(grey, points, _POINTS + np.array([(size[0] - 1) / 2, 85]), size)
    return _mirrored(describe, cv2.GaussianBlur(face.astype(np.float32), (0, 0), 0.8))


def _mirrored(describe: Callable[[np.ndarray], np.ndarray], face: np.ndarray) -> np.ndarray:
    return (describe(face) + describe(cv2.flip(face, 1))).ravel() / 2
