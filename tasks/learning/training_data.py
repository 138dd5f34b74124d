"""The training data that an archive offers.

It records which faces were used, so that `forget` can find the metrics that learned from a person.
"""

from collections.abc import Callable, Collection
from copy import copy
from functools import cache

import numpy as np
import pyarrow as pa

from storage.archive import Archive
from storage.disk.features import DEEP
from storage.subjects import faces
from tasks.learning.metric import Metric
from tasks.learning.pairs import TrainingPairs, training_pairs

ENOUGH_PAIRS = 300  # same-person pairs: about the most dimensions that the whitening has
SAMPLE = 4000  # faces, for principal axes: over ten for each axis that is kept
RANK = 64  # half of an embedder's usual 128 features


class NotEnoughData(Exception):
    """The archive has too few faces or pairs for this kind of metric."""


class TrainingData:
    def __init__(self, archive: Archive, features: str, confident_names: Callable[[], pa.Table] | None = None) -> None:
        """`confident_names` returns the faces that a run names with high confidence."""

        @cache
        def all_pairs(ambiguous: bool, with_confident_names: bool) -> TrainingPairs:
            return training_pairs(
                archive,
                features,
                ambiguous=ambiguous,
                sure=confident_names() if with_confident_names and confident_names else None,
            )

        self._archive, self.features, self._all_pairs = archive, features, all_pairs
        self._held_out: Collection[str] = ()
        self.faces_used: set[str] = set()
        self.pairs_used: TrainingPairs | None = None

    def without(self, face_ids: Collection[str]) -> "TrainingData":
        """Return a copy without the pairs that have one of these faces."""
        rest = copy(self)
        rest._held_out = face_ids
        return rest

    def sample(self) -> np.ndarray:
        face_ids = faces.sample(self._archive, self.features, SAMPLE)
        self.faces_used.update(face_ids)
        return faces.vectors(self._archive, self.features, face_ids)[0]

    def pairs(
        self, *, ambiguous: bool = False, with_confident_names: bool = True, minimum: int = ENOUGH_PAIRS
    ) -> TrainingPairs:
        """Return pairs from settled faces, confidently named faces, and photos with one face and one name.

        With `ambiguous`, use all photos.
        """
        pairs = self.pairs_used = self._all_pairs(ambiguous, with_confident_names).without(self._held_out)
        self.faces_used.update(pairs.face_ids)
        if min(pairs.count(1), pairs.count(-1)) < minimum:
            raise NotEnoughData(
                f"{pairs.count(1)} pairs of one person and {pairs.count(-1)} of two, and it needs {minimum}"
            )
        return pairs

    def normalisation(self, pairs: TrainingPairs) -> Metric:
        """Return the preprocessing of the features.

        An embedder's vectors are only scaled to unit length. On SFace's vectors, whitening loses more than learning
        gains.
        """
        if self.features == DEEP:
            return Metric.cosine(pairs.x.shape[1])
        whitening = pairs.whitening()
        return Metric(np.array(0.0), whitening.mean_, whitening.components_)
