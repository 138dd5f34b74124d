"""A file's named regions, against the faces that are really there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from storage.faces import Box
from storage.photos import Delivery, Region
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps, same_faces
from tasks.ingest.deliveries import STALE
from tasks.sources.picture import Picture


def fitted_regions(delivery: Delivery, picture: Picture, detected: Sequence[Box], erased: Sequence[Box]) -> Delivery:
    """With each region on its face, once; or with none, if they were drawn on another state of the picture."""
    if not delivery.regions:
        return delivery
    faces, regions = boxes_of([*detected, *erased]), list[Region]()
    for region in (_on_its_face(region, faces) for region in delivery.regions):
        twice = overlaps(boxes_of([region]), boxes_of([r for r in regions if r.name_id == region.name_id]))
        if twice.max(initial=0) < SAME_FACE_OVERLAP:
            regions.append(region)
    if _are_stale(boxes_of(regions), faces, picture.width):
        return replace(delivery, regions=[], warning="; ".join(filter(None, [delivery.warning, STALE])))
    return replace(delivery, regions=regions)


def _on_its_face(region: Region, faces: np.ndarray) -> Region:
    """A point on a face, or an outline of a whole person, stands for the one face that it holds or lies in."""
    [box] = boxes_of([region])
    if overlaps(box, faces).max(initial=0) >= SAME_FACE_OVERLAP:
        return region
    holds = (
        (faces[:, :2] >= box[:2] - faces[:, 2:] / 4) & (faces[:, :2] + 0.75 * faces[:, 2:] <= box[:2] + box[2:])
    ).all(1)
    lies_in = ((faces[:, :2] <= box[:2]) & (faces[:, :2] + faces[:, 2:] >= box[:2] + box[2:])).all(1)
    if (holds | lies_in).sum() != 1:
        return region
    x, y, w, h = faces[holds | lies_in][0].astype(int).tolist()
    return Region(x, y, w, h, region.name, region.name_id)


def _are_stale(regions: np.ndarray, faces: np.ndarray, width: int) -> bool:
    """They fit the faces better in a mirror; or most of several miss, while faces are left over.

    One region that misses is a face that the detector missed.
    """
    mirrored = regions.copy()
    mirrored[:, 0] = width - regions[:, 0] - regions[:, 2]
    as_drawn, in_mirror = (overlaps(boxes, faces).max(1, initial=0) for boxes in (regions, mirrored))
    hits = len(same_faces(regions, faces))
    if in_mirror.mean() > max(as_drawn.mean() + 0.15, 0.45):
        return True
    return len(regions) > 1 and 2 * hits < len(regions) and len(faces) > hits
