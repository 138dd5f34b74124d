"""Copies of one picture. A frame is all the copies of one exposure, and twins are one face in those copies.

A sketch is a tiny image of a photo's edges and layout, by which copies are recognised.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from storage.archive import AMONG, Archive
from storage.archive.commit import Change, commit
from storage.subjects.faces import Box


@dataclass(frozen=True)
class Placement:
    """A map between two copies: a point of one is at scale * point + (x, y) in the other."""

    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0

    def then(self, outer: "Placement") -> "Placement":
        return Placement(self.scale * outer.scale, self.x * outer.scale + outer.x, self.y * outer.scale + outer.y)

    def reversed(self) -> "Placement":
        return Placement(1 / self.scale, -self.x / self.scale, -self.y / self.scale)

    def moved(self, boxes: np.ndarray) -> np.ndarray:
        return boxes * self.scale + (self.x, self.y, 0, 0)


@dataclass(frozen=True)
class Sketch:
    photo_id: str
    width: int
    layout: bytes
    edges: bytes


@dataclass(frozen=True)
class SketchWithFaces(Sketch):
    faces: list[Box]
    erased: list[Box]


@dataclass(frozen=True)
class Copy(Placement):
    """A photo's placement in the photo whose id names its frame."""

    photo_id: str = ""
    frame_id: str = ""


@dataclass(frozen=True)
class Twin:
    face_id: str
    photo_id: str
    twin_id: str  # equal for one face in all the copies


def sketched(archive: Archive) -> pa.Table:
    """Return the photo_id of every sketch, withdrawn photos' too. `new` marks those that are not yet compared."""
    return archive.table(
        """SELECT photo_id, photo_id NOT IN (SELECT photo_id FROM _stored_compared) AS new
        FROM _stored_sketches ORDER BY photo_id"""
    )


def layouts(archive: Archive, photo_ids: pa.ChunkedArray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of (positions in `photo_ids`, their layouts)."""
    with archive.connect("_stored_sketches") as db:
        db.register("wanted", pa.table({"photo_id": photo_ids, "position": np.arange(len(photo_ids))}))
        found = db.sql("SELECT position, layout FROM _stored_sketches JOIN wanted USING (photo_id)")
        for rows in found.to_arrow_reader(1024):
            yield rows[0].to_numpy(), np.frombuffer(b"".join(rows[1].to_pylist()), np.uint8).reshape(len(rows), -1)


def any_new(archive: Archive) -> bool:
    catalogue = archive.catalogue()
    return catalogue.rows("sketches") > catalogue.rows("compared")


def drawn(archive: Archive, photo_ids: Collection[str]) -> list[SketchWithFaces]:
    return archive.records(
        SketchWithFaces,
        f"""SELECT s.*, coalesce(faces, []) AS faces, coalesce(erased, []) AS erased FROM _stored_sketches s
        LEFT JOIN (SELECT photo_id, list({{x: x, y: y, w: w, h: h}}) AS erased FROM _stored_suppressions
            WHERE kind = 'face' GROUP BY 1) USING (photo_id)
        LEFT JOIN (SELECT photo_id, list({{x: x, y: y, w: w, h: h}}) AS faces FROM _stored_faces
            WHERE photo_id {AMONG} GROUP BY 1)
        USING (photo_id) WHERE photo_id {AMONG}""",
        list(photo_ids),
        list(photo_ids),
    )


def copies(archive: Archive, photo_ids: Collection[str]) -> list[Copy]:
    """Return every photo in these photos' frames. A photo that has no copy has no row."""
    query = f"FROM _stored_copies WHERE frame_id IN (SELECT frame_id FROM _stored_copies WHERE photo_id {AMONG})"
    return archive.records(Copy, query, list(photo_ids))


def add(archive: Archive, compared: Sequence[str], changed: Sequence[Copy]) -> None:
    """Record which photos were compared, and the changed frames. Those lose their twins, to be matched again."""
    with commit(archive) as change:
        for table in ("copies", "twins") if changed else ():
            change.edit(
                table, "photo_id IN (FROM photos)", photos=pa.table({"id": [copy.photo_id for copy in changed]})
            )
        change.add("copies", changed)
        change.add("compared", [{"photo_id": photo_id} for photo_id in compared])


def untwinned(archive: Archive) -> list[str]:
    """Return the copies that have a face which is not yet matched with the faces of their frame's other copies."""
    if not archive.catalogue().rows("copies"):
        return []
    return archive.values(
        """SELECT DISTINCT photo_id FROM _stored_faces
        SEMI JOIN _stored_copies USING (photo_id) ANTI JOIN _stored_twins USING (face_id)"""
    )


def twin_ids(archive: Archive, photo_ids: Collection[str]) -> dict[str, str]:
    """The twin_id of each face in these photos, by face_id."""
    twins = archive.records(Twin, f"FROM _stored_twins WHERE photo_id {AMONG}", list(photo_ids))
    return {twin.face_id: twin.twin_id for twin in twins}


def replace_twins(archive: Archive, twins: Sequence[Twin]) -> None:
    with commit(archive) as change:
        change.edit(
            "twins",
            "face_id IN (FROM faces)",
            faces=pa.table({"id": pa.array([t.face_id for t in twins], pa.string())}),
        )
        change.add("twins", twins)


def redraw(change: Change, photo_ids: Collection[str], edit: Callable[[SketchWithFaces], bytes]) -> None:
    """Replace the edges in these photos' sketches by the result of `edit`."""
    old = drawn(change.archive, photo_ids)
    if old:
        change.edit("sketches", "photo_id IN (FROM photos)", photos=pa.table({"id": [s.photo_id for s in old]}))
        change.add("sketches", [Sketch(s.photo_id, s.width, s.layout, edit(s)) for s in old])
