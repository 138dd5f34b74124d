"""The feature sets that Cutline computes itself. Each is declared here, once."""

from storage.disk.features import FeatureSet
from tasks import models

# Embedders, of which an archive has one at a time. Its vectors are the archive's `deep` features.
SFACE = FeatureSet("sface", 128, models.SHA256[models.SFACE], alignment="arcface", input="rgb:0..255")
DLIB = FeatureSet("dlib", 128, models.SHA256[models.RESNET], alignment="dlib", input="rgb:0..255")
EMBEDDERS = {embedder.name: embedder for embedder in (SFACE, DLIB)}

# The papers' descriptors, which need no model. `descriptors.py` has a function of each name.
DESCRIPTORS = {"sift": FeatureSet("sift", 3456), "lbp": FeatureSet("lbp", 7080)}

RANGES = {"0..255": (0, 255), "-1..1": (-1, 1), "0..1": (0, 1)}
INPUTS = [f"{channels}:{values}" for channels in ("rgb", "bgr") for values in RANGES]
