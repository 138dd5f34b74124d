"""GMSL's joint score."""

from dataclasses import replace

import numpy as np

import gmsl
from tasks.learning.metric import Metric
from tasks.learning.training_data import TrainingData

GAMMA = 3000.0  # strong regularisation, since some pairs from captions are wrong. Chosen on the Yahoo photos


def swarm(data: TrainingData, *, gamma: float = GAMMA) -> Metric:
    pairs = data.pairs()
    normalisation = data.normalisation(pairs)
    u = normalisation.apply(pairs.x)[0]
    learner = gmsl.GMSL(gamma=gamma, svm=False, preprocessor=u).fit(pairs.index, pairs.y)
    D, S = learner.joint_form()
    values, axes = (part[..., ::-1] for part in np.linalg.eigh(D + S / 2))
    projection = (axes * np.sqrt(np.abs(values))).T
    threshold = np.array(learner.threshold_)
    return replace(normalisation, threshold=threshold, projection=projection, signs=np.sign(values), own=D)
