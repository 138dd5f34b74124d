"""Metric learning for faces, and TagProp, as scikit-learn estimators.

A pair learner takes `fit(pairs, y)`, with pairs of shape (n, 2, d) and y of +1 (same) or -1. With a
feature matrix as its `preprocessor`, pairs are (n, 2) row numbers instead. Only the names listed here
are public.
"""

from gmsl.euclidean import Euclidean
from gmsl.fusion import Fusion
from gmsl.lda import FisherLDA
from gmsl.ldml import LDML, MildML
from gmsl.lmnn import LMNN
from gmsl.mknn import MkNN
from gmsl.swarm import GMSL
from gmsl.tagprop import TagProp
from gmsl.whitening import Whitening

__all__ = ["GMSL", "LDML", "LMNN", "Euclidean", "FisherLDA", "Fusion", "MildML", "MkNN", "TagProp", "Whitening"]
