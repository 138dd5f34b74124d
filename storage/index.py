"""Indexes of nearest neighbours: of faces by the cosine of their deep features, and of anything else with a key.

They are derived from the Parquet files, and built again when one is missing, damaged or holds something that has gone.
"""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.access import private_write
from storage.archive import Archive
from storage.features import DEEP
from storage.vectors import read_vectors

EXACT_UP_TO = 30_000  # vectors: to search all of them for each takes a few seconds
CELL = 512  # vectors in a cell of a larger index, when it is built
PROBES = 16  # cells searched for each vector
BLOCK = 2**14

Read = Callable[[np.ndarray], Iterable[tuple[np.ndarray, np.ndarray]]]  # for some rows: places in them, and vectors


def folder(archive: Archive) -> Path:
    return archive.folder / "index"


def drop(archive: Archive) -> None:
    shutil.rmtree(folder(archive), ignore_errors=True)


class Index:
    """Over one vector for each of `keys`, which is then known by its row. A job's lock guards the file."""

    def __init__(self, archive: Archive, name: str, keys: np.ndarray, read: Read) -> None:
        import faiss

        self._faiss: Any = faiss  # its stubs lack half of what it has
        self._path, self._keys = folder(archive) / f"{name}.faiss", pa.array(keys)
        self._index = self._brought_up_to_date(keys, read) if len(keys) else None
        self._row = np.append(self._rows(self._held(self._index)) if self._index else [], -1).astype(np.int32)
        self._place = np.argsort(self._row[:-1])

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """(n, d), of unit length. A large index rounds them to 8 bits."""
        return self._index.index.reconstruct_batch(self._place[rows]) if self._index else np.zeros((0, 1), np.float32)

    def nearest(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """(n, count) rows, and their distances, the nearest first. Where there are too few: -1, at distance 2."""
        if not self._index:
            return np.full((len(vectors), count), -1, np.int32), np.full((len(vectors), count), 2, np.float32)
        squared, places = self._index.index.search(vectors, count)
        return self._row[places], np.sqrt(squared.clip(0, 4))

    def _rows(self, keys: np.ndarray) -> np.ndarray:
        return pc.index_in(keys, self._keys).fill_null(-1).to_numpy()

    def _held(self, index: Any) -> np.ndarray:
        return self._faiss.vector_to_array(index.id_map)

    def _brought_up_to_date(self, keys: np.ndarray, read: Read) -> Any:
        index = self._stored() or self._trained(read)
        if len(new := np.flatnonzero(~pc.is_in(keys, pa.array(self._held(index))).to_numpy(False))):
            for at, block in read(new):
                index.add_with_ids(_unit(block), keys[new[at]])
            with private_write(self._path) as draft, draft.open("wb") as file:
                self._faiss.write_index(index, self._faiss.PyCallbackIOWriter(file.write))
        return index

    def _stored(self) -> Any:
        try:
            with self._path.open("rb") as file:
                index = self._faiss.read_index(self._faiss.PyCallbackIOReader(file.read))
        except (OSError, RuntimeError, MemoryError):
            return None
        cells = self._faiss.try_extract_index_ivf(index)
        outgrown = len(self._keys) > (4 * CELL * cells.nlist if cells else EXACT_UP_TO)
        return None if outgrown or (self._rows(self._held(index)) < 0).any() else index

    def _trained(self, read: Read) -> Any:
        size, faiss = len(self._keys), self._faiss
        sample = _unit(np.vstack([block for _, block in read(np.arange(0, size, 12 if size > 12 * CELL else 1))]))
        length = sample.shape[1]
        if size <= EXACT_UP_TO:
            return faiss.index_factory(length, "IDMap,Flat")
        # The cells are found through a graph, or that alone would take the square of the archive's size. Their
        # members are ranked by codes of 4 bits, and the best of those again by 8.
        codes = f"PQ{length if length % 4 else length // 4}x4fs"
        cells = faiss.index_factory(length, f"IVF{size // CELL + 1}_HNSW16,{codes}")
        cells.nprobe, cells.cp.niter, cells.cp.min_points_per_centroid = PROBES, 5, 1
        cells.cp.spherical = True  # around the centre, or the cells near it would draw most of the vectors
        centred = faiss.IndexPreTransform(faiss.CenteringTransform(length), cells)
        refined = faiss.IndexRefine(centred, faiss.index_factory(length, "SQ8"))
        refined.k_factor = 2
        index = faiss.IndexIDMap(refined)
        index.train(sample)
        return index


class FaceIndex(Index):
    """Over every face with deep features, in the order of their ids."""

    def __init__(self, archive: Archive) -> None:
        self.face_ids = archive.table("SELECT face_id FROM _stored_vectors WHERE features = ? ORDER BY 1", DEEP)[0]

        def read(rows: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
            return read_vectors(archive, DEEP, self.face_ids.take(rows))

        super().__init__(archive, archive.catalogue().feature_sets()[DEEP].name, keys_of(self.face_ids), read)

    def rows_of(self, face_ids: pa.ChunkedArray) -> np.ndarray:
        """Their places in `face_ids`; -1 for a face without features."""
        return self._rows(keys_of(face_ids))


def keys_of(ids: pa.ChunkedArray) -> np.ndarray:
    """The last 64 bits of hexadecimal ids."""
    digits = pc.utf8_slice_codeunits(ids, -16).cast(pa.binary(16)).combine_chunks()
    joined = str(digits.buffers()[1] or b"", "ascii")[: 16 * len(ids)]  # far quicker than a string for each
    return np.frombuffer(bytes.fromhex(joined), ">i8").astype(np.int64)


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
