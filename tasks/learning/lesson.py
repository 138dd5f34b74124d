"""What an archive offers to learn a metric from. It remembers what was taken, so that `forget` can reach it."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from storage import faces, metrics
from storage.archive import Archive
from tasks.learning.pairs import TrainingPairs, training_pairs

ENOUGH_PAIRS = 300  # of one person: about as many as the whitening has dimensions at most
SAMPLE = 4000  # faces, for principal axes: over ten for each axis that is kept
RANK = 64  # half of dlib's 128 features, which span little more


class TooLittle(Exception):
    """The archive cannot teach this kind yet."""


class Lesson:
    def __init__(self, archive: Archive, features: str, teacher: Callable[[], pa.Table] | None = None) -> None:
        """`teacher` gives faces whose names are sure, though not settled."""
        self._archive, self.features, self._teacher = archive, features, teacher
        self.space = metrics.space(archive, features)
        self.faces_used: set[str] = set()
        self.pairs_used: TrainingPairs | None = None

    def sample(self) -> np.ndarray:
        face_ids = faces.sample(self._archive, self.features, SAMPLE)
        self.faces_used.update(face_ids)
        return faces.vectors(self._archive, self.features, face_ids)[0]

    def pairs(self, *, ambiguous: bool = False, taught: bool = True, least: int = ENOUGH_PAIRS) -> TrainingPairs:
        """From settled faces, sure ones, and photos of one face and one name; with `ambiguous`, from all photos."""
        sure = self._teacher() if taught and self._teacher else None
        pairs = self.pairs_used = training_pairs(self._archive, self.features, ambiguous=ambiguous, sure=sure)
        self.faces_used.update(pairs.face_ids)
        if min(pairs.count(1), pairs.count(-1)) < least:
            raise TooLittle(f"{pairs.count(1)} pairs of one person and {pairs.count(-1)} of two, and it needs {least}")
        return pairs
