"""Searching the index for faces' nearest neighbours in the whole archive."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gmsl.naming.groups import groups, independent_parts
from gmsl.naming.neighbours import LIKELY, NEIGHBOURS, Neighbours, add_reverse_neighbours
from gmsl.naming.shards import joined, map_arrays
from gmsl.naming.strangers import COHORT, Strangers, widening
from storage.archive import Archive, index
from storage.archive.index import Searcher, face_ids_of, keys_of, places_of
from storage.jobs import naming_input
from tasks.workers import ArrayStore, Workers

BLOCK = 2**14  # faces that are searched for at once. It is fixed, since the rounding of a distance depends on it


@dataclass(frozen=True)
class NearestFaces:
    """Some faces, together with their neighbours.

    The neighbours' own neighbours are not searched. The arrays are (faces,).
    """

    keys: np.ndarray  # a hash of each face's id
    vectors: np.ndarray  # (faces, d) deep features of unit length. It may be a file, which supports only indexing
    photo: np.ndarray  # a row of `photo_ids`
    photo_ids: pa.Array
    quality: np.ndarray
    crowding: np.ndarray
    neighbours: Neighbours  # its arrays may be files too
    strangers: Strangers

    @classmethod
    def of(
        cls, archive: Archive, photo_ids: pa.Table, searcher: Searcher, workers: Workers, array_store: ArrayStore
    ) -> "NearestFaces":
        """Find the neighbours of the faces in these photos. The result needs the `array_store`, but not the index."""
        indexed = searcher.keys()
        asked = places_of(keys_of(naming_input.faces_in(archive, photo_ids)["face_id"]), indexed)
        asked = np.sort(asked[asked >= 0])
        found, distance = _search(asked, searcher, workers)
        searcher.release()
        add_reverse_neighbours(asked, found, distance)
        is_seen = np.zeros(len(indexed) + 1, bool)
        is_seen[asked] = is_seen[found] = True

        # The index also holds hidden faces: boxes that an editor said are not faces, and the faces of killed photos.
        shown = naming_input.described(archive, face_ids_of(indexed[is_seen[:-1]]))
        keys = keys_of(shown["face_id"])
        quality = shown["reliability"].to_numpy()
        position = places_of(keys, indexed)
        photos = shown["photo_id"].combine_chunks().dictionary_encode()
        photo = photos.indices.to_numpy()
        cohort = _cohort(searcher, indexed)
        vectors = array_store.stacked(map(searcher.vectors, _blocks(position)))
        searcher.release()
        strangers = Strangers.among(cohort)
        crowding = joined(workers.map(_crowding, _blocks(np.arange(len(keys))), vectors, strangers, cohort))
        row = np.full(len(indexed) + 1, -1, np.int32)
        row[position] = np.arange(len(position))

        neighbours = Neighbours.none(len(keys), NEIGHBOURS)
        for some in _blocks(np.arange(len(asked))):
            own, other = row[asked[some]], row[found[some]]
            is_kept = (other >= 0) & (photo[other] != photo[own, None])
            closeness = strangers.closeness(distance[some], (crowding[own, None] + crowding[other]) / 2)
            neighbours.face[own] = np.where(is_kept, other, -1)
            neighbours.closeness[own] = is_kept * closeness / widening(quality[own, None], quality[other])
        neighbours = map_arrays(array_store, neighbours)
        return cls(keys, vectors, photo, photos.dictionary, quality, crowding, neighbours, strangers)

    def rows_of(self, face_ids: pa.ChunkedArray) -> np.ndarray:
        """Return each face's row, or -1 for a face without deep features."""
        return places_of(keys_of(face_ids), self.keys)

    def table(self, rows: np.ndarray) -> pa.Table:
        return pa.table({"face_id": face_ids_of(self.keys[rows]), "photo_id": self.photo_ids.take(self.photo[rows])})

    def grouped(self, rows: np.ndarray, links: Neighbours, workers: Workers) -> np.ndarray:
        """Cluster these faces. Return each one's label, which is the position in `rows` of one member of its group."""
        parts = independent_parts(links, workers.shard_size // 4)
        label = np.arange(len(rows))
        shards = ((links.among(part), rows[part], self.crowding[rows[part]], self.photo[rows[part]]) for part in parts)
        for part, found in zip(parts, workers.map(_groups, shards, self.vectors, self.strangers), strict=True):
            label[part] = part[found]
        return label


def likely_the_same(face_ids: pa.ChunkedArray, searcher: Searcher, workers: Workers) -> tuple[np.ndarray, pa.Array]:
    """Return pairs of a row of `face_ids` and the id of another face that is probably the same person's."""
    indexed = searcher.keys()
    position = places_of(keys_of(face_ids), indexed)
    cohort = _cohort(searcher, indexed)
    rows = np.flatnonzero(position >= 0)
    strangers = Strangers.among(cohort)
    found, distance = _search(position[rows], searcher, workers)
    crowding = np.concatenate([strangers.crowding(searcher.vectors(some), cohort) for some in _blocks(position[rows])])
    face, rank = np.nonzero((strangers.closeness(distance, crowding[:, None]) > LIKELY) & (found >= 0))
    return rows[face], face_ids_of(indexed[found[face, rank]])


def _cohort(searcher: Searcher, keys: np.ndarray) -> np.ndarray:
    """Return a sample of the archive's vectors. Ids are hashes, so the faces with the lowest ids are a fair sample."""
    order = keys.view(np.uint64)
    lowest = np.argpartition(order, COHORT)[:COHORT] if len(keys) > COHORT else np.arange(len(keys))
    return searcher.vectors(lowest[np.argsort(order[lowest])])


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // BLOCK + 1)


def _search(positions: np.ndarray, searcher: Searcher, workers: Workers) -> tuple[np.ndarray, np.ndarray]:
    """Return the (faces, k) positions and distances of these faces' neighbours.

    The arrays are filled block by block, since concatenating the blocks would take twice the memory.
    """
    found = np.empty((len(positions), NEIGHBOURS), np.int32)
    distance = np.empty(found.shape, np.float32)
    results = workers.map(_nearest, _blocks(positions), searcher)
    for rows, result in zip(_blocks(np.arange(len(positions))), results, strict=True):
        found[rows], distance[rows] = result
    return found, distance


def _nearest(positions: np.ndarray, searcher: Searcher) -> tuple[np.ndarray, np.ndarray]:
    index.use_one_thread()
    found, distance = searcher.nearest(searcher.vectors(positions), NEIGHBOURS + 1)
    return found[:, 1:], distance[:, 1:]  # the first is the face itself


def _crowding(rows: np.ndarray, vectors: np.ndarray, strangers: Strangers, cohort: np.ndarray) -> np.ndarray:
    return strangers.crowding(vectors[rows], cohort[:])


def _groups(
    shard: tuple[Neighbours, np.ndarray, np.ndarray, np.ndarray], vectors: np.ndarray, strangers: Strangers
) -> np.ndarray:
    links, rows, crowding, photo = shard
    return groups(links, vectors[rows], strangers, crowding, photo)
