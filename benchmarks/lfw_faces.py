"""LFW's pairs and their features, by the product's own detector, alignment and descriptors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sklearn.decomposition import PCA

from benchmarks.report import CACHE
from storage.disk.features import Models
from tasks.faces import descriptors, embedders, geometry
from tasks.faces.detectors import YuNet
from tasks.faces.feature_sets import DLIB

# The images come aligned. As in the papers, SIFT and LBP take that alignment: these are its mean points.
ALIGNED = np.array([(102.7, 113.2), (149.0, 113.2), (125.5, 137.9), (107.2, 158.0), (146.5, 158.0)])
CENTRE = np.array([[78.0, 68, 95, 125]])  # LFW's subject is the face in the middle


@dataclass(frozen=True)
class Lfw:
    people: np.ndarray  # (images,) names
    pairs: np.ndarray  # (6000, 2) image indices
    y: np.ndarray
    fold: np.ndarray
    features: dict[str, np.ndarray]

    def reduced(self, name: str, train: np.ndarray) -> np.ndarray:
        """Every image's features, on the principal axes of the images in these rows of pairs."""
        x = self.features[name]
        return PCA(min(300, x.shape[1]), random_state=0).fit(x[np.unique(self.pairs[train])]).transform(x)

    def chosen(self, fit: Callable[[float, np.ndarray], Any], settings: Sequence[float], train: np.ndarray) -> float:
        """The setting that does best on the last third of these rows of pairs, when fitted on the rest."""
        inner, held = np.split(train, [len(train) * 2 // 3])
        return max(settings, key=lambda setting: fit(setting, inner).score(self.pairs[held], self.y[held]))

    def accuracy(self, margins: np.ndarray) -> str:
        """The mean over the folds, and its standard error."""
        by_fold = 100 * (margins * self.y > 0).reshape(10, -1).mean(1)
        return f"{by_fold.mean():.2f} ± {by_fold.std(ddof=1) / 10**0.5:.2f}"


def load(folder: Path) -> Lfw:
    rows = [line.split() for line in (folder / "pairs.txt").read_text().splitlines()[1:]]
    sides = [(r[0], r[1], r[0], r[2]) if len(r) == 3 else r for r in rows]
    stems = [f"{name}_{int(n):04}" for a, i, b, j in sides for name, n in ((a, i), (b, j))]
    images, index = np.unique(stems, return_inverse=True)
    cached = CACHE / "lfw.npz"
    if not cached.exists():
        files = {path.stem: path for path in (folder / "images").rglob("*.*")}
        CACHE.mkdir(exist_ok=True)
        np.savez(cached, **_describe([files[stem] for stem in images]))
    return Lfw(
        people=np.array([stem.rsplit("_", 1)[0] for stem in images]),
        pairs=index.reshape(-1, 2),
        y=np.array([1 if len(row) == 3 else -1 for row in rows]),
        fold=np.arange(len(rows)) // 600,
        features=dict(np.load(cached)),
    )


def _describe(files: list[Path]) -> dict[str, np.ndarray]:
    detector, embedder = YuNet(), embedders.load(Models("yunet", DLIB))
    features: dict[str, list[np.ndarray]] = {"deep": [], "sift": [], "lbp": []}
    for file in files:
        grey = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        rgb = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        found = detector(rgb)
        match = geometry.same_faces(CENTRE, found.boxes)
        points = found.points[match[0]] if match else geometry.frontal_points(CENTRE)[0]
        features["deep"] += embedder([embedder.chip(rgb, points)])
        for name, describe in (("sift", descriptors.sift), ("lbp", descriptors.lbp)):
            features[name].append(describe(grey, ALIGNED))
    return {name: np.stack(vectors) for name, vectors in features.items()}
