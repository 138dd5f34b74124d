"""Finding the copies of one exposure, which together are called a frame.

Indexes propose a few candidates for each new photo, and a comparison of their sketches decides.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import Archive, Batches, index
from storage.subjects import faces, frames
from storage.subjects.frames import Copy, Placement, Twin
from tasks.faces.geometry import boxes_of, same_faces
from tasks.runner import Runner
from tasks.wire import sketch
from tasks.wire.drawn_faces import spread_to_new_copies

BY_LAYOUT, BY_FACE = 5, 3  # photos proposed for each new one, and for each of its faces
LIKE_LAYOUT, LIKE_FACE = 0.6, 0.3  # the least cosine of two layouts; the most distance between two faces
BATCH = 512  # photos: a sketch's corners are found once in each batch, but one batch takes only one core
_SPANS = ((0, 1), (0, 0.8), (0.1, 0.9), (0.2, 1))
CROPS = np.array(
    [(left, top, right, bottom) for (left, right), (top, bottom) in product(_SPANS, repeat=2)]
)  # whole first

Pair = tuple[str, str]


@dataclass(frozen=True)
class Comparison:
    photo_id: str  # of a new photo
    pairs: list[
        tuple[frames.SketchWithFaces, frames.SketchWithFaces]
    ]  # it and a possible copy, in order of id, whichever came first


def find_frames(archive: Archive, runner: Runner) -> None:
    if frames.any_new(archive):
        proposed = Batches.of(list(_proposed(archive).items()), BATCH)
        batches = Batches(proposed.total, (_with_sketches(archive, batch) for batch in proposed.each))
        for compared, links in runner.in_batches(compare_batch, batches, label="Finding copies"):
            frames.add(archive, compared, _joined(archive, links))
            if links and archive.settings().faces_drawn:
                spread_to_new_copies(archive, {photo_id for pair in links for photo_id in pair})
    if photo_ids := frames.untwinned(archive):
        frames.replace_twins(archive, _twins(archive, photo_ids))


def _proposed(archive: Archive) -> dict[str, set[str]]:
    """Return, for each new photo, the photos that it may be a copy of. Each pair is listed once."""
    table = frames.sketched(archive)
    ids = table["photo_id"].to_numpy()
    new = np.flatnonzero(table["new"].to_numpy())
    proposed: dict[str, set[str]] = {photo_id: set() for photo_id in ids[new]}
    located = faces.photos_of(archive)
    faceless = np.flatnonzero(~pc.is_in(table["photo_id"], located["photo_id"].combine_chunks()).to_numpy())
    pairs = [(ids[a], ids[b]) for a, b in _by_layout(archive, table["photo_id"], new, faceless)]
    if len(fresh := located.filter(pc.is_in(located["photo_id"], table["photo_id"].take(new).combine_chunks()))):
        searcher = index.of_faces(archive)
        keys = index.keys_of(located["face_id"])
        located_at = index.places_of(searcher.keys(), keys)
        positions = np.setdiff1d(index.places_of(index.keys_of(fresh["face_id"]), searcher.keys()), [-1])
        for some in np.array_split(positions, len(positions) // 2**14 + 1):
            near, distance = searcher.nearest(searcher.vectors(some), BY_FACE + 1)
            face, rank = np.nonzero((distance < LIKE_FACE) & (near >= 0) & (located_at[near] >= 0))
            ends = (located["photo_id"].take(located_at[end]).to_pylist() for end in (some[face], near[face, rank]))
            pairs += zip(*ends, strict=True)
    for a, b in pairs:
        if a != b and a not in proposed.get(b, ()):
            proposed[a].add(b)
    return proposed


def _by_layout(archive: Archive, ids: pa.ChunkedArray, new: np.ndarray, faceless: np.ndarray) -> list[tuple[int, int]]:
    """Find candidates by layout, by searching for crops of the new photos among whole photos.

    If the new photo is itself the crop, its faces find the whole one. So only a photo without faces needs its own crops
    in the index.
    """
    owner = np.r_[np.arange(len(ids)), faceless.repeat(len(CROPS) - 1)]
    crop = np.r_[np.zeros(len(ids), int), np.tile(np.arange(1, len(CROPS)), len(faceless))]

    def looks(photos: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((at, sketch.looks(layouts, CROPS)) for at, layouts in frames.layouts(archive, ids.take(photos)))

    def read(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((at, each[np.arange(len(at)), crop[rows[at]]]) for at, each in looks(owner[rows]))

    keys = index.keys_of(ids)[owner] * len(CROPS) + crop
    searcher, pairs = index.updated(archive, "layouts", keys, read), []
    owner_at = owner[index.places_of(searcher.keys(), keys)]
    for at, each in looks(new):
        found, distance = searcher.nearest(each.reshape(-1, each.shape[2]), BY_LAYOUT + 1)
        for photo, far, near in zip(new[at], distance.reshape(len(at), -1), found.reshape(len(at), -1), strict=True):
            order = np.argsort(far, kind="stable")
            others = dict.fromkeys(owner_at[near[order][far[order] ** 2 < 2 - 2 * LIKE_LAYOUT]].tolist())
            pairs += [(photo, other) for other in list(others)[: BY_LAYOUT + 1]]
    return pairs


def _with_sketches(archive: Archive, proposed: list[tuple[str, set[str]]]) -> list[Comparison]:
    paired = {photo_id for new, others in proposed if others for photo_id in (new, *others)}
    drawn = {one.photo_id: one for one in frames.drawn(archive, paired)}
    return [
        Comparison(new, [(drawn[min(new, other)], drawn[max(new, other)]) for other in sorted(others & drawn.keys())])
        for new, others in proposed
    ]


def compare_batch(comparisons: list[Comparison]) -> tuple[list[str], dict[Pair, Placement]]:
    """Return the photos that were compared, and where each lies in its copies."""
    pairs = {(a.photo_id, b.photo_id): (a, b) for comparison in comparisons for a, b in comparison.pairs}
    sketches = {
        one.photo_id: sketch.Sketch(one.edges, one.width, boxes_of(one.faces), boxes_of(one.erased))
        for pair in pairs.values()
        for one in pair
    }
    placed = {(a, b): sketch.placement(sketches[a], sketches[b]) for a, b in sorted(pairs)}
    return [comparison.photo_id for comparison in comparisons], {pair: at for pair, at in placed.items() if at}


def _joined(archive: Archive, links: dict[Pair, Placement]) -> list[Copy]:
    """Return the frames that these links touch.

    A frame's id is its lowest photo_id, so that it does not depend on the order of arrival.
    """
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
    copies = frames.copies(archive, photo_ids)
    of_photo = defaultdict(list)
    for face in sorted(faces.in_photos(archive, [copy.photo_id for copy in copies]), key=lambda face: face.face_id):
        of_photo[face.photo_id].append(face)
    seen: dict[str, tuple[list[str], np.ndarray]] = {}  # each frame's faces so far, and their boxes in it
    twins = []
    for copy in sorted(copies, key=lambda copy: copy.photo_id):
        own = of_photo[copy.photo_id]
        ids, known = seen.get(copy.frame_id, ([], np.zeros((0, 4))))
        boxes = copy.moved(boxes_of(own))
        matched = same_faces(boxes, known)
        twins += [
            Twin(f.face_id, f.photo_id, ids[matched[n]] if n in matched else f.face_id) for n, f in enumerate(own)
        ]
        unmatched = [n for n in range(len(own)) if n not in matched]
        seen[copy.frame_id] = ids + [own[n].face_id for n in unmatched], np.vstack([known, boxes[unmatched]])
    return twins
