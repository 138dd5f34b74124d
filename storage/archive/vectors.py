"""Reading and writing feature vectors as NumPy arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from storage.archive import Archive, database, maintenance
from storage.archive.commit import commit
from storage.disk.schema import columns


def vector_table(key: str, vectors: Mapping[str, np.ndarray]) -> pa.Table:
    values = pa.array([np.asarray(vector, np.float32) for vector in vectors.values()], pa.list_(pa.float32()))
    return pa.table({key: pa.array(vectors, pa.string()), "vector": values})


def add_vectors(archive: Archive, table: str, vectors: Mapping[str, np.ndarray]) -> None:
    with commit(archive) as change:
        change.add(table, vector_table(_key(table), vectors))
    maintenance.compact(archive)


def read_vectors(
    archive: Archive, table: str, ids: pa.Array | pa.ChunkedArray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of (positions in `ids`, their vectors). An id that has no vector is left out."""
    files = [archive.folder / file.name for file in archive.catalogue().files_of(table)]
    if not files or not len(ids):
        return
    stored = pa.chunked_array([chunk for path in files for chunk in _column(path, _key(table)).chunks])
    with database() as db:
        db.register("stored", pa.table({"id": stored, "n": np.arange(len(stored))}))
        db.register("wanted", pa.table({"id": ids, "position": np.arange(len(ids))}))
        found = db.sql("SELECT n, position FROM stored JOIN wanted USING (id)").fetchnumpy()
    positions, at = np.full(len(stored), -1), 0
    positions[found["n"]] = found["position"]
    for path in files:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                here = positions[at : (at := at + file.metadata.row_group(group).num_rows)]
                if (wanted := here >= 0).any():
                    values = file.read_row_group(group, ["vector"]).column(0).combine_chunks().flatten()
                    yield here[wanted], values.to_numpy().reshape(len(here), -1)[wanted]


def _key(table: str) -> str:
    return next(iter(columns(table)))


def _column(path: Path, name: str) -> pa.ChunkedArray:
    with pq.ParquetFile(path) as file:
        return file.read([name]).column(0)


def matrix_table(face_ids: pa.Array | pa.ChunkedArray, x: np.ndarray) -> pa.Table:
    return pa.table({"face_id": face_ids, "vector": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})
