"""The options that a user chooses between, and their defaults.

Code is named here but not imported, so that `--help` is quick.
"""

from typing import Literal

from storage.disk.features import DEEP

Method = Literal["em", "hungarian"]
METHOD: Method = "em"
WAIT_MINUTES = 120  # how long a scheduled job waits for the job lock
MIN_CONFIDENCE = 0.93  # above it, 98 names in 100 are right on the first halves of the wire and Yahoo photos

AUTO = "auto"  # as a kind of metric: choose the kind that does best on the archive's own faces
# Each is a function from a `TrainingData` to a `Metric`, whose keyword arguments are its settings.
METRICS = {
    "euclidean": "tasks.learning.kinds.plain:euclidean",
    "pca": "tasks.learning.kinds.plain:pca",
    "ldml": "tasks.learning.kinds.ldml:ldml",
    "mildml": "tasks.learning.kinds.ldml:mildml",
    "gmsl": "tasks.learning.kinds.swarm:swarm",
    "lda": "tasks.learning.kinds.identities:lda",
    "lmnn": "tasks.learning.kinds.identities:lmnn",
}


# The features that Cutline computes itself, each with the kind of metric that naming takes by default.
FEATURES = {DEEP: AUTO, "sift": "mildml", "lbp": "mildml"}
