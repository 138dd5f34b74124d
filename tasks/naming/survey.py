"""All the archive's faces at once, through its index: their neighbours, lookalikes and groups."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.groups import groups
from gmsl.naming.lookalikes import Lookalikes, lookalikes
from gmsl.naming.neighbours import COHORT, Neighbours, crowding
from storage import slots
from storage.archive import Archive
from storage.index import FaceIndex
from tasks.naming.problem import quality_of

NEIGHBOURS = 10
LEAST_LIKENESS = 0.3  # of a lookalike that is stored
LEAST_QUALITY = 0.45  # of a face in a group: poor faces resemble each other more than they do their owners


@dataclass(frozen=True)
class Survey:
    """Arrays are (faces,)."""

    index: FaceIndex
    faces: pa.Table  # face_id, photo_id
    indexed: np.ndarray  # each face's row of the index
    photo: np.ndarray
    quality: np.ndarray
    crowd: np.ndarray
    neighbours: Neighbours

    @classmethod
    def of(cls, archive: Archive) -> "Survey":
        index, faces = FaceIndex(archive), slots.described_faces(archive)
        indexed, photo = index.rows_of(faces["face_id"]), faces["photo"].to_numpy()
        vectors = index.vectors(indexed)
        crowd = crowding(vectors, vectors[np.random.default_rng(0).permutation(len(vectors))[:COHORT]])
        found, distance = index.nearest(vectors, NEIGHBOURS + 1)
        # The index also holds what is no longer shown: boxes that are no faces, and photos that were replaced.
        place = np.full(len(index.face_ids) + 1, -1, np.int32)
        place[indexed] = np.arange(len(indexed))
        near = np.where(photo[place[found]] == photo[:, None], -1, place[found])[:, 1:]
        distance = np.where(near < 0, np.float32(2), distance[:, 1:] / ((crowd[:, None] + crowd[near]) / 2))
        ids = faces.select(["face_id", "photo_id"])
        return cls(index, ids, indexed, photo, quality_of(faces)[1], crowd, Neighbours(near, distance))

    def rows_of(self, face_ids: pa.ChunkedArray) -> np.ndarray:
        """-1 for a face without deep features."""
        return pc.index_in(face_ids, self.faces["face_id"].combine_chunks()).fill_null(-1).to_numpy()

    def neighbours_among(self, face_ids: pa.ChunkedArray) -> Neighbours:
        return self.neighbours.among(self.rows_of(face_ids))

    def lookalikes(self, named: pa.Table) -> tuple[Lookalikes, pa.Table]:
        """And their face_id, photo_id and person_id. `named` has face_id, person_id and confidence."""
        rows, people = self.rows_of(named["face_id"]), named["person_id"].combine_chunks().dictionary_encode()
        person, sureness = np.full(len(self.faces) + 1, -1), np.zeros(len(self.faces) + 1)
        person[rows], sureness[rows] = people.indices, named["confidence"]
        found = lookalikes(self.neighbours, person[:-1], sureness[:-1], self.quality)
        return found, self.faces.take(found.face).append_column("person_id", people.dictionary.take(found.person))

    def lookalike_rows(self, named: pa.Table) -> pa.Table:
        found, rows = self.lookalikes(named)
        confidence = found.confidence().astype(float).round(4).clip(max=0.9999)
        return rows.append_column("confidence", pa.array(confidence)).filter(confidence >= LEAST_LIKENESS)

    def group_rows(self, named: pa.Table) -> pa.Table:
        """The faces without a name that share a group."""
        rows = np.setdiff1d(np.flatnonzero(self.quality >= LEAST_QUALITY), self.rows_of(named["face_id"]))
        vectors = self.index.vectors(self.indexed[rows])
        label = groups(self.neighbours.among(rows), vectors, self.crowd[rows], self.photo[rows])
        shared = np.bincount(label)[label] > 1
        return self.faces.take(rows[shared]).append_column("number", pa.array(label[shared], pa.int32()))
