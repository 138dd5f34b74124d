"""People, as cards in a search and on their own pages."""

from collections.abc import Collection
from dataclasses import dataclass

from storage.archive import Archive
from storage.desk import PAGE
from storage.people import Listed, Person


@dataclass(frozen=True)
class Card(Listed):
    faces: int
    unconfirmed: int
    face_id: str | None  # their surest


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
    place: str  # in the order of a person's faces, which no answer about another face changes


def cards(archive: Archive, person_ids: Collection[str] | None, page: int = 0, count: int = PAGE + 1) -> list[Card]:
    """Of these people, or of everyone. Those with the most faces come first."""
    return archive.records(
        Card,
        """SELECT person_id, person, external_id, count(face_id) AS faces,
            count(face_id) FILTER (origin = 'run') AS unconfirmed, arg_max(face_id, confidence) AS face_id
        FROM (FROM people WHERE $1::VARCHAR[] IS NULL OR person_id IN (SELECT unnest($1::VARCHAR[]))) LEFT JOIN (
            SELECT face_id, person_id, origin, confidence FROM _names ANTI JOIN _hidden USING (photo_id)
        ) USING (person_id)
        GROUP BY ALL ORDER BY faces DESC, person, person_id LIMIT $2 OFFSET $3""",
        None if person_ids is None else list(person_ids),
        count,
        page * PAGE,
    )


def duplicates(archive: Archive, count: int) -> list[Duplicate]:
    """Those whose faces agree come first. Each side has its surest faces, suggested ones too."""

    def faces(side: str) -> str:
        return f"""(SELECT coalesce(list(face_id ORDER BY confidence DESC, face_id)[:4], []) FROM theirs
            WHERE theirs.person_id = d.{side})"""

    return archive.records(
        Duplicate,
        f"""WITH theirs AS (
            SELECT face_id, person_id, confidence FROM _names
            UNION SELECT face_id, person_id, confidence FROM _proposals WHERE confidence >= 0.5
        )
        SELECT d.*, {faces("person_id")} AS face_ids, {faces("other_id")} AS other_face_ids
        FROM (FROM _possible_duplicates ORDER BY faces_agree DESC, faces DESC, person_id, other_id LIMIT ?) d
        ORDER BY faces_agree DESC, faces DESC, person_id, other_id""",
        count,
    )


def namesakes_faces(archive: Archive, person_id: str) -> list[str]:
    """The faces that the current run proposes to split off this person."""
    return archive.values("SELECT face_id FROM _namesake_faces WHERE person_id = ? ORDER BY 1", person_id)


def surest_faces(archive: Archive, person_id: str, apart_from: str) -> list[str]:
    query = """SELECT face_id FROM _names ANTI JOIN _hidden USING (photo_id) WHERE person_id = ? AND photo_id <> ?
        ORDER BY confidence DESC, origin, face_id LIMIT 8"""
    return archive.values(query, person_id, apart_from)


def faces_of(archive: Archive, person_id: str, after: str = "") -> tuple[int, list[Tile]]:
    """How many they have, and a page of them, the least certain first."""
    theirs = "FROM _names SEMI JOIN _photos USING (photo_id) WHERE person_id = ?"
    query = f"""SELECT *, printf('%.4f%s', confidence, face_id) AS place {theirs} AND place > ?
        ORDER BY place LIMIT {PAGE + 1}"""
    [total] = archive.values(f"SELECT count(*) {theirs}", person_id)
    return total, archive.records(Tile, query, person_id, after)


def lookalikes_of(archive: Archive, person_id: str) -> list[Tile]:
    query = f"""SELECT face_id, 'run' AS origin, confidence, '' AS place FROM _lookalikes WHERE person_id = ?
        ORDER BY confidence DESC, face_id LIMIT {PAGE}"""
    return archive.records(Tile, query, person_id)


def spellings_of(archive: Archive, person_id: str) -> list[str]:
    return archive.values(
        """SELECT mention FROM _mentions WHERE person_id = $1
        UNION SELECT other FROM _decisions d JOIN _edits e ON d.person_id = old_id
        WHERE kind = 'alias' AND e.person_id = $1 ORDER BY 1""",
        person_id,
    )


def would_be_twice(archive: Archive, person_id: str, face_ids: Collection[str]) -> bool:
    """Whether a photo would have two faces that are settled as theirs, if these were."""
    query = """SELECT 1 FROM (
            SELECT face_id, photo_id FROM _settled WHERE person_id = $1
            UNION SELECT face_id, photo_id FROM _stored_faces WHERE face_id IN (SELECT unnest($2::VARCHAR[]))
        ) GROUP BY photo_id HAVING count(*) > 1 AND bool_or(list_contains($2, face_id))"""
    return bool(archive.values(query, person_id, list(face_ids)))
