"""What an editor is shown: the queue, people, and the history of decisions."""

from storage.archive import Row
from tasks.desk.entries import Query

PAGE = 120

_QUEUE = """
FROM (SELECT * EXCLUDE (mention, person_id, person) FROM _current_proposals WHERE status IN ('given', 'doubtful'))
JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _rejections USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id)
"""


def queue(query: Query, skip: int, count: int) -> list[Row]:
    """Proposed names that no editor has answered, the most useful first. Each row has the queue's `length`."""
    return query(
        f"SELECT *, count(*) OVER () AS length {_QUEUE} ORDER BY usefulness DESC, face_id LIMIT ? OFFSET ?", count, skip
    )


def face(query: Query, face_id: str) -> Row | None:
    """A face with its photo, that photo's faces and mentions, and what the run proposed for it."""
    found = query("SELECT face_id, p.* FROM photos p JOIN _stored_faces USING (photo_id) WHERE face_id = ?", face_id)
    if not found:
        return None
    photo_id = found[0]["photo_id"]
    proposals = query(f"SELECT * {_QUEUE} WHERE face_id = ?", face_id)
    faces = query(
        """SELECT face_id, x, y, w, h, person_id, person, origin, confidence FROM _stored_faces
        LEFT JOIN _names USING (face_id, photo_id)
        WHERE photo_id = $1
            AND (face_id = $2 OR face_id NOT IN (SELECT face_id FROM _verdicts WHERE kind = 'not_a_face'))
        ORDER BY x""",
        photo_id,
        face_id,
    )
    own = next(row for row in faces if row["face_id"] == face_id)
    proposed = proposals[0] if proposals and own["origin"] in (None, "run") else own if own["person"] else None
    return found[0] | {
        "faces": faces,
        "mentions": query("FROM _mentions WHERE photo_id = ? ORDER BY position", photo_id),
        "proposed": proposed,
        "others": query(
            """SELECT face_id FROM _names WHERE person_id = ? AND photo_id <> ?
            ORDER BY confidence DESC, origin, face_id LIMIT 8""",
            proposed and proposed["person_id"],
            photo_id,
        ),
    }


def people(query: Query, search: str, page: int = 0) -> list[Row]:
    return query(
        f"""SELECT person_id, person, count(face_id) AS faces, count(face_id) FILTER (origin = 'run') AS unconfirmed,
            arg_max(face_id, (confidence, face_id)) FILTER (face_id IS NOT NULL) AS face_id
        FROM people
        LEFT JOIN (SELECT * EXCLUDE (person) FROM _names SEMI JOIN _photos USING (photo_id)) USING (person_id)
        WHERE contains(strip_accents(lower(person)), strip_accents(lower(?))) GROUP BY ALL ORDER BY faces DESC, person
        LIMIT {PAGE + 1} OFFSET ?""",
        search,
        page * PAGE,
    )


def faces_of(query: Query, person_id: str, page: int) -> list[Row]:
    return query(
        f"""SELECT face_id, mention, confidence, origin, count(*) OVER () AS total
        FROM _names SEMI JOIN _photos USING (photo_id)
        WHERE person_id = ? ORDER BY origin <> 'run', confidence, face_id LIMIT {PAGE + 1} OFFSET ?""",
        person_id,
        page * PAGE,
    )


def history(query: Query, page: int) -> list[Row]:
    return query(
        f"""SELECT action_id, min(decided_at) AS decided_at, min(editor) AS editor, bool_or(undone) AS undone,
            count(*) AS entries, count(DISTINCT (kind, person, if(face_id IS NULL, other, ''))) > 1 AS mixed,
            first(kind) AS kind, first(person) AS person, first(other) AS other,
            (list(face_id) FILTER (face_id IS NOT NULL))[:6] AS faces
        FROM decisions WHERE kind <> 'undo' GROUP BY 1 ORDER BY 1 DESC LIMIT {PAGE + 1} OFFSET ?""",
        page * PAGE,
    )
