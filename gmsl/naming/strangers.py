"""The distribution of distances between strangers' faces.

On that scale, a distance means the same for every embedder.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtri
from sklearn.utils import gen_batches

COHORT = 512  # faces in the sample that represents the archive
MIN_SPREAD = 0.045  # SFace's strangers have 0.05, and dlib's 0.11. A few faces can show less by chance
TENTH = float(ndtri(0.9))  # how many standard deviations a face's nearest tenth of strangers is from their middle
MAX_CROWDED = 3.5  # an upper limit on that, since a person's own faces would otherwise count as crowding


@dataclass(frozen=True)
class Strangers:
    """The logarithm of the distance between two strangers, as a normal distribution."""

    centre: float
    spread: float

    @classmethod
    def among(cls, vectors: np.ndarray) -> Self:
        """Fit it to the more distant pairs of a sample, since the nearer ones may be of one person."""
        distances = pdist(vectors) if len(vectors) > 1 else np.ones(1)
        shares = np.array([0.6, 0.9])
        near, far = np.log(np.quantile(distances, shares).clip(1e-6))
        z_near, z_far = ndtri(shares)
        spread = max((far - near) / (z_far - z_near), MIN_SPREAD)
        return cls(float(near - z_near * spread), float(spread))

    def distance_at(self, closeness: float) -> float:
        return float(np.exp(self.centre - closeness * self.spread))

    def crowding(self, vectors: np.ndarray, cohort: np.ndarray) -> np.ndarray:
        """Return (n,): how far each unit vector is from its nearest tenth of the cohort.

        An embedder packs some kinds of faces closer together than others, so the same distance means less there. A
        small cohort cannot show that, and then all faces get about the usual crowding.
        """
        crowd = np.zeros(len(vectors), np.float32)
        tenth = len(cohort) // 10
        for some in gen_batches(len(vectors), 8192) if len(vectors) else ():
            cosines = vectors[some].astype(np.float32) @ cohort.astype(np.float32).T
            crowd[some] = np.sqrt((2 + 2 * np.partition(-cosines, tenth)[:, tenth]).clip(0))
        return np.maximum(crowd, self.distance_at(np.interp(len(cohort), (0, COHORT), (TENTH, MAX_CROWDED))))

    def closeness(self, distance: np.ndarray, crowding: np.ndarray | float) -> np.ndarray:
        """By how many standard deviations two faces are closer than strangers with their crowding usually are."""
        return TENTH + np.log(crowding / np.maximum(distance, 1e-3)) / self.spread


def widening(quality: np.ndarray, other_quality: np.ndarray) -> np.ndarray:
    """Return the divisor of a closeness between faces of this quality.

    Blurred, small and turned faces resemble each other more than their owners do. The factors were chosen on the wire
    and Yahoo photos, so that the closest one in a thousand strangers is equally close at any quality.
    """
    return 1 + 0.9 * (1 - np.maximum(quality, other_quality)) + 0.3 * (1 - np.minimum(quality, other_quality))
