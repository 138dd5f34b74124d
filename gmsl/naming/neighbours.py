"""What a face's nearest neighbours in the whole archive say of it (eq. 4)."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit
from sklearn.utils import gen_batches

from gmsl.naming.graph import Graph
from gmsl.naming.prior import Wording

# A distance is in units of the distance to the nearest tenth of strangers. On Yahoo's first half, pairs are of one
# person as often as not at about LIKELY, and nearly always within SURE.
SURE, LIKELY, SOFTNESS = 0.64, 0.72, 0.035
ELSEWHERE = 5.0  # log-odds against a name that none of its face's other photos has; chosen on the same photos
FAINTEST = 0.01  # the chance of being the same, below which a neighbour is passed over
COHORT = 512
# That unit for dlib's features, where an archive is too small to show it; and the least that a large one may give.
USUAL_CROWD, LEAST_CROWD = 0.49, 0.37


@dataclass(frozen=True)
class Neighbours:
    """(faces, k) each, the nearest first. None is of the face's own photo."""

    face: np.ndarray  # -1 where there is none
    distance: np.ndarray  # in half precision, since a large archive holds two sets of these

    def __getitem__(self, rows: np.ndarray | tuple) -> "Neighbours":
        return Neighbours(self.face[rows], self.distance[rows])

    def same(self, within: float = LIKELY) -> np.ndarray:
        return expit((within - self.distance.astype(np.float32)) / SOFTNESS) * (self.face >= 0)

    def among(self, rows: np.ndarray) -> "Neighbours":
        """Those of some faces among themselves. A row of -1 has none."""
        place = np.full(len(self.face) + 1, -1, np.int32)
        place[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        face = np.full((len(rows), self.face.shape[1]), -1, np.int32)
        distance = np.full(face.shape, 2, np.float16)
        face[rows >= 0], distance[rows >= 0] = place[self.face[rows[rows >= 0]]], self.distance[rows[rows >= 0]]
        distance[face < 0] = 2
        return Neighbours(face, distance)


def _none() -> np.ndarray:
    return np.zeros(0, int)


@dataclass(frozen=True)
class Beyond:
    """Neighbours in photos that are not being named, as the last run left them. They are numbered after the graph's."""

    face_photo: np.ndarray = field(default_factory=_none)  # (faces,) each
    face_person: np.ndarray = field(default_factory=_none)  # -1 for one whom no slot of the graph names
    chance: np.ndarray = field(default_factory=_none)
    slot_photo: np.ndarray = field(default_factory=_none)  # (slots,) each
    person: np.ndarray = field(default_factory=_none)
    surname: np.ndarray = field(default_factory=_none)
    one_word: np.ndarray = field(default_factory=_none)


def crowding(vectors: np.ndarray, archive: np.ndarray) -> np.ndarray:
    """(n,) how far each unit vector is from its nearest tenth of `archive`, a sample of COHORT faces or all there are.

    An embedder packs some kinds of faces closer than others, and there the same distance means less.
    """
    crowd, cohort = np.zeros(len(vectors), np.float32), archive.astype(np.float32)
    for some in gen_batches(len(vectors), 8192) if len(vectors) else ():
        cosines = vectors[some].astype(np.float32) @ cohort.T
        crowd[some] = np.sqrt((2 + 2 * np.partition(-cosines, len(cohort) // 10)[:, len(cohort) // 10]).clip(0))
    return np.maximum(crowd, np.interp(len(cohort), (0, COHORT), (USUAL_CROWD, LEAST_CROWD)).astype(np.float32))


def recurrence(g: Graph, neighbours: Neighbours, person: np.ndarray, wording: Wording, beyond: Beyond) -> np.ndarray:
    """(4, edges) how often an edge's face recurs without its name, surely and likely; then the same with it.

    A bare surname may be anyone's who has it, so a photo with one has their name, and the other way round.
    """
    face_photo, slot_photo = np.r_[g.face_photo, beyond.face_photo], np.r_[g.slot_photo, beyond.slot_photo]
    surname, bare = np.r_[wording.surname, beyond.surname], np.r_[wording.one_word, beyond.one_word] > 0
    person, photos = np.r_[person, beyond.person], slot_photo.max(initial=0) + 1
    of_people, of_surnames = (np.sort(key * photos + slot_photo) for key in (person, surname))
    of_bare = np.sort((surname * photos + slot_photo)[bare])
    counts = np.zeros((4, len(g)), np.float32)
    for rank in range(neighbours.face.shape[1]):
        near = neighbours[:, rank]
        sure, likely = near.same(SURE), near.same(LIKELY)
        edges = np.flatnonzero(likely[g.face] > FAINTEST)
        face, slot = g.face[edges], g.slot[edges]
        photo = face_photo[near.face[face]]
        has = _contains(of_people, person[slot] * photos + photo) | _contains(of_bare, surname[slot] * photos + photo)
        has[bare[slot]] |= _contains(of_surnames, (surname[slot] * photos + photo)[bare[slot]])
        counts[2 * has, edges] += sure[face]
        counts[2 * has + 1, edges] += likely[face]
    return counts


def elsewhere(recurs: np.ndarray) -> np.ndarray:
    """n, (edges,): log-odds against a name whose face recurs in photos that do not have it."""
    surely, _, _, with_name = recurs
    return -ELSEWHERE * surely / (surely + with_name + 0.5)


def _contains(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
