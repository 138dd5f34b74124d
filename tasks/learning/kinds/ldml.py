"""Logistic discriminant metric learning, and its multiple-instance form."""

from dataclasses import replace

import numpy as np

import gmsl
from tasks.learning.metric import Metric
from tasks.learning.pairs import TrainingPairs
from tasks.learning.training_data import RANK, TrainingData

ALPHA = 1000.0  # strong regularisation, since some pairs from captions are wrong. Chosen on the Yahoo photos


def ldml(data: TrainingData, *, n_components: int = RANK, alpha: float = ALPHA) -> Metric:
    return _fitted(data, data.pairs(), n_components, alpha)


def mildml(data: TrainingData, *, n_components: int = RANK, alpha: float = ALPHA) -> Metric:
    return _fitted(data, data.pairs(ambiguous=True), n_components, alpha)


def _fitted(data: TrainingData, pairs: TrainingPairs, rank: int, alpha: float) -> Metric:
    """Fit MildML. It is the same as LDML if every bag holds one face."""
    normalisation = data.normalisation(pairs)
    u = normalisation.apply(pairs.x)[0]
    learner = gmsl.MildML(rank, alpha=alpha, preprocessor=u).fit(pairs.index, pairs.y, pairs.groups)
    metric = replace(normalisation, threshold=np.array(-learner.bias_), projection=learner.components_)
    return metric.on_principal_axes(pairs.x)
