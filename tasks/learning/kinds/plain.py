"""Metrics that need no pairs, but for their threshold."""

from dataclasses import replace

import numpy as np

from tasks.learning.lesson import RANK, Lesson, TooLittle
from tasks.learning.metric import Metric

DLIB_THRESHOLD = -(0.42**2)  # the distance of 0.6 that its ResNet was trained to, between vectors 1.43 long


def euclidean(lesson: Lesson) -> Metric:
    x = lesson.sample()
    # Where it is cheap, even this is turned to the principal axes: `em` needs uncorrelated ones.
    cheap = 0 < x.shape[1] <= min(512, len(x) // 2)
    return _with_threshold(lesson, _plain(lesson, x).on_principal_axes(x) if cheap else _plain(lesson, x), x)


def pca(lesson: Lesson, *, n_components: int = RANK) -> Metric:
    x = lesson.sample()
    if len(x) < 4 * n_components:
        raise TooLittle(f"{len(x)} faces, and {n_components} axes need {4 * n_components}")
    return _with_threshold(lesson, _plain(lesson, x).on_principal_axes(x, n_components), x)


def _plain(lesson: Lesson, x: np.ndarray) -> Metric:
    """Deep features are compared by their cosine, which is the distance once they have unit length."""
    if lesson.features == "deep" and x.size:
        return Metric(np.array(-1.0), whitening=np.eye(x.shape[1], dtype=np.float32))
    return Metric(np.array(-1.0), mean=x.mean(0) if x.size else None)


def _with_threshold(lesson: Lesson, metric: Metric, x: np.ndarray) -> Metric:
    try:
        pairs = lesson.pairs(taught=False)
        return metric.calibrated(pairs.x, pairs.index, pairs.y)
    except TooLittle:
        if lesson.space == "dlib":
            return replace(metric, threshold=np.array(DLIB_THRESHOLD))
        # One person's faces are taken to be half as far apart, in squared distance, as any two.
        return replace(metric, threshold=np.array(-metric.apply(x)[0].var(0).sum())) if len(x) > 1 else metric
