"""Faces: their boxes, points and features."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from storage.archive import AMONG, Archive, Batches
from storage.archive.commit import commit
from storage.archive.vectors import matrix_table, read_vectors, vector_table
from storage.disk.features import DEEP, FeatureSet, Models

DRAWN_SCORE = 0.5  # the score of a face that an editor or a file drew. Every detector's scores are higher


@dataclass(frozen=True)
class Box:
    """A rectangle, in pixels of the full-size photo as displayed."""

    x: int
    y: int
    w: int
    h: int


@dataclass(frozen=True)
class BoxInPhoto(Box):
    photo_id: str


@dataclass(frozen=True)
class Face(Box):
    face_id: str
    photo_id: str
    points: list[float]  # x and y of the eyes, the nose tip and the mouth corners
    score: float
    sharpness: float | None = None


@dataclass(frozen=True)
class FacesOfPhoto:
    photo_id: str
    path: str
    faces: list[Face]


def count(archive: Archive, features: str | None = None) -> int:
    """Count all stored faces, or only those that have these features."""
    return archive.catalogue().rows(features or "faces")


def by_ids(archive: Archive, face_ids: Collection[str]) -> list[Face]:
    return archive.records(Face, f"FROM _stored_faces WHERE face_id {AMONG}", list(face_ids))


def in_photos(archive: Archive, photo_ids: Collection[str]) -> list[Face]:
    return archive.records(Face, f"FROM _stored_faces WHERE photo_id {AMONG}", list(photo_ids))


def shown_in(archive: Archive, photo_ids: Collection[str]) -> list[Face]:
    """The faces in these photos, without those that an editor has marked as not a face."""
    query = f"""FROM _stored_faces WHERE photo_id {AMONG}
        AND face_id NOT IN (SELECT face_id FROM _face_decisions WHERE kind = 'not_a_face')"""
    return archive.records(Face, query, list(photo_ids))


def drawn_in(archive: Archive, photo_ids: Collection[str]) -> list[Face]:
    return [face for face in shown_in(archive, photo_ids) if face.score == DRAWN_SCORE]


def add_drawn(archive: Archive, drawn: Sequence[Face], vector: np.ndarray, twins: Sequence[object]) -> None:
    """Store one drawn face, as it appears in several copies of a photo. The caller holds the commit lock.

    This only adds files, so it needs no job lock. A box that was drawn before is stored already.
    """
    stored = {face.face_id for face in by_ids(archive, [face.face_id for face in drawn])}
    new = [face for face in drawn if face.face_id not in stored]
    with commit(archive) as change:
        change.add("faces", new)
        change.add(DEEP, vector_table("face_id", {face.face_id: vector for face in new}))
        change.add("twins", twins)
        change.set(faces_drawn=archive.settings().faces_drawn + len(new))


def erased_from(archive: Archive, photo_ids: Collection[str]) -> list[BoxInPhoto]:
    return archive.records(
        BoxInPhoto, f"FROM _stored_suppressions WHERE kind = 'face' AND photo_id {AMONG}", list(photo_ids)
    )


def lacking(archive: Archive, features: str | None) -> Batches[FacesOfPhoto]:
    """Return the faces that lack these features, grouped by photo. With None, return all faces."""
    return archive.batches(
        FacesOfPhoto,
        64,
        """SELECT photo_id, path, list(f) AS faces FROM _stored_faces f JOIN _photos USING (photo_id)
        WHERE face_id NOT IN (SELECT face_id FROM _stored_vectors WHERE features = ?) GROUP BY ALL""",
        features,
    )


def sample(archive: Archive, features: str, size: int | None) -> list[str]:
    """Return ids of faces that have these features. Ids are hashes, so the lowest ones are a random sample."""
    return archive.values("SELECT face_id FROM _stored_vectors WHERE features = ? ORDER BY 1 LIMIT ?", features, size)


def vectors(archive: Archive, features: str, face_ids: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (faces, d) features, and a (faces,) mask of the faces that have any."""
    x = np.zeros((len(face_ids), 0), np.float32)
    known = np.zeros(len(face_ids), bool)
    for rows, block in read_vectors(archive, features, pa.array(face_ids, pa.string())):
        if not x.size:
            x = np.zeros((len(face_ids), block.shape[1]), np.float32)
        x[rows], known[rows] = block, True
    return x, known


def ids(archive: Archive) -> pa.Array:
    return archive.table("SELECT face_id FROM _stored_faces")[0].combine_chunks()


def blocks(archive: Archive, features: str) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """Yield (face ids, vectors) in blocks, for every face that has these features."""
    face_ids = ids(archive)
    return ((face_ids.take(rows), x) for rows, x in read_vectors(archive, features, face_ids))


def replace_vectors(archive: Archive, features: str, face_ids: pa.Array, x: np.ndarray) -> None:
    with commit(archive) as change:
        change.declare(FeatureSet(features, length=x.shape[1]))
        change.edit(features, "face_id IN (FROM new)", new=pa.table({"face_id": face_ids}))
        for start in range(0, len(x), 2**16):
            change.add(features, matrix_table(face_ids[start : start + 2**16], x[start : start + 2**16]))
        change.set(imports=archive.settings().imports + 1)


def record_models(archive: Archive, models: Models) -> None:
    """Update the record of the archive's models, when the user chooses the same ones or moves their file."""
    with commit(archive) as change:
        change.set(models=models)


def declare(archive: Archive, features: FeatureSet) -> None:
    with commit(archive) as change:
        change.declare(features)


def reliability(archive: Archive, face_ids: Collection[str]) -> np.ndarray:
    """Return how far each face's features can be trusted, from 0 to 1."""
    query = f"SELECT face_id, reliability FROM _face_quality WHERE face_id {AMONG}"
    found = dict(zip(*archive.table(query, list(face_ids)).to_pydict().values(), strict=True))
    return np.array([found[face_id] for face_id in face_ids])


def photos_of(archive: Archive) -> pa.Table:
    """Return a table of every face_id with its photo_id."""
    return archive.table("SELECT face_id, photo_id FROM _stored_faces")
