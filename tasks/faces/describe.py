"""Features on demand, for faces that are already found."""

from pkgutil import resolve_name

import numpy as np

from storage.catalogue import Models
from storage.faces import FacesOfPhoto
from tasks.choices import FEATURES
from tasks.sources.picture import stored_pixels


def describe_batch(photos: list[FacesOfPhoto], features: str, models: Models) -> dict[str, np.ndarray]:
    """Each face's vector. The faces of a photo whose file has gone are left out."""
    describe = resolve_name(FEATURES[features].describe)
    vectors: dict[str, np.ndarray] = {}
    for photo in photos:
        if pixels := stored_pixels(photo.path, photo.photo_id):
            points = np.reshape([face.points for face in photo.faces], (-1, 5, 2)) * pixels.scale
            vectors |= zip((face.face_id for face in photo.faces), describe(pixels.rgb, points, models), strict=True)
    return vectors
