"""The face index: nearest neighbours by the cosine of deep features.

It is derived from the Parquet files, and built again whenever it is missing, damaged or holds a face that has gone.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from storage.archive import Archive
from storage.vectors import read_vectors

EXACT_UP_TO = 30_000  # faces: to search all of them for each takes a few seconds
CELL = 256  # faces in a cell of a larger index, when it is built
PROBES = 4  # cells searched for each face
BLOCK = 2**16


def drop(archive: Archive) -> None:
    shutil.rmtree(archive.folder / "index", ignore_errors=True)


class FaceIndex:
    """Over every face with deep features. A job's lock guards its file."""

    def __init__(self, archive: Archive) -> None:
        import faiss

        self._faiss: Any = faiss  # its stubs lack half of what it has
        self._archive = archive
        self.face_ids = archive.table("SELECT face_id FROM _stored_vectors WHERE features = 'deep' ORDER BY 1")[0]
        self._keys = _keys(self.face_ids)  # sorted too, as the ids are hexadecimal of one length
        models = archive.settings().models
        self._path = archive.folder / "index" / f"{models.embedder if models else 'none'}.faiss"
        self._index = self._brought_up_to_date() if len(self._keys) else None

    def rows_of(self, face_ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Their places in `face_ids`; -1 for a face without features."""
        return self._rows(_keys(face_ids))

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """(n, d), of unit length, in half precision."""
        found = np.zeros((len(rows), self._index.d if self._index else 0), np.float16)
        for at, block in read_vectors(self._archive, "deep", self.face_ids.take(rows)):
            found[at] = _unit(block)
        return found

    def nearest(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """(n, count) rows, and their distances, the nearest first. Where there are too few: -1, at distance 2."""
        rows, distances = np.full((len(vectors), count), -1, np.int32), np.full((len(vectors), count), 2, np.float32)
        for start in range(0, len(vectors) if self._index else 0, BLOCK):
            some = slice(start, start + BLOCK)
            squared, keys = self._index.search(vectors[some].astype(np.float32), count)  # type: ignore[union-attr]
            rows[some], distances[some] = self._rows(keys.view(np.uint64)), np.sqrt(squared.clip(0, 4))
        return rows, distances

    def _rows(self, keys: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(self._keys, keys)
        return np.where((rows < len(self._keys)) & (np.r_[self._keys, np.uint64(0)][rows] == keys), rows, -1)

    def _brought_up_to_date(self) -> Any:
        index = self._stored() or self._empty()
        held = self._faiss.vector_to_array(index.id_map).view(np.uint64)
        if len(new := np.flatnonzero(~np.isin(self._keys, held))):
            for at, block in read_vectors(self._archive, "deep", self.face_ids.take(new)):
                index.add_with_ids(_unit(block), self._keys[new[at]].view(np.int64))
            self._save(index)
        return index

    def _stored(self) -> Any:
        try:
            with self._path.open("rb") as file:
                index = self._faiss.read_index(self._faiss.PyCallbackIOReader(file.read))
        except (OSError, RuntimeError, MemoryError):
            return None
        cells = self._faiss.try_extract_index_ivf(index)
        outgrown = len(self._keys) > (4 * CELL * cells.nlist if cells else EXACT_UP_TO)
        stale = (self._rows(self._faiss.vector_to_array(index.id_map).view(np.uint64)) < 0).any()
        return None if outgrown or stale else index

    def _empty(self) -> Any:
        sample = self.face_ids[: len(self._keys) // 8 + 1]  # ids are hashes, so the first are as good as any
        x = _unit(np.vstack([block for _, block in read_vectors(self._archive, "deep", sample)]))
        return _trained(x, len(self._keys))

    def _save(self, index: Any) -> None:
        drop(self._archive)
        self._path.parent.mkdir()
        partial = Path(f"{self._path}.part")
        with partial.open("wb") as file:
            self._faiss.write_index(index, self._faiss.PyCallbackIOWriter(file.write))
        partial.replace(self._path)


def of_vectors(x: np.ndarray) -> Any:
    """An index in memory only, whose ids are the rows of `x`."""
    index = _trained(x[::8], len(x))
    index.add_with_ids(x, np.arange(len(x)))
    return index


def _trained(sample: np.ndarray, size: int) -> Any:
    import faiss

    if size <= EXACT_UP_TO:
        return faiss.index_factory(sample.shape[1], "IDMap,Flat")
    # The cells are found through a graph, or that alone would take the square of the archive's size.
    index = faiss.index_factory(sample.shape[1], f"IDMap,IVF{size // CELL + 1}_HNSW16,SQ8")
    cells = faiss.extract_index_ivf(index)
    cells.nprobe, cells.cp.niter, cells.cp.min_points_per_centroid = PROBES, 5, 1
    index.train(sample)
    return index


def _keys(face_ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(face_ids.to_pylist())), ">u8").astype(np.uint64)


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
