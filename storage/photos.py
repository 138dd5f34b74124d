"""Photos, and the files that deliver them."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from storage import upkeep
from storage.archive import Archive, Batches
from storage.catalogue import Models
from storage.commit import commit
from storage.errors import CutlineError
from storage.faces import Box, Face
from storage.people import Mention
from storage.vectors import vector_table


@dataclass(frozen=True)
class Region(Box):
    """A face that a file's metadata names."""

    name: str
    name_id: str


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What was found at a path. `schema.py` explains the fields."""

    path: str
    photo_id: str
    sequence: int = 0  # given as it is stored
    stamp: str | None = None
    entry: str | None = None
    source_id: str | None = None
    caption: str | None = None
    credit: str | None = None
    date: dt.date | None = None
    keywords: list[str] = field(default_factory=list)
    extra: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    reader: str | None = None
    wording: str | None = None
    worded_at: dt.datetime | None = None
    modified_at: dt.datetime | None = None
    warning: str | None = None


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


@dataclass(frozen=True)
class Reject:
    path: str
    source: str
    stamp: str | None
    entry: str | None
    reason: str
    rejected_at: dt.datetime


@dataclass(frozen=True)
class Respelling:
    photo_id: str
    name_id: str
    former_id: str


@dataclass
class Batch:
    deliveries: list[Delivery] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    faces: list[Face] = field(default_factory=list)
    deep: dict[str, np.ndarray] = field(default_factory=dict)  # by face_id
    respellings: list[Respelling] = field(default_factory=list)


@dataclass(frozen=True)
class Twin:
    """One of several files of a photo."""

    path: str
    fresh: bool
    overruled: bool  # a fresh file that words the photo differently was taken instead


@dataclass(frozen=True)
class _Stored:
    sequence: int
    pictures: set[str]
    faces: set[str]


_PHOTOS = "FROM _photos JOIN _stored_pictures USING (photo_id)"
_AMONG = "IN (SELECT unnest(?::VARCHAR[]))"


def add(archive: Archive, batch: Batch, models: Models | None = None) -> tuple[int, int]:
    """Store a batch, and give how many pictures and faces were new: batches in flight together may share some."""
    photo_ids = [delivery.photo_id for delivery in batch.deliveries] if batch.pictures else []
    [stored] = archive.records(
        _Stored,
        f"""SELECT (SELECT coalesce(max(sequence), 0) FROM _stored_deliveries) AS sequence,
            (SELECT coalesce(list(photo_id), []) FROM _stored_pictures WHERE photo_id {_AMONG}) AS pictures,
            (SELECT coalesce(list(face_id), []) FROM _stored_faces WHERE photo_id {_AMONG}) AS faces""",
        photo_ids,
        photo_ids,
    )
    pictures = {p.photo_id: p for p in batch.pictures if p.photo_id not in stored.pictures}
    faces = {face.face_id: face for face in batch.faces if face.face_id not in stored.faces}
    with commit(archive) as change:
        change.add("pictures", list(pictures.values()))
        change.add("faces", list(faces.values()))
        change.add("deep", vector_table("face_id", {face_id: batch.deep[face_id] for face_id in faces}))
        change.add("deliveries", [replace(d, sequence=n) for n, d in enumerate(batch.deliveries, stored.sequence + 1)])
        change.add("rejects", batch.rejects)
        change.add("respellings", _with_earlier(archive, batch.respellings))
        if pictures:
            change.set(models=models)
    upkeep.compact(archive)
    return len(pictures), len(faces)


def _with_earlier(archive: Archive, new: list[Respelling]) -> list[Respelling]:
    """A spelling that follows another also follows those that came before that."""
    query = f"FROM _stored_respellings WHERE photo_id {_AMONG}"
    old = archive.records(Respelling, query, [r.photo_id for r in new]) if new else []
    chained = [(a, b) for a in old for b in new if (a.photo_id, a.name_id) == (b.photo_id, b.former_id)]
    return list({*new, *(replace(b, former_id=a.former_id) for a, b in chained)} - set(old))


def last_delivery(archive: Archive) -> int:
    return int(archive.values("SELECT coalesce(max(sequence), 0) FROM _stored_deliveries")[0])


def twins_since(archive: Archive, sequence: int) -> Batches[Twin]:
    """The files of the photos that have several, one of them delivered after `sequence`."""
    return archive.batches(
        Twin,
        8192,
        """SELECT path, sequence > $1 AS fresh,
            fresh AND count(DISTINCT wording) FILTER (sequence > $1) OVER (PARTITION BY photo_id) > 1
                AND path NOT IN (SELECT path FROM _photos) AS overruled
        FROM _files
        QUALIFY count(*) OVER (PARTITION BY photo_id) > 1 AND max(sequence) OVER (PARTITION BY photo_id) > $1""",
        sequence,
    )


def drop_paths(archive: Archive, paths: Sequence[str]) -> None:
    """Record that their files have moved away."""
    with commit(archive) as change:
        first = last_delivery(archive) + 1 if paths else 0
        change.add("deliveries", [{"path": path, "sequence": n} for n, path in enumerate(paths, first)])


def captioned(archive: Archive, readers: Collection[str | None], size: int) -> Batches[Delivery]:
    """The files whose captions these readers read. In order, so that to store them again changes no precedence."""
    query = f"FROM _files WHERE caption IS NOT NULL AND coalesce(reader, '') {_AMONG} ORDER BY sequence"
    return archive.batches(Delivery, size, query, [reader or "" for reader in readers])


def readers(archive: Archive) -> set[str | None]:
    return set(archive.values("SELECT DISTINCT reader FROM _files WHERE caption IS NOT NULL"))


def files_of(archive: Archive, photo_ids: Collection[str]) -> list[Delivery]:
    return archive.records(Delivery, f"FROM _files WHERE photo_id {_AMONG} ORDER BY sequence", list(photo_ids))


def ids(archive: Archive) -> np.ndarray:
    """Every stored picture's, sorted, as bytes: a tenth of the memory of a set."""
    column = archive.table("SELECT photo_id FROM _stored_pictures ORDER BY 1").column(0)
    return np.concatenate([np.empty(0, "S20"), *(np.array(chunk.to_pylist(), "S20") for chunk in column.chunks)])


def paths(archive: Archive) -> dict[str, str]:
    """Each file's photo_id."""
    return dict(zip(*archive.table("SELECT path, photo_id FROM _files").to_pydict().values(), strict=True))


def any_from(archive: Archive, folder: object, *, elsewhere: bool = False) -> bool:
    return bool(archive.values("SELECT 1 FROM _files WHERE starts_with(path, ?) <> ? LIMIT 1", f"{folder}/", elsewhere))


def first(archive: Archive, count: int | None = None) -> list[Photo]:
    return archive.records(Photo, f"{_PHOTOS} ORDER BY photo_id LIMIT ?", count)


def by_id(archive: Archive, photo_id: str) -> Photo | None:
    return archive.record(Photo, f"{_PHOTOS} WHERE photo_id = ?", photo_id)


def find(archive: Archive, photo: str) -> Photo:
    """By its photo_id, a path of it, or its id in a manifest."""
    path = Path(photo).expanduser()
    found = archive.records(
        Photo,
        f"""{_PHOTOS}
        WHERE photo_id IN (SELECT photo_id FROM _files WHERE $1 IN (photo_id, source_id) OR path IN ($2, $3))""",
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
