"""What a face's nearest neighbours in the whole archive say of it (eq. 4)."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from gmsl.naming.graph import Graph
from gmsl.naming.prior import Wording

# A closeness is in standard deviations among strangers. On Yahoo's first half, pairs are of one person as often as
# not at about LIKELY, and nearly always from SURE.
SURE, LIKELY, SOFTNESS = 6.0, 4.8, 0.45
ELSEWHERE = 3.5  # log-odds against a name that none of its face's other photos has; chosen on the same photos
FAINTEST = 0.01  # the chance of being the same, below which a neighbour is skipped


@dataclass(frozen=True)
class Neighbours:
    """(faces, k) each, the nearest first. None is of the face's own photo."""

    face: np.ndarray  # -1 where there is none
    closeness: np.ndarray  # 0 where there is none. In half precision, since a large archive holds two sets of these

    @classmethod
    def none(cls, faces: int, k: int) -> "Neighbours":
        return cls(np.full((faces, k), -1, np.int32), np.zeros((faces, k), np.float16))

    def __getitem__(self, rows: np.ndarray | tuple) -> "Neighbours":
        return Neighbours(self.face[rows], self.closeness[rows])

    def same(self, level: float = LIKELY) -> np.ndarray:
        return expit((self.closeness.astype(np.float32) - level) / SOFTNESS) * (self.face >= 0)

    def among(self, rows: np.ndarray) -> "Neighbours":
        """Those of some faces among themselves. A row of -1 has none."""
        known = rows >= 0
        place = np.full(len(self.face) + 1, -1, np.int32)
        place[rows[known]] = np.flatnonzero(known)
        some = self.none(len(rows), self.face.shape[1])
        some.face[known], some.closeness[known] = place[self.face[rows[known]]], self.closeness[rows[known]]
        some.closeness[some.face < 0] = 0
        return some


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
