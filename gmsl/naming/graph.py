"""Each photo's possible links between faces and names, and the assignments that they admit.

An assignment takes at most one edge for each face and for each slot (a name in a photo). Its score is
the sum of its edges' scores, so leaving a face or a slot alone scores 0.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.utils import gen_batches

CERTAIN = 25.0  # a score that settles an edge, and whose exponential still fits in a float
EXACT_UP_TO = 10  # marginals are exact up to this many faces or names, whichever a photo has fewer of


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate the ranges start, start + 1, ... of each length."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class Graph:
    """Every face of a photo joined to every slot of it. Faces and slots come sorted by photo.

    Attributes
    ----------
    photo, face, slot : (edges,) what each edge joins. A photo's edges are its faces-by-slots matrix, by rows.
    faces, slots : (photos,) how many each has.
    """

    def __init__(self, face_photo: np.ndarray, slot_photo: np.ndarray) -> None:
        self.face_photo, self.slot_photo = face_photo, slot_photo
        photos = max(face_photo.max(initial=-1), slot_photo.max(initial=-1)) + 1
        self.faces, self.slots = (np.bincount(of, minlength=photos) for of in (face_photo, slot_photo))
        self.first_face = np.cumsum(self.faces) - self.faces
        self.first_slot = np.cumsum(self.slots) - self.slots
        self.first_edge = np.cumsum(self.faces * self.slots) - self.faces * self.slots
        self.face = np.arange(len(face_photo), dtype=np.int32).repeat(self.slots[face_photo])
        self.slot = ranges(self.first_slot[face_photo], self.slots[face_photo]).astype(np.int32)
        self.photo = face_photo[self.face]

    def __len__(self) -> int:
        return len(self.face)

    def edge(self, face: np.ndarray, slot: np.ndarray) -> np.ndarray:
        photo = self.face_photo[face]
        return (
            self.first_edge[photo] + (face - self.first_face[photo]) * self.slots[photo] + slot - self.first_slot[photo]
        )

    def has_slot_for(self, person: np.ndarray, photo: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Whether each `photo` names the `wanted` person. `person` is (slots,)."""
        query = np.arange(len(photo)).repeat(self.slots[photo])
        matches = person[ranges(self.first_slot[photo], self.slots[photo])] == wanted[query]
        return np.bincount(query[matches], minlength=len(photo)) > 0

    def per_face(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.face, values, len(self.face_photo))

    def per_slot(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slot, values, len(self.slot_photo))

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Return (edges,) flags for the edges of each photo's best assignment."""
        chosen = np.zeros(len(self), bool)
        wanted = first_best(self.face, scores)
        chosen[wanted[scores[wanted] > 0]] = True
        # Where no two faces prefer the same slot, each face's best slot is the optimum already.
        for photo in np.unique(self.slot_photo[self.per_slot(chosen) > 1]).tolist():
            start, shape = self.first_edge[photo], (self.faces[photo], self.slots[photo])
            edges = slice(start, start + shape[0] * shape[1])
            gains = scores[edges].reshape(shape).clip(0)
            taken = np.zeros(shape, bool)
            taken[linear_sum_assignment(gains, maximize=True)] = True
            chosen[edges] = (taken & (gains > 0)).ravel()
        return chosen

    def marginals(self, scores: np.ndarray) -> np.ndarray:
        """Return each edge's probability, where an assignment's probability is proportional to exp(its score)."""
        weights = np.r_[np.exp(scores.astype(float).clip(-3 * CERTAIN, CERTAIN)), 0]  # the last is padding
        chances = np.zeros(len(weights))
        for edges in self._exact_blocks:
            chances[edges] = _exact(weights[edges])
        large = np.flatnonzero(np.minimum(self.faces, self.slots)[self.photo] > EXACT_UP_TO)
        if len(large):
            ends = (np.unique(of[large], return_inverse=True)[1] for of in (self.face, self.slot))
            chances[large] = _belief_propagation(weights[large], *ends)
        return chances[:-1].clip(0, 1)

    @cached_property
    def _exact_blocks(self) -> list[np.ndarray]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[np.ndarray]:
        """Yield photos of about the same shape together, as (longer side, shorter side, photos) edge numbers."""
        short = np.minimum(self.faces, self.slots)
        long = np.maximum(self.faces, self.slots)
        padded = np.where(long <= 4, long, 2 ** np.ceil(np.log2(np.maximum(long, 1)))).astype(int)
        for shape in np.unique((padded * 16 + short)[(short > 0) & (short <= EXACT_UP_TO)]):
            n, m = divmod(int(shape), 16)
            alike = np.flatnonzero((padded == n) & (short == m))
            i = np.arange(n)[:, None, None]
            j = np.arange(m)[:, None]
            for some in gen_batches(len(alike), max(1, 2**19 // (n << m))):
                p = alike[some]
                offset = np.where(self.faces[p] >= self.slots[p], i * m + j, j * self.slots[p] + i)
                yield np.where(i < long[p], self.first_edge[p] + offset, len(self)).astype(np.int32)


def first_best(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the position of the highest value in each run of the sorted `group`. A tie goes to the first."""
    if not len(group):
        return np.zeros(0, int)
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    highest = np.maximum.reduceat(values, starts).repeat(np.diff(starts, append=len(group)))
    tops = np.flatnonzero(values == highest)
    return tops[np.diff(group[tops], prepend=-1) > 0]


def _exact(weights: np.ndarray) -> np.ndarray:
    """Sum over all assignments, a row at a time, keeping one total for each set of columns used."""
    n, m, photos = weights.shape
    sets = np.arange(2**m)
    free = [sets[sets >> j & 1 == 0] for j in range(m)]
    before = np.zeros((n + 1, 2**m, photos))
    before[0, 0] = 1
    for i in range(n):
        before[i + 1] = before[i]
        for j in range(m):
            before[i + 1, free[j] | 1 << j] += before[i, free[j]] * weights[i, j]
    after = np.ones((2**m, photos))
    through = np.empty_like(weights)
    for i in reversed(range(n)):
        earlier = after.copy()
        for j in range(m):
            onward = after[free[j] | 1 << j] * weights[i, j]
            through[i, j] = (before[i, free[j]] * onward).sum(0)
            earlier[free[j]] += onward
        after = earlier
    return through / before[n].sum(0)


def _belief_propagation(weights: np.ndarray, face: np.ndarray, slot: np.ndarray) -> np.ndarray:
    """Approximate marginals for large groups. Williams and Lau, IEEE Trans. Aerosp. Electron. Syst. 2014."""
    to_face = np.ones(len(weights))
    for _ in range(100):
        pull = weights * to_face
        to_slot = weights / (1 + np.maximum(np.bincount(face, pull)[face] - pull, 0))
        to_face = 1 / (1 + np.maximum(np.bincount(slot, to_slot)[slot] - to_slot, 0))
    pull = weights * to_face
    return pull / (1 + np.bincount(face, pull)[face])
