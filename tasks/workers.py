"""Running a job's shards on a pool. Large arrays pass through files in the archive's scratch folder."""

import contextlib
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from storage.archive import SCRATCH, Archive
from tasks.pool import Pool, open_pool

T = TypeVar("T")
SHARD_SIZE = 2**17  # edges, whose vectors take 64 MB
SMALL = 2**20  # bytes: an array up to this size is simply copied
WINDOW = 2**26  # bytes of a file that are mapped at once, when rows are picked from all over it


@dataclass(frozen=True)
class OnDisk:
    """An array in a file. It supports only indexing."""

    path: Path
    dtype: np.dtype
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        rows_at_once = max(WINDOW // (self.dtype.itemsize * int(np.prod(self.shape[1:]))), 1)
        if isinstance(rows, slice) or self.shape[0] <= rows_at_once:
            return self._mapped()[rows]
        found = np.empty(rows.shape + self.shape[1:], self.dtype)
        window = rows // rows_at_once
        for number in np.unique(window):
            found[window == number] = self._mapped()[rows[window == number]]
        return found

    def _mapped(self) -> np.ndarray:
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=self.shape))


@dataclass(frozen=True)
class ArrayStore:
    """Moves arrays out of memory into files in a folder, unless they are small."""

    folder: Path
    small: int

    def __call__(self, array: np.ndarray | OnDisk) -> Any:
        return array if isinstance(array, OnDisk) else self.stacked([array])

    def stacked(self, blocks: Iterable[np.ndarray]) -> Any:
        """Concatenate one or more blocks into a file, without holding them all in memory."""
        blocks, held = iter(blocks), []
        for block in blocks:
            held.append(block)
            if sum(one.nbytes for one in held) > self.small:
                return self._written(chain(held, blocks))
        return np.concatenate(held)

    def table(self, rows: pa.RecordBatchReader) -> pa.Table:
        """Return the table mapped from a file, so that only the columns that are read take memory."""
        with self._new_file() as file, pa.ipc.new_stream(file, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return pa.ipc.open_stream(pa.memory_map(file.name)).read_all()

    def _written(self, blocks: Iterable[np.ndarray]) -> OnDisk:
        count = 0
        with self._new_file() as file:
            for block in blocks:
                file.write(np.ascontiguousarray(block).data)
                count += len(block)
        return OnDisk(Path(file.name), block.dtype, (count, *block.shape[1:]))

    def _new_file(self) -> Any:
        self.folder.mkdir(exist_ok=True)
        return (self.folder / uuid.uuid4().hex).open("wb")


class Workers:
    """Implements `gmsl.naming.shards.Workers` on a pool."""

    def __init__(self, pool: Pool, scratch: Path) -> None:
        self.shard_size, self._pool, self._scratch = SHARD_SIZE, pool, scratch
        self._shared: dict[int, tuple[OnDisk, ArrayStore]] = {}  # by the id of an array that is still alive

    def map(self, step: Callable[..., T], shards: Iterable[Any], *shared: Any) -> Iterator[T]:
        # Give back what earlier steps freed, in Arrow's allocator and in numpy's, before this one needs memory.
        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()
        yield from self._pool.map(step, shards, *(map(self._by_reference, shared) if self._pool.is_remote else shared))

    def array_store(self) -> ArrayStore:
        """Return a store whose files are deleted when it is garbage collected."""
        array_store = ArrayStore(self._scratch / uuid.uuid4().hex, SMALL)
        weakref.finalize(array_store, shutil.rmtree, array_store.folder, ignore_errors=True)
        return array_store

    def _by_reference(self, value: Any) -> Any:
        """Replace a large array by a file. Each is written once, however many steps read it."""
        if isinstance(value, np.ndarray) and value.nbytes > SMALL:
            if id(value) not in self._shared:
                array_store = self.array_store()
                self._shared[id(value)] = array_store(value), array_store
                weakref.finalize(value, self._shared.pop, id(value))
            return self._shared[id(value)][0]
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self._by_reference(getattr(value, f.name)) for f in fields(value)})
        return value


@contextlib.contextmanager
def scratch_store(archive: Archive) -> Iterator[ArrayStore]:
    """The caller holds the job lock. If a job is killed, the next ingest deletes what it left in the scratch folder."""
    with tempfile.TemporaryDirectory(dir=archive.subfolder(SCRATCH)) as scratch:
        yield ArrayStore(Path(scratch), SMALL)


@contextlib.contextmanager
def workers_for(archive: Archive, dask: str | None = None) -> Iterator[Workers]:
    with scratch_store(archive) as scratch, open_pool(dask) as pool:
        yield Workers(pool, scratch.folder)
