"""Faces that wait for an answer: one at a time, and in groups."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from storage.archive import AMONG, Archive
from storage.people import Person

_NARROWING = {
    "since": "photo_id IN (SELECT photo_id FROM _stored_pictures WHERE ingested_at::DATE >= ?)",
    "taken": "photo_id IN (SELECT photo_id FROM _photos WHERE date = ?)",
    "source": "photo_id IN (SELECT photo_id FROM _photos WHERE contains(lower(concat(path, agency)), lower(?)))",
    "person_ids": f"person_id {AMONG}",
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
    person_ids: list[str] | None = None

    def conditions(self) -> dict[str, object]:
        return {_NARROWING[name]: value for name, value in vars(self).items() if value not in (None, "")}


@dataclass(frozen=True)
class Waiting:
    face_id: str
    photo_id: str


@dataclass(frozen=True)
class Group:
    number: int
    faces: list[str]
    total: int  # of groups


def heads(
    archive: Archive, count: int, to: Narrowing | None = None, faces: Collection[str] = (), photos: Collection[str] = ()
) -> list[Waiting]:
    """Proposed names that no editor has answered, the most useful first, apart from these faces and photos."""
    left_out = {f"face_id NOT {AMONG}": list(faces), f"photo_id NOT {AMONG}": list(photos)}
    given = (to or Narrowing()).conditions() | {condition: ids for condition, ids in left_out.items() if ids}
    query = f"{_queue_where(given)} ORDER BY usefulness DESC, face_id LIMIT {count}"
    return archive.records(Waiting, query, *given.values())


def length(archive: Archive, to: Narrowing) -> int:
    given = to.conditions()
    return int(archive.values(f"SELECT count(*) {_queue_where(given)}", *given.values())[0])


def _queue_where(conditions: Collection[str]) -> str:
    return f"FROM _queue WHERE {' AND '.join(conditions) or 'true'}"


def proposal(archive: Archive, photo_id: str, face_id: str) -> Proposal | None:
    query = "FROM _proposals WHERE photo_id = ? AND face_id = ? ORDER BY confidence DESC"
    return archive.record(Proposal, query, photo_id, face_id)


def groups(archive: Archive, count: int, without: Collection[str] = ()) -> list[Group]:
    """The current run's groups of faces that are still unnamed, the largest first; none with a face of `without`."""
    return archive.records(
        Group,
        f"""SELECT number, list(face_id ORDER BY face_id) AS faces, count(*) OVER () AS total
        FROM _current_groups SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
        WHERE number NOT IN (SELECT number FROM _current_groups WHERE face_id {AMONG})
        GROUP BY number HAVING count(*) > 1 ORDER BY count(*) DESC, number LIMIT ?""",
        list(without),
        count,
    )
