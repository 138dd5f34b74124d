"""The `Archive` class: querying an archive, and locking it for a commit or for a job."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import duckdb

from storage import views
from storage.disk import catalogue
from storage.disk.access import file_mode, make_subfolder, private_write
from storage.disk.catalogue import Catalogue, File, Settings
from storage.errors import CutlineError, is_interruption
from storage.views import view_cache
from storage.views.view_cache import Views

if TYPE_CHECKING:
    import pyarrow as pa
    from filelock import BaseFileLock

T = TypeVar("T")
JOB_MEMORY = "1GB"  # past this, a job's queries spill to disk
SCRATCH = "scratch"  # the folder for a running job's temporary files, which workers must be able to read
AMONG = "IN (SELECT unnest(?::VARCHAR[]))"  # SQL that tests for membership in a list parameter


def database(memory: str | None = JOB_MEMORY) -> duckdb.DuckDBPyConnection:
    """Connect to an empty in-memory DuckDB, which downloads no extensions.

    Starting a database costs as much as a small query, so jobs' queries share one. They create only temporary tables.
    """
    db = _shared().cursor() if memory == JOB_MEMORY else _started(memory)
    db.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    return db


def _started(memory: str | None, **config: Any) -> duckdb.DuckDBPyConnection:
    spill = Path(tempfile.gettempdir(), f"cutline-{uuid.uuid4().hex}")
    config |= {"autoinstall_known_extensions": False, "temp_directory": str(spill)}
    # Otherwise Ctrl-C waits for the current task, which may be the whole query.
    config["scheduler_process_partial"] = True
    return duckdb.connect(config=config | ({"memory_limit": memory} if memory else {}))


@cache
def _shared() -> duckdb.DuckDBPyConnection:
    return _started(
        JOB_MEMORY,
        enable_external_file_cache=False,  # that cache would keep data that `forget` erases
        allocator_background_threads=True,  # or a finished query's memory would stay with the process
    )


def records(kind: type[T], rows: "pa.Table | pa.RecordBatch") -> list[T]:
    """Convert each row to a dataclass. A missing column, or a value of the wrong type, is an error."""
    reader: Any = _reader(kind)  # type: ignore[arg-type]
    return [reader.validate_python(row) for row in rows.to_pylist(maps_as_pydicts="strict")]


@cache
def _reader(kind: type) -> object:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@dataclass(frozen=True)
class Batches(Generic[T]):
    """Items to process, in batches. `total` counts the items, for a progress bar."""

    total: int
    each: Iterable[list[T]]

    @classmethod
    def of(cls, things: list[T], size: int) -> "Batches[T]":
        return cls(len(things), (things[start : start + size] for start in range(0, len(things), size)))


@dataclass(frozen=True)
class JobRecord:
    """Describes the job that took the job lock last. Only the lock itself says whether that job is still alive."""

    holder: str = "another job"
    flow_run_id: str | None = None  # cleared when the run ends, so one that is left over was killed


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

    def subfolder(self, name: str) -> Path:
        return make_subfolder(self.folder / name)

    def catalogue(self) -> Catalogue:
        return Catalogue.load(self.folder)

    def settings(self) -> Settings:
        return self.catalogue().settings

    def queried(self) -> Catalogue:
        """Return the catalogue that queries read. Subclasses may keep to an earlier one."""
        return self.catalogue()

    def views(self) -> Views:
        return Views(self.queried(), self.folder)

    def connect(self, statements: str | None = None, memory: str | None = JOB_MEMORY) -> duckdb.DuckDBPyConnection:
        """Open a database with all the views.

        Given `statements`, create only the views that they name, which is faster.
        """
        current, db = self.views(), database(memory)
        for name in current.names():
            if statements is None or name in views.words_in(statements):
                # Binding a view costs more than most queries on it, so that waits until the view is read.
                db.execute(f"CREATE TEMP VIEW {name} WITH (DEFER_BINDING) AS {current.compiled(f'FROM {name}')}")
        return db

    def read(self, attempt: Callable[[], T]) -> T:
        """Call `attempt`, and retry if `forget` or a newer cache deleted some of its files while it ran."""
        while True:
            before = self.queried()
            cached = view_cache.listing(self.folder)
            try:
                return attempt()
            except duckdb.Error as error:
                erased = before != self.queried() and not all((self.folder / f.name).exists() for f in before.files)
                if f"{self.folder / view_cache.FOLDER}/" in str(error) and cached <= view_cache.listing(self.folder):
                    view_cache.drop(self.folder)  # a cache file is damaged
                if is_interruption(error) or not (erased or cached - view_cache.listing(self.folder)):
                    with self.naming_damage():
                        raise

    def table(self, query: str, *parameters: Any, **tables: "pa.Table") -> "pa.Table":
        """Run a query on the views. It can also read the Arrow `tables`, by their keyword names."""

        def attempt() -> "pa.Table":
            with database() as db:
                for name, table in tables.items():
                    db.register(name, table)
                # `db.sql` would bind the query twice, which takes a third of a small query's time.
                db.execute(f"CREATE TEMP TABLE answer AS {self.views().compiled(query, tables)}", parameters)
                return db.sql("FROM answer").to_arrow_table()

        return self.read(attempt)

    def fill_cache(self, wanted: Iterable[str] = view_cache.CACHED) -> None:
        def attempt() -> None:
            if self.views().missing(wanted):
                with self.lock("cache.lock"), database() as db:
                    self.views().fill(db, wanted)

        self.read(attempt)

    def drop_caches(self) -> None:
        """Delete the view cache, the indexes and scratch files. An erasure must, since they hold names and vectors."""
        with self.lock("cache.lock"):
            for name in (view_cache.FOLDER, "index", SCRATCH):
                shutil.rmtree(self.folder / name, ignore_errors=True)

    def records(self, kind: type[T], query: str, *parameters: Any, **tables: "pa.Table") -> list[T]:
        return records(kind, self.table(query, *parameters, **tables))

    def record(self, kind: type[T], query: str, *parameters: Any) -> T | None:
        return next(iter(self.records(kind, query, *parameters)), None)

    def batches(self, kind: type[T], size: int, query: str, *parameters: Any) -> "Batches[T]":
        rows = self.table(query, *parameters)
        return Batches(len(rows), (records(kind, batch) for batch in rows.to_batches(size)))

    def values(self, query: str, *parameters: Any) -> list[Any]:
        return self.table(query, *parameters).column(0).to_pylist()

    def commit_lock(self) -> "BaseFileLock":
        return self.lock("commit.lock")

    @contextlib.contextmanager
    def job(self, name: str, wait: float = 0) -> Iterator[None]:
        """Hold the job lock, waiting up to `wait` minutes for it. Jobs may nest, and the lock ends with its process."""
        self.require()  # a newer format is refused before anything is written
        lock = self.lock("job.lock")
        try:
            lock.acquire(timeout=max(1, 60 * wait))
        except TimeoutError:
            held = f"was still held after {wait:g} minutes" if wait else "is held"
            raise CutlineError(
                f"The archive's job lock {held} by {self.job_record().holder}. Try again when it ends."
            ) from None
        try:
            if lock.lock_counter == 1:
                since = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
                who = f"`{name}` (process {os.getpid()} on {socket.gethostname()}, since {since})"
                self.update_job_record(holder=who)
            with self.naming_damage():
                yield
        finally:
            lock.release()

    def busy_with(self) -> str | None:
        """Describe the job that holds the lock, if any. This writes nothing, so it works on a read-only archive."""
        try:
            with (self.folder / "job.lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            return self.job_record().holder
        return None

    @contextlib.contextmanager
    def naming_damage(self) -> Iterator[None]:
        """Replace an unexplained error by one that names the damaged file, if there is one.

        Readers rarely say which.
        """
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

    def job_record(self) -> JobRecord:
        path = self.folder / "job.json"
        return JobRecord(**json.loads(path.read_bytes() or b"{}")) if path.exists() else JobRecord()

    def update_job_record(self, **fields: Any) -> None:
        """Change fields of the job record. The caller holds the job lock."""
        record = replace(self.job_record(), **fields)
        with private_write(self.folder / "job.json") as temporary:
            temporary.write_text(json.dumps(asdict(record)), encoding="utf-8")

    def lock(self, name: str) -> "BaseFileLock":
        from filelock import FileLock  # a query takes no lock, and starts sooner without it

        path = self.folder / name
        if not path.exists():
            path.touch()
            path.chmod(file_mode(self.folder))
        return FileLock(path, is_singleton=True)
