"""The fifteen whole-picture descriptors of TagProp.

Gist; colour histograms in RGB, Lab and HSV; and bags of SIFT and hue words, on a dense grid and at
Harris points. Histograms and bags are taken over the whole picture and over three horizontal bands.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from sklearn.cluster import MiniBatchKMeans

SIDE = 256
WORDS = {"sift": 500, "hue": 100}
_COLOURS = {"rgb": None, "lab": cv2.COLOR_RGB2Lab, "hsv": cv2.COLOR_RGB2HSV_FULL}
# Bins for each channel: in the whole picture, and in each band.
_COLOUR_BINS = {"rgb": (10, 7), "lab": (16, 10), "hsv": (10, 7)}
_HUE_BINS = 36

Vocabulary = dict[str, np.ndarray]  # for "sift" and "hue", the (words, values) centres
Patches = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # (grid, kind) -> (bands, vectors)


def describe(rgb: np.ndarray, vocabulary: Vocabulary) -> list[np.ndarray]:
    """Return fifteen vectors of unit length.

    Histograms are square-rooted, so that distances are Hellinger distances.
    """
    rgb = _standard_size(rgb)
    band = np.repeat(np.arange(len(rgb)) * 3 // len(rgb), rgb.shape[1])
    histograms = []
    for space, conversion in _COLOURS.items():
        pixels = (rgb if conversion is None else cv2.cvtColor(rgb, conversion)).reshape(-1, 3).astype(int)
        for bins, offset, parts in zip(_COLOUR_BINS[space], (0 * band, band), (1, 3), strict=True):
            cells = (pixels * bins >> 8) @ (bins * bins, bins, 1)
            histograms.append(np.bincount(cells + offset * bins**3, minlength=parts * bins**3))
    for (_, kind), (bands, vectors) in _patches(rgb).items():
        centres = vocabulary[kind]
        words = np.argmax(vectors @ centres.T - (centres**2).sum(1) / 2, axis=1)
        histograms.append(np.bincount(words, minlength=len(centres)))
        histograms.append(np.bincount(words + bands * len(centres), minlength=3 * len(centres)))
    fifteen = [_gist(rgb), *map(np.sqrt, histograms)]
    return [(vector / max(np.linalg.norm(vector), 1e-9)).astype(np.float32) for vector in fifteen]


def sizes(vocabulary: Vocabulary) -> list[int]:
    """Return the length of each of the fifteen vectors."""
    return [len(vector) for vector in describe(np.zeros((32, 32, 3), np.uint8), vocabulary)]


def sample_patches(rgb: np.ndarray, count: int = 150) -> dict[str, np.ndarray]:
    """Some of a picture's local descriptors of each kind, for `learn_vocabulary`."""
    patches = _patches(_standard_size(rgb))
    rng = np.random.default_rng(0)
    return {
        kind: rng.permutation(np.vstack([patches["dense", kind][1], patches["harris", kind][1]]))[:count]
        for kind in WORDS
    }


def learn_vocabulary(samples: Sequence[dict[str, np.ndarray]]) -> Vocabulary:
    vocabulary = {}
    for kind, words in WORDS.items():
        vectors = np.vstack([sample[kind] for sample in samples])
        means = MiniBatchKMeans(min(words, len(vectors)), batch_size=4096, n_init=1, random_state=0)
        vocabulary[kind] = means.fit(vectors).cluster_centers_
    return vocabulary


def _standard_size(rgb: np.ndarray) -> np.ndarray:
    scale = SIDE / max(rgb.shape[:2])
    size = max(32, round(rgb.shape[1] * scale)), max(32, round(rgb.shape[0] * scale))
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _patches(rgb: np.ndarray) -> Patches:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    dense = np.mgrid[8 : width - 7 : 8, 8 : height - 7 : 8].reshape(2, -1).T
    corners = cv2.goodFeaturesToTrack(grey, 200, 0.001, 4, useHarrisDetector=True)
    harris = dense[:1] if corners is None else corners.reshape(-1, 2).astype(int)
    hue_sums = _hue_sums(rgb)
    patches = {}
    for grid, points in (("dense", dense), ("harris", harris)):
        bands = points[:, 1] * 3 // height
        keypoints = [cv2.KeyPoint(x, y, 3, 0) for x, y in points.tolist()]
        patches[grid, "sift"] = bands, _rooted(cv2.SIFT.create().compute(grey, keypoints)[1])
        x0, y0 = (points - 8).clip(0).T
        x1, y1 = np.minimum(points + 8, (width, height)).T
        hues = hue_sums[y1, x1] - hue_sums[y0, x1] - hue_sums[y1, x0] + hue_sums[y0, x0]
        patches[grid, "hue"] = bands, _rooted(hues.clip(0))
    return patches


def _hue_sums(rgb: np.ndarray) -> np.ndarray:
    """An integral image for each hue, weighted by chroma since a grey pixel's hue is noise."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    planes = np.zeros((*hue.shape, _HUE_BINS), np.uint8)
    chroma = saturation.astype(int) * value >> 8
    np.put_along_axis(planes, (hue.astype(int) * _HUE_BINS >> 8)[..., None], chroma[..., None], axis=2)
    return cv2.integral(planes)


def _rooted(histograms: np.ndarray) -> np.ndarray:
    return np.sqrt(histograms / (histograms.sum(1, keepdims=True) + 100)).astype(np.float32)


@cache
def _gabor_bank(side: int) -> np.ndarray:
    """Transfer functions at four scales and eight orientations."""
    fy, fx = np.meshgrid(*[np.fft.fftfreq(side)] * 2, indexing="ij")
    radius = np.hypot(fx, fy)
    angle = np.arctan2(fy, fx)
    return np.array(
        [
            np.exp(
                -3.5 * (radius / (0.3 / 1.85**scale) - 1) ** 2
                - 2 * np.pi * np.angle(np.exp(1j * (angle + np.pi * turn / 8))) ** 2
            )
            for scale in range(4)
            for turn in range(8)
        ],
        np.float32,
    )


def _gist(rgb: np.ndarray, side: int = 96) -> np.ndarray:
    """The mean Gabor energy in each cell of a 4 x 4 grid, after normalising local contrast."""
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (side, side), interpolation=cv2.INTER_AREA)
    light = np.log1p(grey.astype(np.float32))
    light -= cv2.GaussianBlur(light, (0, 0), 5)
    light /= 0.2 + np.sqrt(cv2.GaussianBlur(light**2, (0, 0), 5))
    energy = np.abs(np.fft.ifft2(np.fft.fft2(light) * _gabor_bank(side)))
    return energy.reshape(-1, 4, side // 4, 4, side // 4).mean((2, 4)).ravel()
