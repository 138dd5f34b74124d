"""What a user chooses between, and the defaults. Code is named here, not imported, so that help is quick."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["em", "hungarian"]
METHOD: Method = "em"
WAIT_MINUTES = 120  # for the job lock, by a scheduled job
MIN_CONFIDENCE = 0.55  # a wrong name is worse than none, so a toss-up is not given

# Each is a function from a `Lesson` to a `Metric`, whose keyword arguments are its settings.
METRICS = {
    "euclidean": "tasks.learning.kinds.plain:euclidean",
    "pca": "tasks.learning.kinds.plain:pca",
    "ldml": "tasks.learning.kinds.ldml:ldml",
    "mildml": "tasks.learning.kinds.ldml:mildml",
    "gmsl": "tasks.learning.kinds.swarm:swarm",
    "lda": "tasks.learning.kinds.identities:lda",
    "lmnn": "tasks.learning.kinds.identities:lmnn",
}


@dataclass(frozen=True)
class Features:
    describe: str  # a function from a picture, its faces' points and the archive's models to their vectors
    metric: str  # the kind that measures best on them


FEATURES = {
    "deep": Features("tasks.faces.finder:embed", "euclidean"),
    "sift": Features("tasks.faces.descriptors:sift_of", "mildml"),
    "lbp": Features("tasks.faces.descriptors:lbp_of", "mildml"),
}
