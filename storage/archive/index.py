"""Nearest-neighbour indexes: of faces by the cosine of their deep features, and of photos by their layout.

An index is a cache of the Parquet files, in two parts. The large part is memory-mapped and seldom rewritten. New
vectors go into the small part, until that holds a tenth of the whole.
"""

import shutil
import threading
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import Archive
from storage.archive.vectors import read_vectors
from storage.disk.access import private_write
from storage.disk.features import DEEP

EXACT_UP_TO = 30_000  # vectors. Up to here, comparing each with all the others takes only seconds
CELL = 512  # vectors in each cell (inverted list) of a larger index, when it is built
# Cells searched for each vector. With fewer, the first half of the Yahoo photos gets more wrong names in
# benchmarks/neighbours.py than with an exact search.
PROBES = 64
RECENT_SHARE = 0.1

# From row numbers to blocks of (positions among them, vectors).
Read = Callable[[np.ndarray], Iterable[tuple[np.ndarray, np.ndarray]]]


def drop(archive: Archive) -> None:
    shutil.rmtree(archive.folder / "index", ignore_errors=True)


class Searcher:
    """Searches an index's files. Vectors are numbered by position: first in the large part, then in the small one."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._mapped: list[Any] | None = None
        self._mapping = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[list[Path]]]:
        return Searcher, (self._paths,)  # a worker maps the files for itself

    def release(self) -> None:
        """Give back the memory that the files are mapped into. The next use maps them again."""
        self._mapped = None

    def _parts(self) -> list[tuple[Any, int]]:
        """Return each part's faiss index, with the position of its first vector."""
        with self._mapping:
            if self._mapped is None:
                self._mapped = [_faiss().read_index(str(path), _faiss().IO_FLAG_MMAP_IFC) for path in self._paths]
        return list(zip(self._mapped, accumulate((part.ntotal for part in self._mapped), initial=0), strict=False))

    def keys(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.int64), *(_keys_in(part) for part, _ in self._parts())])

    def vectors(self, positions: np.ndarray) -> np.ndarray:
        """Return (n, d) unit vectors. A large index has rounded them to 8 bits."""
        found = np.zeros((len(positions), self._parts()[0][0].d if self._paths else 1), np.float32)
        for part, start in self._parts():
            if (inside := (positions >= start) & (positions < start + part.ntotal)).any():
                found[inside] = part.index.reconstruct_batch(positions[inside] - start)
        return found

    def nearest(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (n, count) positions and distances, the nearest first. A missing neighbour is -1, at distance 2."""
        heap = _faiss().ResultHeap(len(vectors), count)
        for part, start in self._parts():
            squared, positions = part.index.search(vectors, count)
            heap.add_result(squared, np.where(positions < 0, -1, positions + start))
        heap.finalize()
        return heap.I.astype(np.int32), np.sqrt(heap.D.clip(0, 4))


def updated(archive: Archive, name: str, keys: np.ndarray, read: Read, *, in_one_part: bool = False) -> Searcher:
    """Bring an index up to date, so that it has one vector for each of `keys`. The caller holds the job lock.

    `in_one_part` merges the two parts, which takes longer but makes searching faster.
    """
    main, recent = (archive.folder / "index" / f"{name}{suffix}.faiss" for suffix in ("", "-recent"))
    rest = _lacking(main, keys)
    if 0 < len(rest) <= RECENT_SHARE * len(keys) and len(keys) > EXACT_UP_TO and not in_one_part:
        _extend(recent, keys[rest], lambda rows: read(rest[rows]))
        return Searcher([main, recent])
    recent.unlink(missing_ok=True)
    if len(rest):
        _extend(main, keys, read)
    return Searcher([main] if len(keys) else [])


def _lacking(path: Path, keys: np.ndarray) -> np.ndarray:
    """Return the rows of `keys` that the file lacks. A damaged, outgrown or outdated file is deleted first."""
    try:
        index = _faiss().read_index(str(path), _faiss().IO_FLAG_MMAP_IFC)
    except (RuntimeError, MemoryError):
        index = None
    if index:
        rows = np.flatnonzero(~pc.is_in(keys, pa.array(_keys_in(index))).to_numpy(False))
        has_other_keys = len(keys) - len(rows) < index.ntotal
        if _suits(index, len(keys)) and not has_other_keys:
            return rows
    path.unlink(missing_ok=True)
    return np.arange(len(keys))


def _suits(index: Any, size: int) -> bool:
    """Return whether an index can hold this many vectors, and searches as thoroughly as a new one would."""
    cells = _faiss().try_extract_index_ivf(index)
    if not cells:
        return size <= EXACT_UP_TO
    return size <= 4 * CELL * cells.nlist and cells.nprobe == PROBES


def _extend(path: Path, keys: np.ndarray, read: Read) -> None:
    if not len(new := _lacking(path, keys)):
        return
    index = _faiss().read_index(str(path)) if path.exists() else _trained(len(keys), read)
    for at, block in read(new):
        index.add_with_ids(_unit(block), keys[new[at]])
    # Python writes the file, so that a full disk raises OSError.
    with private_write(path) as temporary, temporary.open("wb") as file:
        _faiss().write_index(index, _faiss().PyCallbackIOWriter(file.write))


def _trained(size: int, read: Read) -> Any:
    faiss = _faiss()
    sample = _unit(np.vstack([block for _, block in read(np.arange(0, size, 12 if size > 12 * CELL else 1))]))
    length = sample.shape[1]
    if size <= EXACT_UP_TO:
        return faiss.index_factory(length, "IDMap,Flat")
    # Cells are found through an HNSW graph, also in training, or the time would grow with the square of the size. A
    # cell's members are ranked by 4-bit codes, and the best of them again by 8-bit codes.
    codes = f"PQ{length if length % 2 else length // 2}x4fs"
    cells = faiss.index_factory(length, f"IVF{size // CELL + 1}_HNSW16,{codes}")
    cells.nprobe, cells.cp.niter, cells.cp.min_points_per_centroid = PROBES, 5, 1
    faiss.downcast_index(cells.quantizer).hnsw.efSearch = PROBES
    cells.quantizer_trains_alone = 0
    cells.cp.spherical = True  # otherwise the cells near the centre would attract most of the vectors
    centred = faiss.IndexPreTransform(faiss.CenteringTransform(length), cells)
    refined = faiss.IndexRefine(centred, faiss.index_factory(length, "SQ8"))
    refined.k_factor = 2
    index = faiss.IndexIDMap(refined)
    index.train(sample)
    return index


def of_faces(archive: Archive, *, in_one_part: bool = False) -> Searcher:
    """Return the up-to-date index of all faces that have deep features. Its keys are `keys_of` their ids."""
    face_ids = archive.table("SELECT face_id FROM _stored_vectors WHERE features = ?", DEEP)[0]
    keys = keys_of(face_ids)
    order = np.argsort(keys)  # so that the sample that it is trained on does not depend on the order of arrival

    def read(rows: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        return read_vectors(archive, DEEP, face_ids.take(order[rows]))

    return updated(archive, archive.catalogue().feature_sets()[DEEP].name, keys[order], read, in_one_part=in_one_part)


def use_one_thread() -> None:
    """Limit faiss to one core in the calling thread, whose pool already fills the cores."""
    _faiss().omp_set_num_threads(1)


def keys_of(ids: pa.ChunkedArray) -> np.ndarray:
    """Convert hexadecimal ids to integers, by their last 64 bits."""
    digits = pc.utf8_slice_codeunits(ids, -16).cast(pa.binary(16)).combine_chunks()
    joined = str(digits.buffers()[1] or b"", "ascii")[: 16 * len(ids)]  # far quicker than a string for each
    return np.frombuffer(bytes.fromhex(joined), ">i8").astype(np.int64)


def face_ids_of(keys: np.ndarray) -> pa.Array:
    """Invert `keys_of`, which is possible because a face's id has exactly 64 bits."""
    return pa.array(np.frombuffer(keys.astype(">i8").tobytes().hex().encode(), "S16")).cast(pa.string())


def places_of(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return each key's position in `among`, or -1. Only the shorter array is put in a hash table."""
    if len(among) <= len(keys):
        return pc.index_in(keys, pa.array(among)).fill_null(-1).to_numpy()
    distinct, inverse = np.unique(keys, return_inverse=True)
    wanted = pc.index_in(among, pa.array(distinct)).fill_null(-1).to_numpy()
    places = np.full(len(distinct) + 1, -1)
    places[wanted] = np.arange(len(among))
    return places[inverse].astype(np.int32)


def _keys_in(index: Any) -> np.ndarray:
    return _faiss().vector_to_array(index.id_map)


def _faiss() -> Any:
    import faiss  # imported late, since only jobs need it; typed as Any, since its stubs are incomplete

    return faiss


def _unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
