"""Metrics that learn from faces with known names, not from pairs."""

from dataclasses import replace

import numpy as np

import gmsl
from gmsl.base import Mahalanobis
from tasks.learning.lesson import RANK, Lesson
from tasks.learning.metric import Metric

MOST_FACES = 4000  # LMNN sets each against all


def lda(lesson: Lesson, *, n_components: int = RANK) -> Metric:
    return _fitted(lesson, gmsl.FisherLDA(n_components))


def lmnn(
    lesson: Lesson, *, n_components: int = RANK, n_neighbors: int = 3, push: float = 0.5, max_iter: int = 20
) -> Metric:
    return _fitted(lesson, gmsl.LMNN(n_components, n_neighbors=n_neighbors, push=push, max_iter=max_iter))


def _fitted(lesson: Lesson, learner: gmsl.FisherLDA | gmsl.LMNN) -> Metric:
    pairs = lesson.pairs()
    normalisation = lesson.normalisation(pairs)
    u = normalisation.apply(pairs.x)[0]
    rows = np.flatnonzero(pairs.person >= 0)
    rows = rows[np.argsort(pairs.person[rows], kind="stable")][:MOST_FACES]
    fitted: Mahalanobis = learner.fit(u[rows], pairs.person[rows])
    metric = replace(normalisation, projection=fitted.components_)
    return metric.on_principal_axes(pairs.x).calibrated(pairs.x, pairs.index, pairs.y)
