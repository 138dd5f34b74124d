"""People, as cards in a search and on their own pages."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from storage.archive import Archive
from storage.desk import PAGE
from storage.subjects.people import Listed, Person

FaceOrder = Literal["doubt", "quality", "date"]
_SORT_KEYS = {
    "doubt": "printf('%.4f', confidence)",
    "quality": "printf('%.3f', 1 - quality)",
    "date": "printf('%07d', coalesce(DATE '9999-12-31' - date, 9999999))",
}
_EMBARGOED = "photo_id IN (SELECT photo_id FROM _use_status) AS embargoed"


@dataclass(frozen=True)
class Card(Listed):
    faces: int
    unconfirmed: int
    face_id: str | None  # their face of the best quality


@dataclass(frozen=True)
class Duplicate(Person):
    """Two people who may be one."""

    other_id: str
    other: str
    face_ids: list[str]
    other_face_ids: list[str]
    faces_agree: bool


@dataclass(frozen=True)
class Tile:
    face_id: str
    origin: str
    confidence: float
    sort_key: str  # a page begins after a key, not at an offset, so answers do not shift the pages
    embargoed: bool


def cards(archive: Archive, person_ids: Collection[str] | None, page: int = 0, count: int = PAGE + 1) -> list[Card]:
    """Return a page of cards for these people, or for everyone. Those with the most faces come first."""
    return archive.records(
        Card,
        """WITH
            listed AS MATERIALIZED (
                SELECT person_id, p.person, external_id, count(face_id) AS faces,
                    count(face_id) FILTER (origin = 'run') AS unconfirmed
                FROM (FROM people WHERE $1::VARCHAR[] IS NULL OR person_id IN (SELECT unnest($1::VARCHAR[]))) p
                LEFT JOIN (FROM _names ANTI JOIN _hidden USING (photo_id)) USING (person_id)
                GROUP BY ALL ORDER BY faces DESC, p.person, person_id LIMIT $2 OFFSET $3
            ),
            best AS (
                SELECT person_id, arg_max(face_id, (quality * confidence, face_id)) AS face_id
                FROM _names SEMI JOIN listed USING (person_id) ANTI JOIN _use_status USING (photo_id)
                JOIN _face_quality USING (face_id) GROUP BY 1
            )
        FROM listed LEFT JOIN best USING (person_id) ORDER BY faces DESC, person, person_id""",
        None if person_ids is None else list(person_ids),
        count,
        page * PAGE,
    )


def duplicates(archive: Archive, count: int) -> list[Duplicate]:
    """Return pairs who may be one person, with a few faces of each. Pairs whose faces agree come first."""

    def faces(side: str) -> str:
        return f"""(SELECT coalesce(list(face_id ORDER BY confidence DESC, face_id)[:4], []) FROM theirs
            WHERE theirs.person_id = d.{side})"""

    return archive.records(
        Duplicate,
        f"""WITH theirs AS (
            SELECT face_id, person_id, confidence FROM _names
            UNION SELECT face_id, person_id, confidence FROM _proposals WHERE confidence >= 0.1
        )
        SELECT d.*, {faces("person_id")} AS face_ids, {faces("other_id")} AS other_face_ids
        FROM (FROM _possible_duplicates ORDER BY faces_agree DESC, faces DESC, person_id, other_id LIMIT ?) d
        ORDER BY faces_agree DESC, faces DESC, person_id, other_id""",
        count,
    )


def namesakes_faces(archive: Archive, person_id: str) -> list[str]:
    """The faces that the current run proposes to split off this person."""
    return archive.values("SELECT face_id FROM _namesake_faces WHERE person_id = ? ORDER BY 1", person_id)


def best_faces(archive: Archive, person_id: str, apart_from: str) -> list[str]:
    """Return a few of the person's best faces for comparison, from other photos than `apart_from`."""
    query = """SELECT face_id FROM _names ANTI JOIN _use_status USING (photo_id)
        JOIN _face_quality USING (face_id, photo_id)
        WHERE person_id = ? AND photo_id <> ? ORDER BY quality * confidence DESC, face_id LIMIT 4"""
    return archive.values(query, person_id, apart_from)


def faces_of(archive: Archive, person_id: str, order: FaceOrder, after: str = "") -> tuple[int, list[Tile]]:
    """Return how many faces the person has, and the page of faces whose `sort_key` follows `after`."""
    theirs = "FROM _names JOIN (SELECT photo_id, date FROM _photos) USING (photo_id) WHERE person_id = ?"
    query = f"""SELECT face_id, origin, confidence, {_SORT_KEYS[order]} || face_id AS sort_key, {_EMBARGOED}
        FROM ({theirs}) {"JOIN _face_quality USING (face_id, photo_id)" if order == "quality" else ""}
        WHERE sort_key > ? ORDER BY sort_key LIMIT {PAGE + 1}"""
    [total] = archive.values(f"SELECT count(*) {theirs}", person_id)
    return total, archive.records(Tile, query, person_id, after)


def lookalikes_of(archive: Archive, person_id: str) -> list[Tile]:
    query = f"""SELECT face_id, 'run' AS origin, confidence, '' AS sort_key, {_EMBARGOED} FROM _lookalikes
        WHERE person_id = ? ORDER BY confidence DESC, face_id LIMIT {PAGE}"""
    return archive.records(Tile, query, person_id)


def spellings_of(archive: Archive, person_id: str) -> list[str]:
    return archive.values(
        """SELECT mention FROM _mentions WHERE person_id = $1
        UNION SELECT other FROM _decisions d JOIN _edits e ON d.person_id = old_id
        WHERE kind = 'alias' AND e.person_id = $1 ORDER BY 1""",
        person_id,
    )


def would_be_twice(archive: Archive, person_id: str, face_ids: Collection[str]) -> bool:
    """Whether naming these faces as the person would give them two settled faces in one photo."""
    query = """SELECT 1 FROM (
            SELECT face_id, photo_id FROM _settled WHERE person_id = $1
            UNION SELECT face_id, photo_id FROM _stored_faces WHERE face_id IN (SELECT unnest($2::VARCHAR[]))
        ) GROUP BY photo_id HAVING count(*) > 1 AND bool_or(list_contains($2, face_id))"""
    return bool(archive.values(query, person_id, list(face_ids)))
