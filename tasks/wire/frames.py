"""Finding the copies of one exposure. Indexes propose a few photos for each new one, and their sketches decide."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage import faces, frames, index
from storage.archive import Archive, Batches
from storage.frames import Copy, Placement, Twin
from tasks.faces.geometry import boxes_of, same_faces
from tasks.runner import Runner
from tasks.wire import sketch

BY_LAYOUT, BY_FACE = 5, 3  # photos proposed for each new one, and for each of its faces
LIKE_LAYOUT, LIKE_FACE = 0.6, 0.3  # the least cosine of two layouts; the most distance between two faces
BATCH = 512  # photos: a sketch's corners are found once in each batch, but one batch takes only one core
_SPANS = ((0, 1), (0, 0.8), (0.1, 0.9), (0.2, 1))
CROPS = np.array(
    [(left, top, right, bottom) for (left, right), (top, bottom) in product(_SPANS, repeat=2)]
)  # whole first

Pair = tuple[str, str]


def find_frames(archive: Archive, runner: Runner) -> None:
    if frames.any_new(archive):
        batches = Batches.of(list(_proposed(archive).items()), BATCH)
        for compared, links in runner.in_batches(compare_batch, batches, archive, label="Finding copies"):
            frames.add(archive, compared, _joined(archive, links))
    if photo_ids := frames.untwinned(archive):
        frames.replace_twins(archive, _twins(archive, photo_ids))


def _proposed(archive: Archive) -> dict[str, set[str]]:
    """For each new photo, those that it may be a copy of. A pair is listed once."""
    table = frames.sketched(archive)
    ids, new = table["photo_id"].to_numpy(), np.flatnonzero(table["new"].to_numpy())
    proposed: dict[str, set[str]] = {photo_id: set() for photo_id in ids[new]}
    located = faces.photos_of(archive)
    faceless = np.flatnonzero(~pc.is_in(table["photo_id"], located["photo_id"].combine_chunks()).to_numpy())
    pairs = [(ids[a], ids[b]) for a, b in _by_layout(archive, table["photo_id"], new, faceless)]
    if len(fresh := located.filter(pc.is_in(located["photo_id"], table["photo_id"].take(new).combine_chunks()))):
        found = index.FaceIndex(archive)
        photo_at = np.full(len(found.face_ids) + 1, None)
        photo_at[found.rows_of(located["face_id"])] = located["photo_id"].to_numpy()
        rows = np.setdiff1d(found.rows_of(fresh["face_id"]), [-1])
        near, distance = found.nearest(found.vectors(rows), BY_FACE + 1)
        pairs += [
            (photo_at[rows[n]], photo_at[near[n, k]]) for n, k in np.argwhere((distance < LIKE_FACE) & (near >= 0))
        ]
    for a, b in pairs:
        if a != b and a not in proposed.get(b, ()):
            proposed[a].add(b)
    return proposed


def _by_layout(archive: Archive, ids: pa.ChunkedArray, new: np.ndarray, faceless: np.ndarray) -> list[tuple[int, int]]:
    """Crops of the new photos are sought among whole ones. Where the new one is the crop, its faces find the whole.

    So only a photo without faces needs its own crops in the index.
    """
    owner = np.r_[np.arange(len(ids)), faceless.repeat(len(CROPS) - 1)]
    crop = np.r_[np.zeros(len(ids), int), np.tile(np.arange(1, len(CROPS)), len(faceless))]

    def looks(photos: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((at, sketch.looks(layouts, CROPS)) for at, layouts in frames.layouts(archive, ids.take(photos)))

    def read(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((at, each[np.arange(len(at)), crop[rows[at]]]) for at, each in looks(owner[rows]))

    held, pairs = index.Index(archive, "layouts", index.keys_of(ids)[owner] * len(CROPS) + crop, read), []
    for at, each in looks(new):
        found, distance = held.nearest(each.reshape(-1, each.shape[2]), BY_LAYOUT + 1)
        for photo, far, near in zip(new[at], distance.reshape(len(at), -1), found.reshape(len(at), -1), strict=True):
            order = np.argsort(far, kind="stable")
            others = dict.fromkeys(owner[near[order][far[order] ** 2 < 2 - 2 * LIKE_LAYOUT]].tolist())
            pairs += [(photo, other) for other in list(others)[: BY_LAYOUT + 1]]
    return pairs


def compare_batch(proposed: list[tuple[str, set[str]]], archive: Archive) -> tuple[list[str], dict[Pair, Placement]]:
    """The photos that were compared, and where each lies in its copies."""
    pairs = [(min(a, b), max(a, b)) for a, others in proposed for b in others]  # the same, whichever came first
    drawn = frames.drawn(archive, {photo_id for pair in pairs for photo_id in pair})
    sketches = {d.photo_id: sketch.Sketch(d.edges, d.width, boxes_of(d.faces), boxes_of(d.erased)) for d in drawn}
    placed = {(a, b): sketch.placement(sketches[a], sketches[b]) for a, b in sorted(pairs) if {a, b} <= sketches.keys()}
    return [photo_id for photo_id, _ in proposed], {pair: where for pair, where in placed.items() if where}


def _joined(archive: Archive, links: dict[Pair, Placement]) -> list[Copy]:
    """The frames that these links touch. A frame is named after its least photo_id, whatever the order of arrival."""
    ids = {photo_id for pair in links for photo_id in pair}
    copies = {photo_id: Copy(photo_id=photo_id, frame_id=photo_id) for photo_id in ids}
    copies |= {copy.photo_id: copy for copy in frames.copies(archive, ids)} if ids else {}
    for (a, b), a_in_b in links.items():
        move = copies[a].reversed().then(a_in_b).then(copies[b])
        old, new = copies[a].frame_id, copies[b].frame_id
        if old < new:
            old, new, move = new, old, move.reversed()
        for copy in [copy for copy in copies.values() if copy.frame_id == old != new]:
            copies[copy.photo_id] = Copy(*astuple(copy.then(move)), photo_id=copy.photo_id, frame_id=new)  # type: ignore[misc]
    return list(copies.values())


def _twins(archive: Archive, photo_ids: list[str]) -> list[Twin]:
    copies, of_photo = frames.copies(archive, photo_ids), defaultdict(list)
    for face in sorted(faces.in_photos(archive, [copy.photo_id for copy in copies]), key=lambda face: face.face_id):
        of_photo[face.photo_id].append(face)
    seen: dict[str, tuple[list[str], np.ndarray]] = {}  # each frame's faces so far, and their boxes in it
    twins = []
    for copy in sorted(copies, key=lambda copy: copy.photo_id):
        own, (ids, known) = of_photo[copy.photo_id], seen.get(copy.frame_id, ([], np.zeros((0, 4))))
        boxes = copy.moved(boxes_of(own))
        matched = same_faces(boxes, known)
        twins += [
            Twin(f.face_id, f.photo_id, ids[matched[n]] if n in matched else f.face_id) for n, f in enumerate(own)
        ]
        unmatched = [n for n in range(len(own)) if n not in matched]
        seen[copy.frame_id] = ids + [own[n].face_id for n in unmatched], np.vstack([known, boxes[unmatched]])
    return twins
