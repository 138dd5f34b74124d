"""Metrics that use training pairs only to set their threshold."""

from dataclasses import replace

import numpy as np

from gmsl.naming.strangers import COHORT, Strangers
from storage.disk.features import DEEP
from tasks.learning.metric import Metric
from tasks.learning.training_data import RANK, NotEnoughData, TrainingData

SAME_PERSON = 3.5  # standard deviations closer than two strangers. That is about dlib's and SFace's own thresholds


def euclidean(data: TrainingData) -> Metric:
    x = data.sample()
    # Where it is cheap, the features are rotated to their principal axes, since `em` needs uncorrelated ones.
    cheap = 0 < x.shape[1] <= min(512, len(x) // 2)
    return _with_threshold(data, _plain(data, x).on_principal_axes(x) if cheap else _plain(data, x), x)


def pca(data: TrainingData, *, n_components: int = RANK) -> Metric:
    x = data.sample()
    if len(x) < 4 * n_components:
        raise NotEnoughData(f"{len(x)} faces, and {n_components} axes need {4 * n_components}")
    return _with_threshold(data, _plain(data, x).on_principal_axes(x, n_components), x)


def _plain(data: TrainingData, x: np.ndarray) -> Metric:
    """Deep features are compared by their cosine, which is the distance once they have unit length."""
    if data.features == DEEP and x.size:
        return Metric.cosine(x.shape[1])
    return Metric(np.array(-1.0), mean=x.mean(0) if x.size else None)


def _with_threshold(data: TrainingData, metric: Metric, x: np.ndarray) -> Metric:
    try:
        pairs = data.pairs(with_confident_names=False)
        return metric.calibrated(pairs.x, pairs.index, pairs.y)
    except NotEnoughData:
        strangers = Strangers.among(metric.apply(x[:COHORT])[0])
        return replace(metric, threshold=np.array(-(strangers.distance_at(SAME_PERSON) ** 2)))
