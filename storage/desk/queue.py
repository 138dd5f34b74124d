"""Faces that wait for an answer: one at a time, and in groups."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from storage.archive import Archive
from storage.people import Person

# One copy of a frame's face stands for all.
_QUEUE = """FROM _proposals WHERE status <> 'settled' AND face_id NOT IN (
    SELECT face_id FROM _proposals JOIN _stored_twins USING (face_id)
    QUALIFY face_id > min(face_id) OVER (PARTITION BY twin_id)
)"""
_NARROWING = {
    "since": "photo_id IN (SELECT photo_id FROM _stored_pictures WHERE ingested_at::DATE >= ?)",
    "taken": "photo_id IN (SELECT photo_id FROM _photos WHERE date = ?)",
    "source": "photo_id IN (SELECT photo_id FROM _photos WHERE contains(lower(concat(path, agency)), lower(?)))",
    "person": "contains(strip_accents(lower(person)), strip_accents(lower(?)))",
}


@dataclass(frozen=True)
class Proposal(Person):
    face_id: str
    photo_id: str
    status: str
    confidence: float
    face_share: float
    misplaced: bool
    runner_up: str | None
    runner_up_confidence: float | None


@dataclass(frozen=True)
class Narrowing:
    since: date | None = None  # ingested on this day or later
    taken: date | None = None
    source: str | None = None  # a part of the path, or of the agency's name
    person: str | None = None


@dataclass(frozen=True)
class Head(Proposal):
    length: int  # of the queue, with this one


@dataclass(frozen=True)
class Group:
    number: int
    faces: list[str]
    total: int  # of groups


def heads(
    archive: Archive, count: int, to: Narrowing | None = None, faces: Collection[str] = (), photos: Collection[str] = ()
) -> list[Head]:
    """Proposed names that no editor has answered, the most useful first, apart from these faces and photos."""
    given = {name: value for name, value in vars(to or Narrowing()).items() if value}
    apart = [f"{column} NOT IN (SELECT unnest(?::VARCHAR[]))" for column in ("face_id", "photo_id")]
    where = " AND ".join([_QUEUE, *apart, *(_NARROWING[name] for name in given)])
    query = f"""WITH waiting AS (SELECT face_id, usefulness {where}),
            first AS (SELECT face_id FROM waiting ORDER BY usefulness DESC, face_id LIMIT {count})
        SELECT *, (SELECT count(*) FROM waiting) AS length FROM _proposals SEMI JOIN first USING (face_id)
        ORDER BY usefulness DESC, face_id"""
    return archive.records(Head, query, list(faces), list(photos), *given.values())


def proposal(archive: Archive, face_id: str) -> Proposal | None:
    return archive.record(Proposal, "FROM _proposals WHERE face_id = ? ORDER BY confidence DESC", face_id)


def groups(archive: Archive, count: int, without: Collection[str] = ()) -> list[Group]:
    """The current run's groups of faces that are still unnamed, the largest first; none with a face of `without`."""
    return archive.records(
        Group,
        """SELECT number, list(face_id ORDER BY face_id) AS faces, count(*) OVER () AS total
        FROM _current_groups SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
        WHERE number NOT IN (SELECT number FROM _current_groups WHERE face_id IN (SELECT unnest(?::VARCHAR[])))
        GROUP BY number HAVING count(*) > 1 ORDER BY count(*) DESC, number LIMIT ?""",
        list(without),
        count,
    )
