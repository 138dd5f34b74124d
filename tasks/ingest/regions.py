"""Matching the named regions in a file's metadata with the faces that were detected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from storage.ids import name_id
from storage.subjects.faces import Box
from storage.subjects.photos import Delivery, Region
from tasks.faces.geometry import SAME_FACE_OVERLAP, boxes_of, overlaps, same_faces
from tasks.sources import regions as in_files
from tasks.sources.orientation import area_to_box
from tasks.sources.picture import Picture

SHAPE = 0.03  # how much a picture's aspect ratio may differ from the one that its regions were drawn on
STALE = "its face regions were drawn before it was cropped, mirrored or turned, and were skipped"


def in_pixels(drawn: Sequence[in_files.Region], picture: Picture, *, as_displayed: bool = False) -> list[Region]:
    """Convert a region to pixels.

    The standards give it on the picture as stored, but some programs give it `as_displayed`.
    """
    regions = []
    for region in drawn:
        turn = 1 if region.upright or as_displayed else picture.orientation
        x, y, w, h = map(round, area_to_box(region.area, turn, picture.width, picture.height))
        regions.append(Region(x, y, w, h, region.name, name_id(region.name)))
    return regions


def fitted_regions(
    delivery: Delivery, drawn: Sequence[in_files.Region], picture: Picture, known: Sequence[Box]
) -> Delivery:
    """Move each region onto its face, without duplicates.

    Drop them all if they were drawn on another crop or rotation of the picture.
    """
    if not drawn:
        return delivery
    faces, drawn_on = boxes_of(known), drawn[0].drawn_on
    readings = (_on_faces(in_pixels(drawn, picture, as_displayed=form), faces) for form in (False, True))
    regions = max(readings, key=lambda regions: len(same_faces(boxes_of(regions), faces)))
    if _has_another_shape(picture, drawn_on) or _are_stale(boxes_of(regions), faces, picture.width):
        return _warned(replace(delivery, regions=[]), [STALE])
    hits = same_faces(boxes_of(regions), faces)
    missed = [region for n, region in enumerate(regions) if n not in hits]
    # A picture of another size may be a crop. If no size is stated, a face without a region may be the one that was
    # meant.
    if sorted(drawn_on) == sorted((picture.width, picture.height)) if drawn_on else len(faces) == len(hits):
        outcome = "was taken for one that the detector missed: check it"
    else:
        outcome = "was skipped: draw it again"
        regions = [region for region in regions if region not in missed]
    warnings = [f"the region of {region.name[:60]} is on no face, and {outcome}" for region in missed]
    return _warned(replace(delivery, regions=regions), warnings)


def _warned(delivery: Delivery, warnings: list[str]) -> Delivery:
    return replace(delivery, warning="; ".join(filter(None, [delivery.warning, *warnings])) or None)


def _has_another_shape(picture: Picture, drawn_on: tuple[float, float] | None) -> bool:
    aspect = picture.width / picture.height
    # Programs differ on whether they state a turned picture's size as stored or as displayed.
    shapes = (aspect, 1 / aspect) if picture.orientation > 4 else (aspect,)
    return drawn_on is not None and all(abs(drawn_on[0] / drawn_on[1] / shape - 1) > SHAPE for shape in shapes)


def _on_faces(regions: list[Region], faces: np.ndarray) -> list[Region]:
    kept = list[Region]()
    for region in (_on_its_face(region, faces) for region in regions):
        twice = overlaps(boxes_of([region]), boxes_of([r for r in kept if r.name_id == region.name_id]))
        if twice.max(initial=0) < SAME_FACE_OVERLAP:
            kept.append(region)
    return kept


def _on_its_face(region: Region, faces: np.ndarray) -> Region:
    """Replace a point on a face, or an outline of a whole person, by the one face that it lies in or contains."""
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
    """Whether the regions are outdated: they fit the faces better when mirrored, or most of them miss while some faces
    have no region.
    """
    mirrored = regions.copy()
    mirrored[:, 0] = width - regions[:, 0] - regions[:, 2]
    as_drawn, in_mirror = (overlaps(boxes, faces).max(1, initial=0) for boxes in (regions, mirrored))
    hits = len(same_faces(regions, faces))
    if in_mirror.mean() > max(as_drawn.mean() + 0.15, 0.45):
        return True
    return len(regions) > 1 and 2 * hits < len(regions) and len(faces) > hits
