"""How well a face fits a person, by that person's faces in other frames.

Both methods need only a person's weighted count and sums, so the work is linear in the edges.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

BLOCK = 2**19  # values in one block of edges by dimensions
WITHIN = 0.35  # the share of faces' variance that is within a person: about dlib's on the Yahoo photos


@dataclass(frozen=True)
class Embedded:
    """Faces under a metric: a pair scores 2 sum(signs z z') - own - own' - threshold, above 0 for the same."""

    z: np.ndarray  # (faces, k), positive signs first
    signs: np.ndarray  # (k,)
    own: np.ndarray  # (faces,)
    threshold: float
    known: np.ndarray  # (faces,) false where a face has no features

    @property
    def positive(self) -> np.ndarray:
        """A projection, in which distances are Euclidean."""
        return self.z[:, : np.count_nonzero(self.signs > 0)]

    def margins(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(n,) the scores of pairs of faces, in tenths of the way from the threshold to a typical stranger."""
        return self._scores(a, b) / self.unit

    @cached_property
    def unit(self) -> float:
        sample = _sample(self.known)
        gap = -float(np.median(self._scores(sample, np.roll(sample, len(sample) // 2)))) if len(sample) > 30 else 0
        return (gap if gap > 0 else abs(self.threshold) or 1) / 10

    def _scores(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 2 * np.vecdot(self.z[a] * self.signs, self.z[b]) - self.own[a] - self.own[b] - self.threshold


class Model(Protocol):
    def statistics(self, faces: np.ndarray) -> np.ndarray:
        """(n, s) what each face adds to its person's sums."""

    def score(self, own: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """(n,) the method's score for faces with statistics `own`, against people with these counts and sums."""

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The score on a scale that suits people with few faces and with many."""

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        """Learn what can be from pairs of faces that are likely of one person."""


class Gaussians:
    """`em`: log p(face | person) - log p(face | unnamed), each a diagonal Gaussian.

    A person's mean is shrunk towards everyone's, and their variances towards those that people share.
    """

    SHRINKAGE = 20  # faces' worth of the shared variances. Chosen on the Yahoo photos

    def __init__(self, faces: Embedded) -> None:
        self._z = faces.positive
        sample = self._z[_sample(faces.known)]
        self._mean = sample.mean(0) if len(sample) else np.zeros(self._z.shape[1], np.float32)
        total = ((sample - self._mean) ** 2).sum(0) / max(len(sample), 1)
        # A small archive says little of how faces vary. The metric's threshold does: strangers lie beyond it.
        usual = max(total.mean(), -faces.threshold / len(total), 1e-12)
        self._unit = np.sqrt((len(sample) * total + 30 * usual) / (len(sample) + 30)).astype(np.float32)
        self._within = np.full(len(total), WITHIN, np.float32)

    def statistics(self, faces: np.ndarray) -> np.ndarray:
        z = (self._z[faces] - self._mean) / self._unit
        return np.hstack([z, z * z])

    def score(self, own: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        (z, squared), (total, squares) = np.hsplit(own, 2), np.hsplit(sums, 2)
        n, between = count[:, None], 1 - self._within
        scatter = np.maximum(squares - total * total / np.maximum(n, 1e-3), 0)
        within = (self.SHRINKAGE * self._within + scatter) / (self.SHRINKAGE + np.maximum(n - 1, 0))
        gain = between / (within + n * between)
        variance = within * (1 + gain)
        return (squared - (z - gain * total) ** 2 / variance - np.log(variance)).sum(1) / 2

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score * (16 / len(self._within))

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        halves = (((self._z[first] - self._z[second]) / self._unit) ** 2).sum(0) / 2
        model = copy(self)
        model._within = ((halves + 100 * WITHIN) / (len(first) + 100)).clip(0.05, 0.95).astype(np.float32)
        return model


class Similarities:
    """`hungarian`: the sum of a face's pair scores with the person's other faces."""

    def __init__(self, faces: Embedded) -> None:
        self._faces = faces

    def statistics(self, faces: np.ndarray) -> np.ndarray:
        return np.column_stack([self._faces.z[faces], self._faces.own[faces]])

    def score(self, own: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        cross = 2 * np.vecdot(own[:, :-1] * self._faces.signs, sums[:, :-1])
        return (cross - count * (own[:, -1] + self._faces.threshold) - sums[:, -1]) / self._faces.unit

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score / np.maximum(count, 1e-3)

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        return self  # the metric is all that it has


MODELS: dict[str, type[Gaussians] | type[Similarities]] = {"em": Gaussians, "hungarian": Similarities}


def _sample(known: np.ndarray, size: int = 20_000) -> np.ndarray:
    rows = np.flatnonzero(known)
    return rows[:: len(rows) // size + 1]


class Comparisons:
    """Faces to compare with people. A face's own frame never speaks for it, and any other frame speaks once."""

    def __init__(self, face: np.ndarray, person: np.ndarray, frame: np.ndarray) -> None:
        self._order = np.lexsort((frame, person))
        self._face, person, frame = face[self._order], person[self._order], frame[self._order]
        new_person = np.diff(person, prepend=-1) != 0
        self._person = np.cumsum(new_person) - 1
        self._witness = np.cumsum(new_person | (np.diff(frame, prepend=-1) != 0)) - 1
        self._person_starts = np.flatnonzero(new_person)

    def __call__(self, model: Model, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each comparison's score, and the count behind it. `weight` is how far its face is that person's."""
        weight = weight[self._order]
        weight = (weight / np.maximum(np.bincount(self._witness, weight), 1)[self._witness]).astype(np.float32)
        count = np.bincount(self._person, weight)[self._person] - np.bincount(self._witness, weight)[self._witness]
        count, score = np.maximum(count, 0).astype(np.float32), np.zeros(len(weight), np.float32)
        step = max(64, BLOCK // model.statistics(self._face[:1]).shape[1])
        # Blocks end where people do, so no sums outlive a block. Someone seen in one frame only needs none.
        rows = np.flatnonzero(np.bincount(self._person, count > 1e-3)[self._person])
        starts = np.flatnonzero(np.diff(self._person[rows], prepend=-1))
        for block in np.split(rows, starts[np.diff(starts // step, prepend=0) > 0]) if len(rows) else ():
            own = model.statistics(self._face[block])
            person, witness = (
                np.cumsum(np.diff(of[block], prepend=of[block[0]]) > 0) for of in (self._person, self._witness)
            )
            of_person, of_witness = (
                sparse.csr_array((weight[block], (of, np.arange(len(block))))) @ own for of in (person, witness)
            )
            for some in gen_batches(len(block), step):
                sums = of_person[person[some]] - of_witness[witness[some]]
                score[block[some]] = model.score(own[some], count[block[some]], sums)
        unsorted = np.empty((2, len(score)), np.float32)
        unsorted[:, self._order] = np.where(count > 1e-3, score, 0), count
        return unsorted[0], unsorted[1]
