"""What a user chooses between, and the defaults. It imports nothing heavy, so that help is quick."""

from typing import Literal

Method = Literal["em", "hungarian"]
Kind = Literal["euclidean", "pca", "ldml", "mildml", "gmsl"]
Features = Literal["deep", "sift", "lbp"]

METHOD: Method = "em"
# The kind that measures best on each. Deep features were trained for the plain distance, and learning adds nothing.
KIND: dict[str, Kind] = {"deep": "euclidean", "sift": "mildml", "lbp": "mildml"}
MIN_CONFIDENCE = 0.55  # a wrong name is worse than none, so a toss-up is not given
