"""An archive's faces through its index: their neighbours, lookalikes and groups."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.groups import groups
from gmsl.naming.lookalikes import Lookalikes, lookalikes
from gmsl.naming.neighbours import Neighbours
from gmsl.naming.strangers import COHORT, Strangers, widening
from storage import slots
from storage.index import BLOCK, FaceIndex
from storage.snapshot import Snapshot
from tasks.naming.problem import quality_of

NEIGHBOURS = 10
LEAST_LIKENESS = 0.3  # of a lookalike that is stored
LEAST_QUALITY = 0.45  # of a face in a group: poor faces resemble each other more than they do their owners


def cohort_of(index: FaceIndex) -> np.ndarray:
    return index.vectors(np.arange(min(COHORT, len(index.face_ids))))  # ids are hashes, so the first are a sample


def crowd_of(index: FaceIndex, rows: np.ndarray, strangers: Strangers) -> np.ndarray:
    cohort = cohort_of(index)
    return np.concatenate([strangers.crowding(index.vectors(some), cohort) for some in _blocks(rows)])


def nearest(index: FaceIndex, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, NEIGHBOURS) other rows, and their distances."""
    found = [index.nearest(index.vectors(some), NEIGHBOURS + 1) for some in _blocks(rows)]
    near, distance = (np.concatenate([block[:, 1:] for block in blocks]) for blocks in zip(*found, strict=True))
    return near, distance


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // BLOCK + 1)


@dataclass(frozen=True)
class Survey:
    """Arrays are (faces,)."""

    faces: pa.Table  # face_id, photo_id
    indexed: np.ndarray  # each face's row of the index
    photo: np.ndarray
    quality: np.ndarray
    crowd: np.ndarray
    neighbours: Neighbours
    strangers: Strangers

    @classmethod
    def of(cls, now: Snapshot, index: FaceIndex, face_ids: pa.ChunkedArray | None = None) -> "Survey":
        """Of all faces; or of these and their neighbours, whose own neighbours are not sought."""
        asked = np.arange(len(index.face_ids)) if face_ids is None else np.setdiff1d(index.rows_of(face_ids), [-1])
        found, distance = nearest(index, asked)
        seen = index.face_ids if face_ids is None else index.face_ids.take(np.union1d(asked, found[found >= 0]))
        faces = slots.described(now, pa.table({"face_id": seen}))
        indexed = index.rows_of(faces["face_id"])
        photo = faces["photo_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        strangers, quality = Strangers.among(cohort_of(index)), quality_of(faces)[1]
        crowd = crowd_of(index, indexed, strangers)
        # The index also holds what is no longer shown: boxes that are no faces, and photos that were replaced.
        place = np.full(len(index.face_ids) + 1, -1, np.int32)
        place[indexed] = np.arange(len(indexed))
        neighbours = Neighbours.none(len(faces), NEIGHBOURS)
        for rank in range(NEIGHBOURS):
            own, other = place[asked], place[found[:, rank]]
            kept = np.flatnonzero((own >= 0) & (other >= 0))
            kept = kept[photo[own[kept]] != photo[other[kept]]]
            own, other = own[kept], other[kept]
            neighbours.face[own, rank] = other
            closeness = strangers.closeness(distance[kept, rank], (crowd[own] + crowd[other]) / 2)
            neighbours.closeness[own, rank] = closeness / widening(quality[own], quality[other])
        return cls(faces.select(["face_id", "photo_id"]), indexed, photo, quality, crowd, neighbours, strangers)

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

    def group_rows(self, named: pa.Table, index: FaceIndex) -> pa.Table:
        """The faces without a name that share a group."""
        rows = np.setdiff1d(np.flatnonzero(self.quality >= LEAST_QUALITY), self.rows_of(named["face_id"]))
        vectors = index.vectors(self.indexed[rows])
        label = groups(self.neighbours.among(rows), vectors, self.strangers, self.crowd[rows], self.photo[rows])
        shared = np.bincount(label)[label] > 1
        return self.faces.take(rows[shared]).append_column("number", pa.array(label[shared], pa.int32()))
