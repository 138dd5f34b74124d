"""How well a face fits a person, judged by that person's faces in other frames.

Both methods need only each person's weighted count and sums, so the work is linear in the number of edges.
"""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy import sparse

SAMPLE = 20_000  # faces, from which a model learns how the archive's faces vary
BLOCK = 2**16  # values that are scored at once: few enough for the processor's cache
WITHIN = 0.35  # the share of faces' variance that is within a person: about dlib's on the Yahoo photos


@dataclass(frozen=True)
class Embedded:
    """Faces transformed by a metric.

    A pair scores 2 sum(signs z z') - own - own' - threshold, which is above 0 for the same person.
    """

    z: np.ndarray  # (faces, k), positive signs first
    signs: np.ndarray  # (k,)
    own: np.ndarray  # (faces,)
    threshold: float
    known: np.ndarray  # (faces,) false where a face has no features

    def __getitem__(self, rows: np.ndarray) -> "Embedded":
        return Embedded(self.z[rows], self.signs[:], self.own[rows], self.threshold, self.known[rows])

    def sample(self, size: int = SAMPLE) -> "Embedded":
        rows = np.flatnonzero(self.known)
        return self[rows[:: len(rows) // size + 1]]

    def positive(self) -> np.ndarray:
        """Return the coordinates with a positive sign. They are a projection, in which distances are Euclidean."""
        return self.z[:, : np.count_nonzero(self.signs > 0)]


class Model(Protocol):
    """An appearance model: a frozen dataclass of a few small arrays, which a run stores for later incremental runs."""

    @classmethod
    def of(cls, sample: Embedded) -> Self: ...

    def statistics(self, faces: Embedded) -> np.ndarray:
        """Return (n, s) values, which each face adds to its person's sums."""

    def scores(self, statistics: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """Return (n,) scores for faces with these statistics, each against a person with this count and these sums."""

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        """Return the score on a scale that suits both people with few faces and people with many."""

    def refitted(self, first: Embedded, second: Embedded) -> Self:
        """Return the model that is fitted to pairs of faces that are probably of one person."""


@dataclass(frozen=True)
class Gaussians:
    """`em`: log p(face | person) - log p(face | unnamed), each a diagonal Gaussian.

    A person's mean is shrunk towards everyone's. All people share their variances: with variances of their own,
    someone who has a few wrong faces comes to fit any face.
    """

    mean: np.ndarray  # (k,) each
    spread: np.ndarray
    within: np.ndarray  # the share of the variance that is within a person

    @classmethod
    def of(cls, sample: Embedded) -> Self:
        z = sample.positive()
        mean = z.mean(0) if len(z) else np.zeros(z.shape[1], np.float32)
        variance = ((z - mean) ** 2).sum(0) / max(len(z), 1)
        # A small archive says little about how faces vary. The metric's threshold does, since strangers lie beyond it.
        usual = max(variance.mean(), -sample.threshold / len(variance), 1e-12)
        spread = np.sqrt((len(z) * variance + 30 * usual) / (len(z) + 30)).astype(np.float32)
        return cls(mean, spread, np.full(len(variance), WITHIN, np.float32))

    def statistics(self, faces: Embedded) -> np.ndarray:
        z = faces.positive() - self.mean
        return np.divide(z, self.spread, out=z)

    def scores(self, statistics: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        between = 1 - self.within
        gain = between / (self.within + count[:, None] * between)  # turns the person's sums into their expected face
        variance = self.within * (1 + gain)
        residual = statistics - gain * sums
        as_person = np.vecdot(residual / variance, residual) + np.log(variance).sum(1)
        return (np.vecdot(statistics, statistics) - as_person) / 2

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score * (16 / len(self.within))

    def refitted(self, first: Embedded, second: Embedded) -> Self:
        halves = ((self.statistics(first) - self.statistics(second)) ** 2).sum(0) / 2
        within = (halves + 100 * WITHIN) / (len(first.z) + 100)
        return replace(self, within=within.clip(0.05, 0.95).astype(np.float32))


@dataclass(frozen=True)
class Similarities:
    """`hungarian`: the sum of a face's pair scores with the person's other faces."""

    signs: np.ndarray  # (k,)
    threshold: np.ndarray
    unit: np.ndarray  # a tenth of the way from the threshold to a typical stranger's score

    @classmethod
    def of(cls, sample: Embedded) -> Self:
        others = sample[np.roll(np.arange(len(sample.z)), len(sample.z) // 2)]
        scores = 2 * np.vecdot(sample.z * sample.signs, others.z) - sample.own - others.own - sample.threshold
        gap = -float(np.median(scores)) if len(scores) > 30 else 0
        unit = (gap if gap > 0 else abs(sample.threshold) or 1) / 10
        return cls(sample.signs, np.array(sample.threshold, np.float32), np.array(unit, np.float32))

    def statistics(self, faces: Embedded) -> np.ndarray:
        return np.column_stack([faces.z, faces.own])

    def scores(self, statistics: np.ndarray, count: np.ndarray, sums: np.ndarray) -> np.ndarray:
        products = 2 * np.vecdot(statistics[:, :-1] * self.signs, sums[:, :-1])
        return (products - count * (statistics[:, -1] + self.threshold) - sums[:, -1]) / self.unit

    def likeness(self, score: np.ndarray, count: np.ndarray) -> np.ndarray:
        return score / np.maximum(count, 1e-3)

    def refitted(self, first: Embedded, second: Embedded) -> Self:
        return self  # it has no parameters besides the metric


MODELS: dict[str, type[Model]] = {"em": Gaussians, "hungarian": Similarities}


def compare(
    statistics: np.ndarray, person: np.ndarray, frame: np.ndarray, weight: np.ndarray, model: Model
) -> tuple[np.ndarray, np.ndarray]:
    """Return each face's score against its person, and the number of faces that the score rests on.

    The rows are sorted by person and frame, and `weight` is how much each face counts as that person's. A face is never
    compared with its own frame, and any other frame counts at most once, however many copies it has.
    """
    is_new_person = np.diff(person, prepend=-1) != 0
    of_person = np.cumsum(is_new_person) - 1
    of_frame = np.cumsum(is_new_person | (np.diff(frame, prepend=-1) != 0)) - 1
    weight = (weight / np.maximum(np.bincount(of_frame, weight), 1)[of_frame]).astype(np.float32)
    count = np.bincount(of_person, weight)[of_person] - np.bincount(of_frame, weight)[of_frame]
    count = count.clip(0).astype(np.float32)
    score = np.zeros(len(weight), np.float32)
    if len(scored := np.flatnonzero(count > 1e-3)):
        person_sums, frame_sums = (_summing(group, weight) @ statistics for group in (of_person, of_frame))
        for rows in np.array_split(scored, len(scored) * statistics.shape[1] // BLOCK + 1):
            others = person_sums[of_person[rows]] - frame_sums[of_frame[rows]]
            score[rows] = model.scores(statistics[rows], count[rows], others)
    return score, count


def _summing(group: np.ndarray, weight: np.ndarray) -> sparse.csr_array:
    """Return the matrix that gives each sorted group's weighted sum of rows."""
    return sparse.csr_array((weight, np.arange(len(group)), np.searchsorted(group, np.arange(group[-1] + 2))))
