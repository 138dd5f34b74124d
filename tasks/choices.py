"""What a user chooses between, and the defaults. It imports nothing heavy, so that help is quick."""

from typing import Literal

Method = Literal["em", "hungarian"]
Kind = Literal["euclidean", "pca", "ldml", "mildml", "gmsl"]
Features = Literal["deep", "sift", "lbp"]

METHOD: Method = "em"
KIND: Kind = "ldml"
MIN_CONFIDENCE = 0.5
