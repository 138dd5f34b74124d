"""Sketches: small edge images by which a copy of a picture is recognised after resizing, toning, cropping or
watermarking.

The constants were chosen on copies of agency photos, with `benchmarks/frames.py`.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from storage.subjects.frames import Placement

AREA = 30_000  # pixels, which makes about 5 KB
LAYOUT = 24  # pixels a side, of the picture's light and shade
MATCHES = 8  # corners that must agree on where one picture lies in the other
CELL = 10  # pixels a side, within which two sketches are compared
ALIKE, SAME_FACE = 0.6, 0.85  # correlations
BANNER = 0.3  # of the picture, at most
DIFFERING = 0.04  # of its cells, at most, outside a banner


def sketched(rgb: np.ndarray) -> tuple[bytes, bytes]:
    """Return a picture's layout, and its edges as a JPEG. The edges are local contrast, which ignores tone."""
    height, width = rgb.shape[:2]
    scale = (AREA / (width * height)) ** 0.5
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    size = np.clip([round(width * scale), round(height * scale)], 8, 1000).tolist()
    while grey.shape[1] >= 4 * size[0] and grey.shape[0] >= 4 * size[1]:  # halving is the only quick way to average
        grey = cv2.resize(grey[: len(grey) // 2 * 2, : grey.shape[1] // 2 * 2], None, None, 0.5, 0.5, cv2.INTER_AREA)
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = cv2.GaussianBlur(small, (0, 0), 0.7) - cv2.GaussianBlur(small, (0, 0), 2.5)
    edges = 128 + 45 * detail / (np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 4)) + 2)
    layout = cv2.resize(cv2.equalizeHist(small.astype(np.uint8)), (LAYOUT, LAYOUT), interpolation=cv2.INTER_AREA)
    return layout.tobytes(), _encoded(edges)


def without_boxes(edges: bytes, width: int, boxes: np.ndarray) -> bytes:
    """Return the sketch with the heads at these (n, 4) boxes blanked out. The boxes are in a photo of this `width`."""
    return _encoded(_blanked(_decoded(edges), width, boxes, 128))


def _blanked(image: np.ndarray, width: int, boxes: np.ndarray, shade: int) -> np.ndarray:
    for x, y, w, h in boxes * image.shape[1] / width:
        image[max(int(y - h / 3), 0) : int(y + 1.3 * h) + 1, max(int(x - w / 3), 0) : int(x + 1.3 * w) + 1] = shade
    return image


def _decoded(edges: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(edges, np.uint8), cv2.IMREAD_GRAYSCALE))


def _encoded(edges: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", edges.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 35])[1].tobytes()


def looks(layouts: np.ndarray, crops: np.ndarray) -> np.ndarray:
    """Return (n, crops, 48) unit vectors: the lowest frequencies of each crop (left, top, right, bottom) of the (n,
    LAYOUT ** 2) layouts.
    """
    centres = (np.arange(LAYOUT) + 0.5) / LAYOUT
    waves = np.arange(7)[:, None]

    def basis(start: float, end: float) -> np.ndarray:
        share = (np.minimum(centres - start, end - centres) * LAYOUT + 0.5).clip(0, 1)
        cosines = np.cos(np.pi * waves * (centres - start) / (end - start))
        cosines[1:] -= (cosines[1:] @ share / share.sum())[:, None]
        return cosines * share

    kernels = np.array([np.kron(basis(top, bottom), basis(left, right))[1:] for left, top, right, bottom in crops])
    found = np.tensordot(layouts.astype(np.float32), kernels.astype(np.float32), (1, 2))
    return found / np.maximum(np.linalg.norm(found, axis=2, keepdims=True), 1e-6)


@dataclass(frozen=True)
class Sketch:
    edges: bytes
    width: int  # of the photo
    faces: np.ndarray  # (n, 4) boxes in it
    erased: np.ndarray

    def intact(self) -> np.ndarray:
        """Return a mask that is 1 everywhere except where a head was blanked out."""
        return _blanked(np.ones_like(self.image), self.width, self.erased, 0)

    @cached_property
    def image(self) -> np.ndarray:
        return _decoded(self.edges)

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray | None]:
        finder = cv2.ORB.create(160, 1.15, 3, edgeThreshold=10, patchSize=21, scoreType=cv2.ORB_FAST_SCORE)
        points, descriptions = finder.detectAndCompute(self.image, None)
        return np.array([point.pt for point in points], np.float32).reshape(-1, 2), descriptions

    @property
    def scale(self) -> float:
        return self.image.shape[1] / self.width


def placement(copy: Sketch, other: Sketch) -> Placement | None:
    """Return where `copy` lies in `other`, in their photos' pixels, or None if the two are not one exposure."""
    warp = _aligned(copy, other)
    if warp is None or not _same_exposure(copy, other, warp):
        return None
    x, y = (warp[:, 2] + (1 - warp[0, 0]) / 2) / other.scale
    return Placement(float(warp[0, 0] * copy.scale / other.scale), float(x), float(y))


def _aligned(a: Sketch, b: Sketch) -> np.ndarray | None:
    """The 2 x 3 map from the pixels of one sketch to those of the other."""
    (points_a, described_a), (points_b, described_b) = a.corners, b.corners
    if described_a is None or described_b is None:
        return None
    matches = [m for m in cv2.BFMatcher(cv2.NORM_HAMMING, True).match(described_a, described_b) if m.distance < 50]
    if len(matches) < MATCHES:
        return None
    ends = points_a[[m.queryIdx for m in matches]], points_b[[m.trainIdx for m in matches]]
    warp, agreeing = cv2.estimateAffinePartial2D(*ends, ransacReprojThreshold=2, maxIters=150)
    if warp is None or agreeing.sum() < MATCHES or abs(warp[1, 0]) > 0.03 * warp[0, 0]:
        return None
    try:
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1e-3)
        return cv2.findTransformECC(
            a.image, b.image, warp.astype(np.float32), cv2.MOTION_AFFINE, stop, np.ones_like(b.image), 1
        )[1]
    except cv2.error:  # it does not converge on unlike pictures
        return None


def _same_exposure(a: Sketch, b: Sketch, warp: np.ndarray) -> bool:
    """Whether two aligned sketches are one exposure.

    The next shot of a burst aligns too, but something in it has moved outside any banner.
    """
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, a.image.shape[::-1]
    inside = cv2.warpAffine(b.intact(), warp, size, flags=flags) * a.intact() > 0
    x = (a.image - np.float32(128)) * inside
    y = cv2.warpAffine(b.image - np.float32(128), warp, size, flags=flags) * inside
    if inside.mean() < 0.3 or inside.mean() * warp[0, 0] ** 2 < 0.3:
        return False
    back = cv2.invertAffineTransform(warp)
    theirs = b.faces * b.scale * np.abs(back[0, 0]) + np.r_[back[:, 2], 0, 0]
    for left, top, w, h in a.faces * a.scale:
        # A banner may hide a face from one picture. A face that both show must not have moved.
        if (np.abs(theirs[:, :2] + theirs[:, 2:] / 2 - (left + w / 2, top + h / 2)).max(1) < h).any():
            face = np.s_[max(int(top) - 1, 0) : int(top + h) + 2, max(int(left) - 1, 0) : int(left + w) + 2]
            if _best_half(x[face], y[face]) < SAME_FACE:
                return False
    cells = [max(side // CELL, 1) for side in size]
    xy, xx, yy = (cv2.resize(p, cells, interpolation=cv2.INTER_AREA) for p in (x * y, x * x, y * y))
    telling = np.maximum(xx, yy) > 15**2
    differing = telling & (xy < ALIKE * np.sqrt(xx * yy) + 20)
    return _outside_a_banner(differing) <= DIFFERING * telling.sum() and (telling & ~differing).sum() >= 25


def _best_half(x: np.ndarray, y: np.ndarray) -> float:
    """Return the correlation of a face, or of its upper or lower half if that is higher, since a banner's edge may
    cross the other half.
    """
    parts = [np.s_[:]] + ([np.s_[: len(x) // 2], np.s_[len(x) // 2 :]] if len(x) >= 16 else [])
    return max(float((x[p] * y[p]).sum() / (np.sqrt((x[p] ** 2).sum() * (y[p] ** 2).sum()) + 1e-6)) for p in parts)


def _outside_a_banner(differing: np.ndarray) -> int:
    """Return the fewest cells that are left after one band is removed. The band is horizontal or diagonal."""
    rows, columns = np.nonzero(differing)
    height, width = differing.shape
    left = len(rows)
    for slope in (0, 0.5, -0.5, 1, -1):
        along = np.sort((rows + 0.5) / height + slope * (columns + 0.5) / width)
        covered = np.searchsorted(along, along + BANNER * (1 + abs(slope) / 3)) - np.arange(len(along))
        left = min(left, len(rows) - int(covered.max(initial=0)))
    return left
