"""An archive: reading a snapshot, and the two locks."""

import contextlib
import os
import socket
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import duckdb

from storage import catalogue, views
from storage.catalogue import Catalogue, File, Settings
from storage.errors import CutlineError, is_interruption

if TYPE_CHECKING:
    import pyarrow as pa
    from filelock import BaseFileLock

T = TypeVar("T")
JOB_MEMORY = "1GB"  # past this, a job's queries spill to disk
AMONG = "IN (SELECT unnest(?::VARCHAR[]))"  # for a parameter that is a list of texts


def database(memory: str | None = JOB_MEMORY) -> duckdb.DuckDBPyConnection:
    """A connection to an empty database in memory, which downloads nothing.

    Starting one costs as much as a small query, so jobs' queries share one. They make only temporary tables.
    """
    db = _shared().cursor() if memory == JOB_MEMORY else _started(memory)
    db.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return db


def _started(memory: str | None, **config: Any) -> duckdb.DuckDBPyConnection:
    spill = Path(tempfile.gettempdir(), f"cutline-{uuid.uuid4().hex}")
    config |= {"autoinstall_known_extensions": False, "temp_directory": str(spill)}
    config["scheduler_process_partial"] = True  # or Ctrl-C waits for the end of a task, which may be the whole query
    return duckdb.connect(config=config | ({"memory_limit": memory} if memory else {}))


@cache
def _shared() -> duckdb.DuckDBPyConnection:
    return _started(JOB_MEMORY, enable_external_file_cache=False)  # a cache would keep what `forget` erases


def result(
    db: duckdb.DuckDBPyConnection, query: str, parameters: Sequence[Any], tables: Mapping[str, "pa.Table"]
) -> "pa.Table":
    for name, table in tables.items():
        db.register(name, table)
    # `sql` would bind the query twice, which is a third of a small one's time.
    db.execute(f"CREATE OR REPLACE TEMP TABLE answer AS {query}", parameters)
    return db.sql("FROM answer").to_arrow_table()


def records(kind: type[T], rows: "pa.Table | pa.RecordBatch") -> list[T]:
    """Each row as a dataclass. A field without its column, or a value of another type, is an error."""
    reader: Any = _reader(kind)  # type: ignore[arg-type]
    return [reader.validate_python(row) for row in rows.to_pylist(maps_as_pydicts="strict")]


@cache
def _reader(kind: type) -> object:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@dataclass(frozen=True)
class Batches(Generic[T]):
    """Work to do, a few things at a time."""

    total: int
    each: Iterable[list[T]]


class Archive:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("CUTLINE_ARCHIVE") or "archive").expanduser().absolute()

    def exists(self) -> bool:
        return (self.folder / catalogue.NAME).exists()

    def require(self) -> "Archive":
        self.catalogue()
        if not self.exists():
            raise CutlineError(
                f"There is no archive at {self.folder}. Name one with --archive, or begin with `cutline run`."
            )
        return self

    def catalogue(self) -> Catalogue:
        return Catalogue.load(self.folder)

    def settings(self) -> Settings:
        return self.catalogue().settings

    def connect(self, queries: str | None = None, memory: str | None = JOB_MEMORY) -> duckdb.DuckDBPyConnection:
        """A database with the latest snapshot's views: all, or for speed only those that `queries` name."""
        wanted = None if queries is None else views.named_in(queries)
        db = database(memory)
        db.execute(views.script(views.standalone(self.catalogue(), self.folder, wanted), deferred=True))
        return db

    def read(self, attempt: Callable[[], T]) -> T:
        """`attempt`, made again if `forget` deletes the files of its snapshot meanwhile."""
        while True:
            before = self.catalogue()
            try:
                return attempt()
            except duckdb.Error:
                if all((self.folder / file.name).exists() for file in before.files) or before == self.catalogue():
                    with self.naming_damage():
                        raise

    def table(self, query: str, *parameters: Any, **tables: "pa.Table") -> "pa.Table":
        """A query's result. It may read `tables` by their names, beside the views."""

        whole = views.with_sources(query)

        def attempt() -> "pa.Table":
            with self.connect(views.stored_in(whole)) as db:
                return result(db, whole, parameters, tables)

        return self.read(attempt)

    def records(self, kind: type[T], query: str, *parameters: Any) -> list[T]:
        return records(kind, self.table(query, *parameters))

    def record(self, kind: type[T], query: str, *parameters: Any) -> T | None:
        return next(iter(self.records(kind, query, *parameters)), None)

    def batches(self, kind: type[T], size: int, query: str, *parameters: Any) -> "Batches[T]":
        rows = self.table(query, *parameters)
        return Batches(len(rows), (records(kind, batch) for batch in rows.to_batches(size)))

    def values(self, query: str, *parameters: Any) -> list[Any]:
        return self.table(query, *parameters).column(0).to_pylist()

    def commit_lock(self) -> "BaseFileLock":
        return self._lock("commit.lock")

    @contextlib.contextmanager
    def job(self, name: str, wait: float = 0) -> Iterator[None]:
        """Be the archive's one job, within `wait` minutes. It may call others, and the lock dies with its process."""
        self.catalogue()  # a newer format is refused before anything is written
        lock = self._lock("job.lock")
        try:
            lock.acquire(timeout=max(1, 60 * wait))
        except TimeoutError:
            held = f"was still held after {wait:g} minutes" if wait else "is held"
            raise CutlineError(f"The archive's job lock {held} by {self._holder()}. Try again when it ends.") from None
        try:
            if lock.lock_counter == 1:
                since = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
                who = f"`{name}` (process {os.getpid()} on {socket.gethostname()}, since {since})"
                (self.folder / "job.txt").write_text(who, encoding="utf-8")
            with self.naming_damage():
                yield
        finally:
            lock.release()

    def busy_with(self) -> str | None:
        """The job that holds the lock, if another process or thread does."""
        try:
            with self._lock("job.lock").acquire(timeout=0):
                return None
        except TimeoutError:
            return self._holder()

    @contextlib.contextmanager
    def naming_damage(self) -> Iterator[None]:
        """Readers fail in many ways on a damaged file, and few of those say which file it is."""
        try:
            yield
        except Exception as error:
            explained = isinstance(error, CutlineError | BrokenPipeError) or is_interruption(error)
            if not explained:
                self.refuse_damaged(self.catalogue().files)
            raise

    def refuse_damaged(self, files: Iterable[File]) -> None:
        if found := next(filter(None, (file.damage(self.folder) for file in files)), None):
            raise CutlineError(
                f"In {self.folder}, {found}. Restore it from a backup; `cutline check` lists any others."
            )

    def _holder(self) -> str:
        path = self.folder / "job.txt"
        return path.read_text(encoding="utf-8") if path.exists() else "another job"

    def _lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock  # a query takes no lock, and starts sooner without it

        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / name, is_singleton=True)
