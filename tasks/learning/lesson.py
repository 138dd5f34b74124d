"""What an archive offers to learn a metric from. It remembers what was taken, so that `forget` can reach it."""

from dataclasses import replace

import numpy as np

from gmsl.base import Pairs, best_threshold
from storage import faces, metrics
from storage.archive import Archive
from tasks.learning.metric import Metric
from tasks.learning.pairs import TrainingPairs, training_pairs

ENOUGH_PAIRS = 300  # of one person: about as many as the whitening has dimensions at most
SAMPLE = 4000  # faces, for principal axes: over ten for each axis that is kept
RANK = 64  # half of dlib's 128. The slides find that from 35 on, more adds little


class TooLittle(Exception):
    """The archive cannot teach this kind yet."""


class Lesson:
    def __init__(self, archive: Archive, features: str) -> None:
        self._archive, self._features = archive, features
        self.space = metrics.space(archive, features)
        self.faces_used: set[str] = set()
        self.pairs_used: TrainingPairs | None = None

    def sample(self) -> np.ndarray:
        face_ids = faces.sample(self._archive, self._features, SAMPLE)
        self.faces_used.update(face_ids)
        return faces.vectors(self._archive, self._features, face_ids)[0]

    def has_enough(self, *, ambiguous: bool = False) -> bool:
        return min(map(self._offered(ambiguous).count, (1, -1))) >= ENOUGH_PAIRS

    def pairs(self, *, ambiguous: bool = False) -> TrainingPairs:
        """From settled faces, and photos of one face and one name; with `ambiguous`, from every captioned photo."""
        pairs = self._offered(ambiguous)
        if not self.has_enough(ambiguous=ambiguous):
            raise TooLittle(f"{pairs.count(1)} pairs of one person, and it needs {ENOUGH_PAIRS}")
        return pairs

    def calibrated(self, metric: Metric) -> Metric:
        """A distance, with the threshold that tells the pairs apart best."""
        pairs = self.pairs()
        scores = -Pairs(metric.apply(pairs.x)[0], pairs.index).squared_distances()
        return replace(metric, threshold=np.array(best_threshold(scores, pairs.y)))

    def _offered(self, ambiguous: bool) -> TrainingPairs:
        if self.pairs_used is None or self.pairs_used.ambiguous != ambiguous:
            self.pairs_used = training_pairs(self._archive, self._features, ambiguous=ambiguous)
            self.faces_used.update(self.pairs_used.face_ids)
        return self.pairs_used
