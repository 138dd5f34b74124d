"""What a face's nearest neighbours in the whole archive say of it (eq. 4)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.utils import gen_batches

from gmsl.naming.graph import Graph
from gmsl.naming.prior import Wording

# A distance is in units of the distance to the nearest tenth of strangers. On Yahoo's first half, pairs are of one
# person as often as not at about LIKELY, and nearly always within SURE.
SURE, LIKELY, SOFTNESS = 0.64, 0.72, 0.035
ELSEWHERE = 5.0  # log-odds against a name that none of its face's other photos has; chosen on the same photos
COHORT = 512
# That unit for dlib's features, where an archive is too small to show it; and the least that a large one may give.
USUAL_CROWD, LEAST_CROWD = 0.49, 0.37


@dataclass(frozen=True)
class Neighbours:
    """(faces, k) each, the nearest first. None is of the face's own photo."""

    face: np.ndarray  # -1 where there is none
    distance: np.ndarray

    def same(self, within: float = LIKELY) -> np.ndarray:
        return expit((within - self.distance) / SOFTNESS) * (self.face >= 0)

    def among(self, rows: np.ndarray) -> "Neighbours":
        """Those of some faces among themselves. A row of -1 has none."""
        place = np.full(len(self.face) + 1, -1, np.int32)
        place[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        face, distance = (np.pad(array, ((0, 1), (0, 0)), constant_values=-1)[rows] for array in vars(self).values())
        return Neighbours(place[face], np.where(place[face] >= 0, distance, np.float32(2)))


def crowding(vectors: np.ndarray, archive: np.ndarray) -> np.ndarray:
    """(n,) how far each unit vector is from its nearest tenth of `archive`, a sample of COHORT faces or all there are.

    An embedder packs some kinds of faces closer than others, and there the same distance means less.
    """
    crowd, cohort = np.zeros(len(vectors), np.float32), archive.astype(np.float32)
    for some in gen_batches(len(vectors), 8192) if len(vectors) else ():
        cosines = vectors[some].astype(np.float32) @ cohort.T
        crowd[some] = np.sqrt((2 + 2 * np.partition(-cosines, len(cohort) // 10)[:, len(cohort) // 10]).clip(0))
    return np.maximum(crowd, np.interp(len(cohort), (0, COHORT), (USUAL_CROWD, LEAST_CROWD)).astype(np.float32))


def recurrence(g: Graph, neighbours: Neighbours, person: np.ndarray, wording: Wording) -> np.ndarray:
    """(4, edges) how often an edge's face recurs without its name, surely and likely; then the same with it.

    A bare surname may be anyone's who has it, so a photo with one has their name, and the other way round.
    """
    surname, bare = wording.surname, wording.one_word
    sought = (person, surname, np.where(bare, surname, -1))
    offered = (person, np.where(bare, surname, -2), surname)
    named = [np.unique(key * len(g.faces) + g.slot_photo) for key in offered]
    counts = np.zeros((4, len(g)), np.float32)
    sure, likely = neighbours.same(SURE), neighbours.same(LIKELY)
    for rank in range(neighbours.face.shape[1]):
        edges = np.flatnonzero(likely[g.face, rank] > 0.01)
        face, slot = g.face[edges], g.slot[edges]
        photo, has = g.face_photo[neighbours.face[face, rank]], np.zeros(len(edges), bool)
        for key, present in zip(sought, named, strict=True):
            has |= _contains(present, key[slot] * len(g.faces) + photo)
        counts[2 * has, edges] += sure[face, rank]
        counts[2 * has + 1, edges] += likely[face, rank]
    return counts


def elsewhere(recurs: np.ndarray) -> np.ndarray:
    """n, (edges,): log-odds against a name whose face recurs in photos that do not have it."""
    surely, _, _, with_name = recurs
    return -ELSEWHERE * surely / (surely + with_name + 0.5)


def _contains(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
