"""Working out which of the sources' files an ingest has to open, because they are new or changed.

The listing goes to a scratch file and is compared in DuckDB, so memory does not grow with it.
"""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from storage.archive import Archive, Batches, records
from storage.archive.commit import commit
from storage.views import literal


class ListedFile(NamedTuple):
    """A file that a source lists. It is a tuple for speed, since a night makes one for every file."""

    path: str
    source: str
    stamp: str | None = None  # its size and time; None if the file could not be examined
    sidecars: tuple[str, ...] = ()
    entry: str | None = None  # its row of a manifest, as JSON
    fault: str | None = None
    is_feed: bool = False  # it may be a NewsML-G2 or ninjs file, and is no photo


@dataclass(frozen=True)
class FileToRead:
    """A listed file that has to be read, with what was last delivered at its path."""

    path: str
    source: str
    stamp: str | None
    sidecars: list[str]
    entry: str | None
    fault: str | None
    is_feed: bool
    disputed: bool  # two rows of a manifest disagree about it
    last_photo: str | None
    last_entry: str | None


REVISION = 4  # raise it when more is read from files, so that every file is opened once again
MISSING = "the file is missing: deliver it, or correct its path"
WITHDRAWN = "it was withdrawn from this archive"

_LISTING = pa.schema(
    dict.fromkeys(ListedFile._fields, pa.string()) | {"sidecars": pa.list_(pa.string()), "is_feed": pa.bool_()}
)
_COMPARE = """
CREATE TEMP VIEW offered AS SELECT *, file_row_number AS number FROM read_parquet({listing}, file_row_number = true);

-- A path that is offered twice is read once, with its last row of a manifest.
CREATE TEMP TABLE repeats AS
SELECT path, list(number ORDER BY entry IS NULL, number DESC)[2:] AS dropped, count(DISTINCT entry) > 1 AS disputed
FROM offered WHERE path IN (SELECT path FROM offered GROUP BY 1 HAVING count(*) > 1) GROUP BY 1;

CREATE TEMP VIEW compared AS
SELECT o.*, d.photo_id AS last_photo, d.entry AS last_entry,
    o.path IN (SELECT path FROM repeats WHERE disputed) AS disputed, r.reason AS last_reason,
    coalesce(r.stamp = o.stamp AND coalesce(o.entry = r.entry, o.entry IS NULL), false) AS still_refused,
    coalesce(d.stamp = o.stamp AND d.revision = {revision} AND coalesce(o.entry = d.entry, o.entry IS NULL), false)
        OR coalesce(o.fault = {missing} AND o.entry = d.entry, false)
        OR coalesce(b.stamp = o.stamp AND b.revision = {revision}, false) AS unchanged
FROM offered o LEFT JOIN _files d USING (path) LEFT JOIN _stored_rejects r USING (path)
LEFT JOIN (
    SELECT path, arg_max(stamp, sequence) AS stamp, max(revision) AS revision FROM _stored_feed_items GROUP BY 1
) b USING (path)
WHERE number NOT IN (SELECT unnest(dropped) FROM repeats);

COPY (SELECT * EXCLUDE (file_row_number) FROM compared WHERE NOT unchanged AND NOT still_refused ORDER BY number)
TO {pending} (ROW_GROUP_SIZE 8192);
"""


@dataclass(frozen=True)
class Plan:
    seen: int
    to_read: int
    still_refused: int
    still_withdrawn: int
    _pending: Path

    def arrivals(self, size: int) -> Batches[FileToRead]:
        def each() -> Iterator[list[FileToRead]]:
            with pq.ParquetFile(self._pending) as file:
                yield from (records(FileToRead, batch) for batch in file.iter_batches(size))

        return Batches(self.to_read, each())


@contextlib.contextmanager
def plan(archive: Archive, sources: Sequence[object], offered: Iterator[ListedFile]) -> Iterator[Plan]:
    with tempfile.TemporaryDirectory(prefix="cutline-") as scratch:
        listing = Path(scratch, "listing.parquet")
        pending = Path(scratch, "pending.parquet")
        _spool(offered, listing)
        with archive.connect(_COMPARE, memory="300MB") as db:
            texts = {"listing": str(listing), "pending": str(pending), "missing": MISSING}
            db.execute(_COMPARE.format(revision=REVISION, **{name: literal(text) for name, text in texts.items()}))
            [(seen,)] = db.sql(
                """SELECT count(*) FILTER (NOT is_feed) FROM offered
                WHERE number NOT IN (SELECT unnest(dropped) FROM repeats)"""
            ).fetchall()
            still_refused, stale = [], []
            if archive.catalogue().rows("rejects"):
                still_refused = db.sql(
                    "SELECT last_reason FROM compared WHERE still_refused AND NOT is_feed"
                ).fetchall()
                # A reject is deleted when its file is to be read again, or its source no longer lists it.
                stale = db.sql(
                    """SELECT path FROM _stored_rejects
                    WHERE (list_contains(?, source) OR path IN (SELECT path FROM offered))
                        AND path NOT IN (SELECT path FROM compared WHERE still_refused)""",
                    params=[list(map(str, sources))],
                ).fetchall()
        with commit(archive) as change:
            if stale:
                change.edit("rejects", "path IN (FROM stale)", stale=pa.table({"path": [path for (path,) in stale]}))
        yield Plan(
            seen, pq.read_metadata(pending).num_rows, len(still_refused), still_refused.count((WITHDRAWN,)), pending
        )


def note_folder(archive: Archive, source: str, inode: int | None) -> None:
    if inode is not None and (folders := archive.settings().folders).get(source) != inode:
        with commit(archive) as change:
            change.set(folders=folders | {source: inode})


def _spool(items: Iterator[ListedFile], path: Path) -> None:
    with pq.ParquetWriter(path, _LISTING, use_dictionary=["source"], write_statistics=False) as writer:
        while some := list(islice(items, 16384)):
            writer.write_table(pa.table(list(zip(*some, strict=True)), schema=_LISTING))
