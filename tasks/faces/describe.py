"""Computing features for faces that have already been detected."""

import cv2
import numpy as np

from storage.disk.features import DEEP, Models
from storage.subjects.faces import FacesOfPhoto
from tasks.faces import descriptors, finder
from tasks.sources.picture import Pixels, stored_pixels


def describe_batch(photos: list[FacesOfPhoto], features: str, models: Models) -> dict[str, np.ndarray]:
    """Return each face's vector. Faces whose photo file has gone are left out."""
    vectors: dict[str, np.ndarray] = {}
    for photo in photos:
        if pixels := stored_pixels(photo.path, photo.photo_id):
            face_ids = [face.face_id for face in photo.faces]
            vectors |= zip(face_ids, _described(pixels, photo, features, models), strict=True)
    return vectors


def _described(pixels: Pixels, photo: FacesOfPhoto, features: str, models: Models) -> list[np.ndarray]:
    if features == DEEP:
        searcher = finder.load(models)
        return searcher.embedder([searcher.chip_of(pixels, face) for face in photo.faces])
    describe = getattr(descriptors, features)
    grey = cv2.cvtColor(pixels.rgb, cv2.COLOR_RGB2GRAY)
    return [describe(grey, np.reshape(face.points, (5, 2)) * pixels.scale) for face in photo.faces]
