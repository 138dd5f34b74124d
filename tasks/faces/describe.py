"""Features on demand, for faces that are already found."""

from collections.abc import Iterator

import cv2
import numpy as np

from storage.archive import Archive, Row
from tasks.faces import finder
from tasks.faces.descriptors import DESCRIPTORS
from tasks.sources.picture import stored_pixels


def undescribed(archive: Archive, features: str) -> tuple[int, Iterator[list[Row]]]:
    """How many photos have a face without these features, and batches of them."""
    photos = archive.table(
        f"""SELECT photo_id, path, list(struct_pack(face_id, points)) AS faces
        FROM _stored_faces ANTI JOIN _stored_{features} USING (face_id) JOIN _photos USING (photo_id) GROUP BY ALL"""
    )
    return len(photos), (batch.to_pylist() for batch in photos.to_batches(64))


def describe_batch(photos: list[Row], features: str, models: finder.Choice) -> dict[str, np.ndarray]:
    """Each face's vector. The faces of a photo whose file has gone are left out."""
    vectors: dict[str, np.ndarray] = {}
    for photo in photos:
        if pixels := stored_pixels(photo["path"], photo["photo_id"]):
            points = [np.reshape(face["points"], (5, 2)) * pixels.scale for face in photo["faces"]]
            if features == "deep":
                embedder = finder.load(models).embedder
                found = embedder([embedder.chip(pixels.rgb, five) for five in points])
            else:
                grey = cv2.cvtColor(pixels.rgb, cv2.COLOR_RGB2GRAY)
                found = [DESCRIPTORS[features](grey, five) for five in points]
            vectors.update(zip((face["face_id"] for face in photo["faces"]), found, strict=True))
    return vectors
