"""Storing what an ingest has read, one batch to a commit. Deliveries are numbered in the order of storing."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from storage.archive import AMONG, Archive, maintenance
from storage.archive.commit import commit
from storage.archive.vectors import vector_table
from storage.disk.features import DEEP, Models
from storage.subjects.faces import Face
from storage.subjects.frames import Sketch
from storage.subjects.photos import Delivery, FeedItem, Picture, Reject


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
    deep: dict[str, np.ndarray] = field(default_factory=dict)  # the faces' vectors, by face_id
    respellings: list[Respelling] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)
    feed_items: list[FeedItem] = field(default_factory=list)


@dataclass(frozen=True)
class _Said:
    photo_id: str
    metadata_hash: str
    notice_text: str | None
    metadata_seen_at: dt.datetime
    modified_at: dt.datetime | None


@dataclass(frozen=True)
class _Stored:
    pictures: set[str]
    faces: set[str]
    sketches: set[str]
    said: list[_Said]


def add(archive: Archive, batch: Batch, models: Models | None = None) -> tuple[int, int]:
    """Store a batch, and return how many pictures and faces were new. Concurrent batches may repeat some."""
    stored = _already(archive, batch)
    last = last_delivery(archive)
    pictures = {p.photo_id: p for p in batch.pictures if p.photo_id not in stored.pictures}
    faces = {face.face_id: face for face in batch.faces if face.face_id not in stored.faces}
    # Metadata that a photo has had before keeps its first time, so a move or a second delivery cannot make it the
    # newest.
    newest_first = sorted(stored.said, key=lambda said: said.metadata_seen_at, reverse=True)
    first = {(said.photo_id, said.metadata_hash, said.notice_text): said for said in newest_first}
    deliveries = [
        replace(d, metadata_seen_at=said.metadata_seen_at, modified_at=said.modified_at)
        if (said := first.get((d.photo_id, d.metadata_hash or "", _notice_text(d))))
        else d
        for d in batch.deliveries
    ]
    with commit(archive) as change:
        change.add("pictures", list(pictures.values()))
        change.add("faces", list(faces.values()))
        change.add(DEEP, vector_table("face_id", {face_id: batch.deep[face_id] for face_id in faces}))
        change.add(
            "sketches", list({s.photo_id: s for s in batch.sketches if s.photo_id not in stored.sketches}.values())
        )
        change.add("deliveries", [replace(d, sequence=n) for n, d in enumerate(deliveries, last + 1)])
        last += len(deliveries)
        change.add("feed_items", [replace(b, sequence=n) for n, b in enumerate(batch.feed_items, last + 1)])
        change.set(deliveries_made=last + len(batch.feed_items))
        change.add("rejects", batch.rejects)
        change.add("respellings", _with_earlier(archive, batch.respellings))
        if pictures:
            change.set(models=models)
    maintenance.compact(archive)
    return len(pictures), len(faces)


def _notice_text(delivery: Delivery) -> str | None:
    """Return the instructions of a kill or an embargo, since a notice with other instructions is a new notice."""
    restricts = (delivery.notice or "").endswith("kill") or delivery.embargoed_until
    return delivery.instructions if restricts else None


def _already(archive: Archive, batch: Batch) -> _Stored:
    def listed(what: str, table: str) -> str:
        return f"(SELECT coalesce(list({what}), []) FROM {table} t WHERE photo_id IN (SELECT unnest($1::VARCHAR[])))"

    said = """(SELECT photo_id, metadata_hash, metadata_seen_at, modified_at,
            if(notice LIKE '%kill' OR embargoed_until NOT NULL, instructions, NULL) AS notice_text
        FROM _stored_deliveries WHERE photo_id IN (SELECT unnest($1::VARCHAR[])) AND metadata_hash NOT NULL
        AND follows IS NULL)"""
    query = f"""SELECT {listed("photo_id", "_stored_pictures")} AS pictures,
        {listed("face_id", "_stored_faces")} AS faces,
        {listed("photo_id", "_stored_sketches")} AS sketches, {listed("t", said)} AS said"""
    photo_ids = [delivery.photo_id for delivery in batch.deliveries] + [face.photo_id for face in batch.faces]
    return archive.records(_Stored, query, photo_ids)[0] if batch.pictures else _Stored(set(), set(), set(), [])


def _with_earlier(archive: Archive, new: list[Respelling]) -> list[Respelling]:
    """Extend new respellings by the earlier ones: if A became B, and B now becomes C, then A has become C too."""
    query = f"FROM _stored_respellings WHERE photo_id {AMONG}"
    old = archive.records(Respelling, query, [r.photo_id for r in new]) if new else []
    chained = [(a, b) for a in old for b in new if (a.photo_id, a.name_id) == (b.photo_id, b.former_id)]
    return list({*new, *(replace(b, former_id=a.former_id) for a, b in chained)} - set(old))


def last_delivery(archive: Archive) -> int:
    counted = archive.settings().deliveries_made
    return counted or int(archive.values("SELECT coalesce(max(sequence), 0) FROM _stored_deliveries")[0])


def drop_paths(archive: Archive, paths: Sequence[str]) -> None:
    """Record that the files at these paths have moved away."""
    with commit(archive) as change:
        last = last_delivery(archive)
        change.add("deliveries", [{"path": path, "sequence": n} for n, path in enumerate(paths, last + 1)])
        change.set(deliveries_made=last + len(paths))
