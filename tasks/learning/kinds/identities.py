"""Metrics that learn from faces with known names, not from pairs."""

from dataclasses import replace

import numpy as np

import gmsl
from gmsl.base import Mahalanobis
from tasks.learning.metric import Metric
from tasks.learning.training_data import RANK, TrainingData

MAX_FACES = 4000  # LMNN compares every face with every other


def lda(data: TrainingData, *, n_components: int = RANK) -> Metric:
    return _fitted(data, gmsl.FisherLDA(n_components))


def lmnn(
    data: TrainingData, *, n_components: int = RANK, n_neighbors: int = 3, push: float = 0.5, max_iter: int = 20
) -> Metric:
    return _fitted(data, gmsl.LMNN(n_components, n_neighbors=n_neighbors, push=push, max_iter=max_iter))


def _fitted(data: TrainingData, learner: gmsl.FisherLDA | gmsl.LMNN) -> Metric:
    pairs = data.pairs()
    normalisation = data.normalisation(pairs)
    u = normalisation.apply(pairs.x)[0]
    rows = np.flatnonzero(pairs.person >= 0)
    rows = rows[np.argsort(pairs.person[rows], kind="stable")][:MAX_FACES]
    fitted: Mahalanobis = learner.fit(u[rows], pairs.person[rows])
    metric = replace(normalisation, projection=fitted.components_)
    return metric.on_principal_axes(pairs.x).calibrated(pairs.x, pairs.index, pairs.y)
