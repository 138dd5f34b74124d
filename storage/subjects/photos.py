"""Photos and the files that deliver them: their records, and the queries that read them."""

import datetime as dt
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from storage import views
from storage.archive import AMONG, Archive, Batches
from storage.errors import CutlineError
from storage.subjects.faces import Box
from storage.subjects.people import Mention


@dataclass(frozen=True)
class Region(Box):
    """A face that a file's own metadata names."""

    name: str
    name_id: str


@dataclass(frozen=True, kw_only=True)
class PhotoMetadata:
    """What a file or a feed says about a picture. `schema.py` explains the fields, and those of the subclasses."""

    caption: str | None = None
    credit: str | None = None
    headline: str | None = None
    instructions: str | None = None
    photographer: str | None = None
    agency: str | None = None
    city: str | None = None
    country: str | None = None
    copyright: str | None = None
    usage_terms: str | None = None
    creators: list[str] | None = None
    date: dt.date | None = None
    created: str | None = None
    keywords: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    item_id: str | None = None
    item_key: str | None = None
    version: int | None = None
    issued_at: dt.datetime | None = None
    notice: str | None = None
    embargoed_until: dt.datetime | None = None

    def digest(self) -> str:
        said = {field.name: getattr(self, field.name) for field in fields(PhotoMetadata)}
        said |= {name: value.timestamp() for name, value in said.items() if isinstance(value, dt.datetime)}
        return hashlib.sha256(repr(said).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Delivery(PhotoMetadata):
    """One reading of a photo's file."""

    path: str
    photo_id: str
    sequence: int = 0  # assigned when it is stored
    stamp: str | None = None
    delivered_at: dt.datetime | None = None
    revision: int | None = None
    entry: str | None = None
    source_id: str | None = None
    extra: dict[str, str] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    reader: str | None = None
    caption_date: dt.date | None = None
    date_read: bool | None = None
    follows: str | None = None
    metadata_hash: str | None = None
    metadata_seen_at: dt.datetime | None = None
    modified_at: dt.datetime | None = None
    warning: str | None = None


@dataclass(frozen=True, kw_only=True)
class FeedItem(PhotoMetadata):
    """One version of a feed's item."""

    path: str = ""
    sequence: int = 0
    stamp: str | None = None
    revision: int | None = None
    arrived_at: dt.datetime | None = None
    files: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Picture:
    photo_id: str
    width: int
    height: int
    orientation: int
    ingested_at: dt.datetime


@dataclass(frozen=True)
class Photo(Picture):
    path: str
    caption: str | None
    credit: str | None
    date: dt.date | None
    keywords: list[str]
    source_id: str | None
    headline: str | None
    instructions: str | None
    photographer: str | None
    agency: str | None
    item_id: str | None
    city: str | None
    country: str | None
    copyright: str | None
    usage_terms: str | None
    creators: list[str] | None
    created: str | None
    status: str | None  # killed, withheld or embargoed; None if it may be used
    until: dt.datetime | None  # the end of its embargo, if that has one


@dataclass(frozen=True)
class PhotoState:
    """Where a photo's files are, and whether it may be used. Withdrawn photos have a state too."""

    photo_id: str
    source_id: str | None
    agency: str | None
    agency_id: str | None
    path: str | None
    paths: list[str]  # of all its files
    status: str | None


@dataclass(frozen=True)
class Reject:
    path: str
    source: str
    stamp: str | None
    entry: str | None
    reason: str
    rejected_at: dt.datetime


@dataclass(frozen=True)
class Duplicate:
    """One of several files of a photo."""

    path: str
    fresh: bool
    overruled: bool  # true if another new file of the photo has different metadata, which was taken instead


# Killed and withheld photos are included.
PHOTOS = """FROM _latest_metadata JOIN _stored_pictures USING (photo_id)
    LEFT JOIN (SELECT photo_id, status, until FROM _use_status) USING (photo_id)"""


def duplicates_since(archive: Archive, sequence: int) -> Batches[Duplicate]:
    """Return the files of every photo that has several files, if one of them was delivered after `sequence`."""
    return archive.batches(
        Duplicate,
        8192,
        """SELECT path, sequence > $1 AS fresh,
            fresh AND count(DISTINCT metadata_hash) FILTER (sequence > $1) OVER (PARTITION BY photo_id) > 1
                AND path NOT IN (SELECT path FROM _latest_metadata) AS overruled
        FROM _files
        QUALIFY count(*) OVER (PARTITION BY photo_id) > 1 AND max(sequence) OVER (PARTITION BY photo_id) > $1""",
        sequence,
    )


def captioned(archive: Archive, readers: Collection[str | None], size: int) -> Batches[Delivery]:
    """Return the files whose captions these readers read. They are in order, so storing them again keeps that order."""
    query = f"FROM _files WHERE caption IS NOT NULL AND coalesce(reader, '') {AMONG} ORDER BY sequence"
    return archive.batches(Delivery, size, query, [reader or "" for reader in readers])


def undated(archive: Archive, size: int) -> Batches[Delivery]:
    """Return the files whose captions an earlier release did not search for a date, in order of delivery."""
    return archive.batches(
        Delivery, size, "FROM _files WHERE caption IS NOT NULL AND date_read IS NULL ORDER BY sequence"
    )


def readers(archive: Archive) -> set[str | None]:
    return set(archive.values("SELECT DISTINCT reader FROM _files WHERE caption IS NOT NULL"))


def files_of(archive: Archive, photo_ids: Collection[str]) -> list[Delivery]:
    # `_files` groups all deliveries by path. Evaluating it on only these photos' paths is much quicker.
    query = f"""WITH _stored_deliveries AS (
            FROM _stored_deliveries WHERE path IN (SELECT path FROM _stored_deliveries WHERE photo_id {AMONG})
        )
        FROM ({views.derived()["_files"]}) WHERE photo_id {AMONG} ORDER BY sequence"""
    return archive.records(Delivery, query, list(photo_ids), list(photo_ids))


def ids(archive: Archive, table: str) -> np.ndarray:
    """Return a table's photo ids, sorted and as bytes, which take a tenth of the memory of Python's strings."""
    column = archive.table(f"SELECT photo_id FROM _stored_{table} ORDER BY 1").column(0)
    return np.concatenate([np.empty(0, "S20"), *(np.array(chunk.to_pylist(), "S20") for chunk in column.chunks)])


def paths(archive: Archive) -> dict[str, str]:
    """Return each file's photo_id, by its path."""
    return dict(zip(*archive.table("SELECT path, photo_id FROM files").to_pydict().values(), strict=True))


def any_from(archive: Archive, folder: object, *, elsewhere: bool = False) -> bool:
    return bool(archive.values("SELECT 1 FROM _files WHERE starts_with(path, ?) <> ? LIMIT 1", f"{folder}/", elsewhere))


def states(archive: Archive) -> list[PhotoState]:
    return archive.records(
        PhotoState,
        """SELECT photo_id, source_id, agency, item_id AS agency_id, path, coalesce(paths, []) AS paths, status
        FROM (
            SELECT photo_id, source_id, agency, item_id, path FROM _latest_metadata
            UNION ALL
            (SELECT DISTINCT ON (photo_id) photo_id, source_id, agency, item_id, path
            FROM _withdrawn LEFT JOIN _stored_deliveries USING (photo_id) ORDER BY sequence DESC)
        )
        LEFT JOIN (SELECT photo_id, list(path) AS paths FROM _files GROUP BY 1) USING (photo_id)
        LEFT JOIN _use_status USING (photo_id) ORDER BY path, photo_id""",
    )


def usable(archive: Archive) -> list[Photo]:
    return archive.records(Photo, f"{PHOTOS} WHERE status IS NULL ORDER BY photo_id")


def first(archive: Archive, count: int | None = None) -> list[Photo]:
    return archive.records(Photo, f"{PHOTOS} SEMI JOIN _photos USING (photo_id) ORDER BY photo_id LIMIT ?", count)


def by_id(archive: Archive, photo_id: str) -> Photo | None:
    return archive.record(Photo, f"{PHOTOS} WHERE photo_id = ?", photo_id)


def by_ids(archive: Archive, photo_ids: Sequence[str]) -> list[Photo]:
    """In the order given, each once. An id that the archive lacks is left out."""
    found = {photo.photo_id: photo for photo in archive.records(Photo, f"{PHOTOS} WHERE photo_id {AMONG}", photo_ids)}
    return [found[photo_id] for photo_id in dict.fromkeys(photo_ids) if photo_id in found]


def find(archive: Archive, photo: str) -> Photo:
    """Find a photo by its photo_id, one of its paths, or its id in a manifest or at its agency."""
    path = Path(photo).expanduser()
    found = archive.records(
        Photo,
        f"""{PHOTOS}
        WHERE photo_id IN (SELECT photo_id FROM _files
            WHERE $1 IN (photo_id, source_id, item_id, path) OR path IN ($2, $3))""",
        photo,
        str(path.resolve()),
        str(path.absolute().parent.resolve() / path.name),
    )
    if len(found) != 1:
        how_many = f"{len(found)} photos have the id {photo}" if found else f"There is no photo {photo} in the archive"
        raise CutlineError(f"{how_many}. Give a photo_id or a path from the view `photos`.")
    return found[0]


def latest_rejects(archive: Archive, count: int) -> list[Reject]:
    return archive.records(Reject, "FROM _stored_rejects ORDER BY rejected_at DESC, path LIMIT ?", count)


def withdrawn(archive: Archive) -> set[str]:
    return set(archive.values("SELECT photo_id FROM _stored_suppressions WHERE kind = 'photo'"))
