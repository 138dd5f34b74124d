"""What an editor is shown: the queue, people, and the history of decisions."""

from dataclasses import dataclass
from datetime import datetime

from storage.archive import Archive
from storage.decisions import Entry
from storage.faces import Box
from storage.people import Person

PAGE = 120
# One copy of a frame's face stands for all.
_QUEUE = """FROM (
    FROM _proposals LEFT JOIN (SELECT face_id, twin_id FROM _stored_twins) USING (face_id)
    WHERE status IN ('given', 'doubtful') QUALIFY face_id = min(face_id) OVER (PARTITION BY coalesce(twin_id, face_id))
)"""


@dataclass(frozen=True)
class Proposal(Person):
    face_id: str
    status: str
    confidence: float
    face_share: float
    misplaced: bool
    runner_up: str | None
    runner_up_confidence: float | None


@dataclass(frozen=True)
class Shown(Box):
    """A face, and the name that stands."""

    face_id: str
    person_id: str | None
    person: str | None
    mention: str | None
    origin: str | None
    confidence: float | None


@dataclass(frozen=True)
class Card(Person):
    faces: int
    unconfirmed: int
    face_id: str | None  # their surest


@dataclass(frozen=True)
class Action:
    action_id: int
    decided_at: datetime
    editor: str
    undone: bool
    entries: int
    mixed: bool  # its entries say different things
    first: Entry
    faces: list[str]


def queue(archive: Archive, skip: int, count: int) -> list[Proposal]:
    """Proposed names that no editor has answered, the most useful first."""
    return archive.records(Proposal, f"{_QUEUE} ORDER BY usefulness DESC, face_id LIMIT ? OFFSET ?", count, skip)


def queue_length(archive: Archive) -> int:
    return int(archive.values(f"SELECT count(*) {_QUEUE}")[0])


def proposal(archive: Archive, face_id: str) -> Proposal | None:
    return archive.record(Proposal, "FROM _proposals WHERE status IN ('given', 'doubtful') AND face_id = ?", face_id)


def faces_in(archive: Archive, photo_id: str, also: str) -> list[Shown]:
    """From left to right. `also` is among them even if it was marked as no face."""
    return archive.records(
        Shown,
        """FROM _stored_faces LEFT JOIN _names USING (face_id, photo_id)
        WHERE photo_id = $1 AND (face_id = $2 OR face_id IN (SELECT face_id FROM _faces WHERE photo_id = $1))
        ORDER BY x""",
        photo_id,
        also,
    )


def surest_faces(archive: Archive, person_id: str, apart_from: str) -> list[str]:
    query = """SELECT face_id FROM _names WHERE person_id = ? AND photo_id <> ?
        ORDER BY confidence DESC, origin, face_id LIMIT 8"""
    return archive.values(query, person_id, apart_from)


def people(archive: Archive, search: str, page: int = 0) -> list[Card]:
    return archive.records(
        Card,
        f"""SELECT person_id, person, count(face_id) AS faces, count(face_id) FILTER (origin = 'run') AS unconfirmed,
            arg_max(face_id, (confidence, face_id)) FILTER (face_id IS NOT NULL) AS face_id
        FROM people
        LEFT JOIN (SELECT * EXCLUDE (person) FROM _names SEMI JOIN _photos USING (photo_id)) USING (person_id)
        WHERE contains(strip_accents(lower(person)), strip_accents(lower(?))) GROUP BY ALL ORDER BY faces DESC, person
        LIMIT {PAGE + 1} OFFSET ?""",
        search,
        page * PAGE,
    )


def faces_of(archive: Archive, person_id: str, page: int) -> tuple[int, list[Shown]]:
    """How many they have, and a page of them, the least certain first."""
    theirs = "FROM named_faces WHERE person_id = ?"
    query = f"{theirs} ORDER BY origin <> 'run', confidence, face_id LIMIT {PAGE + 1} OFFSET ?"
    [total] = archive.values(f"SELECT count(*) {theirs}", person_id)
    return total, archive.records(Shown, query, person_id, page * PAGE)


def history(archive: Archive, page: int) -> list[Action]:
    return archive.records(
        Action,
        f"""SELECT action_id, min(decided_at) AS decided_at, min(editor) AS editor, count(*) AS entries,
            action_id NOT IN (SELECT action_id FROM _decisions) AS undone, arg_min(d, sequence) AS first,
            count(DISTINCT (kind, person, if(face_id IS NULL, other, ''))) > 1 AS mixed,
            coalesce((list(face_id ORDER BY sequence) FILTER (face_id IS NOT NULL))[:6], []) AS faces
        FROM _stored_decisions d WHERE kind <> 'undo' GROUP BY 1 ORDER BY 1 DESC LIMIT {PAGE + 1} OFFSET ?""",
        page * PAGE,
    )


@dataclass(frozen=True)
class Group:
    number: int
    faces: list[str]
    total: int  # of groups


def groups(archive: Archive, skip: int, count: int) -> list[Group]:
    """The current run's groups of faces that are still unnamed, the largest first."""
    return archive.records(
        Group,
        """SELECT number, list(face_id ORDER BY face_id) AS faces, count(*) OVER () AS total
        FROM _current_groups SEMI JOIN _faces USING (face_id) ANTI JOIN _names USING (face_id)
        GROUP BY number HAVING count(*) > 1 ORDER BY count(*) DESC, number LIMIT ? OFFSET ?""",
        count,
        skip,
    )
