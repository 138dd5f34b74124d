"""How well a face fits a person, by that person's faces in other frames.

Both methods need only a person's weighted count and sums, so the work is linear in the edges.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Protocol, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from gmsl.naming.strangers import COHORT, Strangers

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
    gap: float | None = None  # from the threshold to a typical stranger, where these faces are too few to show it

    @property
    def positive(self) -> np.ndarray:
        """A projection, in which distances are Euclidean."""
        return self.z[:, : np.count_nonzero(self.signs > 0)]

    @cached_property
    def strangers(self) -> Strangers:
        return Strangers.among(self.positive[_sample(self.known, COHORT)])

    @cached_property
    def unit(self) -> float:
        """A tenth of the way from the threshold to a typical stranger's score."""
        if self.gap:
            return self.gap / 10
        sample = _sample(self.known)
        gap = -float(np.median(self._scores(sample, np.roll(sample, len(sample) // 2)))) if len(sample) > 30 else 0
        return (gap if gap > 0 else abs(self.threshold) or 1) / 10

    def _scores(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 2 * np.vecdot(self.z[a] * self.signs, self.z[b]) - self.own[a] - self.own[b] - self.threshold


class Model(Protocol):
    def __init__(self, faces: Embedded, fitted: Mapping[str, np.ndarray] | None = None) -> None: ...

    def fitted(self) -> dict[str, np.ndarray]:
        """What it has learned of the archive, which its constructor takes back."""

    def statistics(self, faces: np.ndarray) -> np.ndarray:
        """(n, s) what each face adds to its person's sums."""

    def scorer(self, count: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For people with these counts and sums: (n, s) slopes and (n,) offsets, from statistics to a score."""

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The score on a scale that suits people with few faces and with many."""

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        """Learn what can be from pairs of faces that are likely of one person."""


class Gaussians:
    """`em`: log p(face | person) - log p(face | unnamed), each a diagonal Gaussian.

    A person's mean is shrunk towards everyone's. All people share their variances: with variances of their own,
    someone who has a few wrong faces comes to fit any face.
    """

    def __init__(self, faces: Embedded, fitted: Mapping[str, np.ndarray] | None = None) -> None:
        self._z = faces.positive
        if fitted:
            self._mean, self._unit, self._within = fitted["gaussians"].astype(np.float32)
            return
        sample = self._z[_sample(faces.known)].astype(np.float32)
        self._mean = sample.mean(0) if len(sample) else np.zeros(self._z.shape[1], np.float32)
        total = ((sample - self._mean) ** 2).sum(0) / max(len(sample), 1)
        # A small archive says little of how faces vary. The metric's threshold does: strangers lie beyond it.
        usual = max(total.mean(), -faces.threshold / len(total), 1e-12)
        self._unit = np.sqrt((len(sample) * total + 30 * usual) / (len(sample) + 30)).astype(np.float32)
        self._within = np.full(len(total), WITHIN, np.float32)

    def fitted(self) -> dict[str, np.ndarray]:
        return {"gaussians": np.array([self._mean, self._unit, self._within])}

    def statistics(self, faces: np.ndarray) -> np.ndarray:
        z = (self._z[faces] - self._mean) / self._unit
        return np.hstack([z, z * z])

    def scorer(self, count: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total, within = np.ascontiguousarray(sums[:, : len(self._within)]), self._within
        n, between = count[:, None], 1 - within
        gain = between / (within + n * between)
        mean, precision = gain * total, 1 / (within * (1 + gain))
        slope = mean * precision
        return np.hstack([slope, (1 - precision) / 2]), (np.log(precision).sum(1) - np.vecdot(mean, slope)) / 2

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score * (16 / len(self._within))

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        halves = ((self._z[first] / self._unit - self._z[second] / self._unit) ** 2).sum(0) / 2
        model = copy(self)
        model._within = ((halves + 100 * WITHIN) / (len(first) + 100)).clip(0.05, 0.95).astype(np.float32)
        return model


class Similarities:
    """`hungarian`: the sum of a face's pair scores with the person's other faces."""

    def __init__(self, faces: Embedded, fitted: Mapping[str, np.ndarray] | None = None) -> None:
        self._faces = faces

    def fitted(self) -> dict[str, np.ndarray]:
        return {}

    def statistics(self, faces: np.ndarray) -> np.ndarray:
        return np.column_stack([self._faces.z[faces], self._faces.own[faces]])

    def scorer(self, count: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        faces = self._faces
        slopes = np.column_stack([2 * faces.signs * sums[:, :-1], -count])
        return slopes / faces.unit, -(count * faces.threshold + sums[:, -1]) / faces.unit

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score / np.maximum(count, 1e-3)

    def refitted(self, first: np.ndarray, second: np.ndarray) -> Self:
        return self  # the metric is all that it has


MODELS: dict[str, type[Model]] = {"em": Gaussians, "hungarian": Similarities}


def _sample(known: np.ndarray, size: int = 20_000) -> np.ndarray:
    rows = np.flatnonzero(known)
    return rows[:: len(rows) // size + 1]


class Comparisons:
    """Faces to compare with people. A face's own frame never speaks for it, and any other frame speaks once."""

    def __init__(self, face: np.ndarray, person: np.ndarray, frame: np.ndarray) -> None:
        self._order = np.lexsort((frame, person)).astype(np.int32)
        self._face, person, frame = face[self._order].astype(np.int32), person[self._order], frame[self._order]
        new_person = np.diff(person, prepend=-1) != 0
        self._person = np.cumsum(new_person, dtype=np.int32) - 1
        self._witness = np.cumsum(new_person | (np.diff(frame, prepend=-1) != 0), dtype=np.int32) - 1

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
            score[block] = self._scores(model, block, weight[block], count[block], step)
        unsorted = np.empty((2, len(score)), np.float32)
        unsorted[:, self._order] = np.where(count > 1e-3, score, 0), count
        return unsorted[0], unsorted[1]

    def _scores(self, model: Model, block: np.ndarray, weight: np.ndarray, count: np.ndarray, step: int) -> np.ndarray:
        """For whole people. Someone with very many faces is taken in pieces, twice: for their sums, then to score."""
        person = np.cumsum(np.diff(self._person[block], prepend=-1) != 0) - 1
        starts = np.flatnonzero(np.diff(self._witness[block], prepend=-1))
        pieces = np.split(np.arange(len(block)), starts[np.diff(starts // (2 * step), prepend=0) > 0])

        @lru_cache(1)
        def summed(piece: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Each comparison's statistics; where each witness's comparisons begin and end; and their sums."""
            rows = pieces[piece]
            own = model.statistics(self._face[block[rows]])
            bounds = np.r_[np.flatnonzero(np.diff(self._witness[block[rows]], prepend=-1)), len(rows)]
            return own, bounds, sparse.csr_array((weight[rows], np.arange(len(rows)), bounds)) @ own

        def of_people(piece: int) -> np.ndarray:
            _, bounds, of_witness = summed(piece)
            ends = np.searchsorted(person[pieces[piece][bounds[:-1]]], np.arange(person[-1] + 2))
            return (
                sparse.csr_array((np.ones(len(of_witness), np.float32), np.arange(len(of_witness)), ends)) @ of_witness
            )

        of_person, scores = reduce(np.add, map(of_people, range(len(pieces)))), []
        for piece, rows in enumerate(pieces):
            own, bounds, of_witness = summed(piece)
            for some in gen_batches(len(of_witness), max(16, step // 16)):  # few enough for the processor's cache
                first, sizes = rows[bounds[some]], np.diff(bounds[some.start : some.stop + 1])
                slopes, offsets = model.scorer(count[first], of_person[person[first]] - of_witness[some])
                theirs = own[bounds[some.start] : bounds[some.stop]]
                scores.append(np.vecdot(theirs, slopes.repeat(sizes, axis=0)) + offsets.repeat(sizes))
        return np.concatenate(scores)
