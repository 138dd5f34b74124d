"""Metrics that need no pairs, but for their threshold."""

from dataclasses import replace

import numpy as np

from gmsl.euclidean import principal_axes
from tasks.learning.lesson import RANK, Lesson
from tasks.learning.metric import Metric

DLIB_THRESHOLD = -(0.6**2)  # the distance that its ResNet was trained to


def euclidean(lesson: Lesson) -> Metric:
    x = lesson.sample()
    # Where it is cheap, even this is turned to the principal axes: `em` needs uncorrelated ones.
    cheap = x.shape[1] <= min(512, len(x) // 2)
    return _with_threshold(lesson, _on_axes(x, x.shape[1] if cheap else None))


def pca(lesson: Lesson, *, n_components: int = RANK) -> Metric:
    x = lesson.sample()
    return _with_threshold(lesson, _on_axes(x, n_components if len(x) >= 4 * n_components else None))


def _on_axes(x: np.ndarray, rank: int | None) -> Metric:
    """Without pairs to say better, one person's faces are taken to be half as far apart as any two."""
    if len(x) < 2:
        return Metric(np.array(-1.0))
    if rank is None:
        return Metric(np.array(-x.var(0).sum()), mean=x.mean(0))
    axes = principal_axes(x, rank)
    # dlib's 128 features span only some 75 dimensions, and `em` would take the rounding in the rest for evidence.
    variance = (x @ axes.T).var(0)
    kept = variance >= variance.mean() / 100
    return Metric(np.array(-variance.sum()), mean=x.mean(0), projection=axes[kept])


def _with_threshold(lesson: Lesson, metric: Metric) -> Metric:
    if lesson.has_enough():
        return lesson.calibrated(metric)
    return replace(metric, threshold=np.array(DLIB_THRESHOLD)) if lesson.space == "dlib" else metric
