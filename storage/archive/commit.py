"""Commits, which are the only way in which an archive changes."""

import contextlib
import logging
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import is_dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storage import views
from storage.archive import Archive, database
from storage.disk import catalogue
from storage.disk.access import OWNER_ONLY, close_to_others, file_mode, make_subfolder, private_write
from storage.disk.atomic import flush_to_disk
from storage.disk.catalogue import Catalogue, File, sha256
from storage.disk.features import FeatureSet
from storage.disk.schema import COLUMN_NAMES_IN_FILES, FORMAT, TABLES, columns
from storage.errors import CutlineError

GROUP_BYTES = 32 * 2**20  # how much is collected in memory for one Parquet row group


@cache
def arrow_schema(table: str) -> pa.Schema:
    with database() as db:
        return db.sql("SET TimeZone = 'UTC'; " + views.scan(table, [], None)).to_arrow_table().schema


class Change:
    """The files to add and to retire, and the new settings. New files are invisible until the commit lists them."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.added: list[File] = []
        self.retired: list[File] = []
        self.updates: dict[str, Any] = {}  # new values for fields of `Settings`
        self.written: list[Path] = []
        self.urgent = False  # delete the retired files at once, not a day later

    def add(self, table: str, rows: Sequence[Any] | pa.Table, tag: str | None = None) -> None:
        """Add rows, given as dataclasses, dictionaries or an Arrow table. A column that the rows lack is null."""
        if not isinstance(rows, pa.Table):
            rows = [_plain(row) for row in rows]
            if unknown := set().union(*rows) - set(columns(table)):
                raise TypeError(f"{table} has no column {min(unknown)}")
            rows = pa.Table.from_pylist(rows, arrow_schema(table))
        self.write(table, rows.to_batches(), tag)

    def set(self, **settings: object) -> None:
        self.updates |= settings

    def declare(self, features: FeatureSet) -> None:
        """Register a feature set, so that a table of its name may be written."""
        declared = self.archive.settings().features
        if features.name not in declared:
            self.set(features=declared | self.updates.get("features", {}) | {features.name: features})

    def retire(self, which: Callable[[File], bool]) -> None:
        self.retired += filter(which, self.archive.catalogue().files)

    def rewrite(self, files: Sequence[File], select: str = "FROM old", **tables: pa.Table) -> None:
        """Replace these files of one table by one file. It holds the result of `select`, which reads them as `old`."""
        self.archive.refuse_damaged(files)  # otherwise the damage would get a valid checksum, and go unnoticed
        table, tag = files[0].table, files[0].tag
        with database() as db:
            for name, values in tables.items():
                db.register(name, values)
            old = views.scan(table, files, self.archive.folder)
            self.write(table, db.sql(f"WITH old AS ({old}) {select}").to_arrow_reader(2048), tag)
        self.retired += files

    def edit(self, table: str, where: str, select: str | None = None, **tables: pa.Table) -> None:
        """Delete the rows that match `where`. With `select`, rewrite the files that hold such rows by that query."""
        with database() as db:
            for name, values in tables.items():
                db.register(name, values)
            for file in self.archive.catalogue().files:
                rows = f"({views.scan(table, [file], self.archive.folder)}) old"
                if file.table == table and db.execute(f"SELECT 1 FROM {rows} WHERE {where} LIMIT 1").fetchall():
                    self.rewrite([file], select or f"FROM old WHERE ({where}) IS NOT TRUE", **tables)

    def write(self, table: str, batches: Iterable[pa.RecordBatch], tag: str | None) -> None:
        """Write the batches as one new file. Without any rows, no file is made."""
        groups = _row_groups(batches)
        if (first := next(groups, None)) is None:
            return
        name = f"data/{table}/{uuid.uuid4().hex[:16]}.parquet"
        path, schema, rows = self.archive.folder / name, arrow_schema(table), 0
        names_in_file = [COLUMN_NAMES_IN_FILES.get(column, column) for column in schema.names]
        file_schema = schema.empty_table().rename_columns(names_in_file).schema
        # Features do not compress, and a dictionary of floats only takes time.
        packing = (
            {"compression": "none", "use_dictionary": False} if "vector" in schema.names else {"compression": "zstd"}
        )
        make_subfolder(path.parent)
        self.written.append(path)
        with (
            path.open("wb") as file,
            pq.ParquetWriter(file, file_schema, write_page_checksum=True, **packing) as writer,
        ):
            for group in chain([first], groups):
                typed = group.select(schema.names).cast(schema)
                writer.write_table(typed.rename_columns(names_in_file), row_group_size=len(group))
                rows += len(group)
        path.chmod(file_mode(path.parent))
        flush_to_disk(path)
        flush_to_disk(path.parent)
        self.added.append(File(table, name, rows, path.stat().st_size, sha256(path), tag))


@contextlib.contextmanager
def commit(archive: Archive) -> Iterator[Change]:
    """Yield a `Change`, and apply it to the latest catalogue. After any error, none of it is applied."""
    change = Change(archive)
    try:
        archive.require()
        yield change
        if change.added or change.retired or change.updates:
            with archive.commit_lock():
                publish(archive, _applied(change, archive.catalogue()))
    except BaseException as error:
        listed = {archive.folder / file.name for file in archive.catalogue().files}
        for path in set(change.written) - listed:
            path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise CutlineError(
                f"Could not write to {archive.folder} ({error.strerror or error}). The archive is whole as of "
                "its last commit: make room or restore access, then run the command again."
            ) from error
        raise


def create(archive: Archive) -> Archive:
    """Create the archive unless it exists. Only its owner can read it."""
    archive.catalogue()  # refuses a folder that has data files but has lost its catalogue
    if not archive.exists():
        archive.folder.mkdir(OWNER_ONLY, parents=True, exist_ok=True)
        with archive.commit_lock():
            publish(archive, archive.catalogue())
        logging.getLogger("cutline").warning("Created a new archive at %s.", archive.folder)
    return archive


def archive_id(archive: Archive) -> str | None:
    if not archive.settings().archive_id:
        with archive.commit_lock():
            publish(archive, archive.catalogue())
    return archive.settings().archive_id


def _own_files(archive: Archive) -> list[Path]:
    """List the files that Cutline made. The user may keep others in the folder, photos included."""
    patterns = ["*.lock", "job.json", "night.json"]
    patterns += [pattern for name in ("data", "index", "cache", "exports") for pattern in (name, f"{name}/**/*")]
    return [path for pattern in patterns for path in archive.folder.glob(pattern)]


def publish(archive: Archive, snapshot: Catalogue) -> None:
    """Make `snapshot` the archive's current state. The caller holds the commit lock."""
    snapshot = replace(snapshot, format=FORMAT)  # later formats have only added tables and columns
    if not snapshot.settings.archive_id:  # a new archive, or one from a release that left archives readable by all
        close_to_others(archive.folder, _own_files(archive))
        snapshot = replace(snapshot, settings=replace(snapshot.settings, archive_id=uuid.uuid4().hex))
    # Both files are written before either is replaced. The catalogue goes first, so after a crash between the two,
    # views.sql is one whole snapshot behind.
    with (
        private_write(archive.folder / "views.sql", durable=True) as views_file,
        private_write(archive.folder / catalogue.NAME, durable=True) as catalogue_file,
    ):
        views_file.write_text(views.script_for_clients(snapshot), encoding="utf-8")
        catalogue_file.write_text(snapshot.dumps(), encoding="utf-8")
    if any((archive.folder / name).exists() for name in snapshot.to_erase()):
        archive.drop_caches()
    for name in snapshot.to_erase():  # this also finishes a `forget` that was killed just here
        (archive.folder / name).unlink(missing_ok=True)


def _applied(change: Change, latest: Catalogue) -> Catalogue:
    gone = set(change.retired)
    if gone - set(latest.files):
        raise CutlineError("Another writer changed the same files, so nothing was written. Try again.")
    kept = {file.name for file in change.added}  # a staged file is retired and added again, without its tag
    retired = latest.retired | {file.name: time.time() for file in gone if file.name not in kept}
    applied = replace(
        latest,
        files=[file for file in latest.files if file not in gone] + change.added,
        retired=dict.fromkeys(retired, 0.0) if change.urgent else retired,
        settings=replace(latest.settings, **change.updates),
    )
    if undeclared := {file.table for file in change.added} - {*TABLES, *applied.feature_sets()}:
        raise TypeError(f"{min(undeclared)} is neither a table of the schema nor a declared feature set")
    return applied


def _plain(value: Any) -> Any:
    """Like `dataclasses.asdict`, but faster, since it does not copy every value."""
    if is_dataclass(value):
        return {name: _plain(field) for name, field in vars(value).items()}
    return list(map(_plain, value)) if isinstance(value, list) and value and is_dataclass(value[0]) else value


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (size := size + batch.nbytes) >= GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)
