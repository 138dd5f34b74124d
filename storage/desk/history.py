"""Who decided what."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from storage.archive import AMONG, Archive
from storage.desk import PAGE, has_word, words_in
from storage.subjects.decisions import Entry

_DAY = re.compile(r"\b\d{4}-\d\d(?:-\d\d)?\b")  # a day, or a whole month


@dataclass(frozen=True)
class Action:
    action_id: int | None  # None for a withdrawal, which is not in the log of decisions
    decided_at: datetime
    editor: str | None
    undone_by: str | None
    undone_at: datetime | None
    entries: list[Entry]
    file: str | None  # the name of its first photo's file
    is_withdrawn: bool  # true if all its photos are withdrawn
    faces: list[str]  # the ids of a few of its faces that still exist


# A search looks through `said`. It has each person's present name, and the name that they had at the time.
_ENTRIES = """
WITH
    entries AS (
        FROM _stored_decisions WHERE kind <> 'undo'
        UNION ALL BY NAME
        SELECT 'withdraw' AS kind, suppressed_at AS decided_at, editor, photo_id FROM _stored_suppressions
        WHERE kind = 'photo' AND (editor IS NOT NULL OR photo_id NOT IN (SELECT photo_id FROM _stored_copies
            WHERE frame_id IN (SELECT frame_id FROM _stored_copies JOIN _stored_suppressions USING (photo_id)
                WHERE editor IS NOT NULL)))
    ),
    undos AS (SELECT undoes AS action_id, editor AS undone_by, decided_at AS undone_at FROM _stored_decisions),
    file_names AS (
        SELECT photo_id, parse_filename(arg_max(path, sequence)) AS file
        FROM _stored_deliveries SEMI JOIN entries USING (photo_id) GROUP BY 1
    )
SELECT d AS entry, d.*, undone_by, undone_at, file, photo_id IN (SELECT photo_id FROM _withdrawn) AS is_withdrawn,
    concat_ws(' ', editor, undone_by, d.person, e.person, other, file) AS said
FROM entries d LEFT JOIN undos USING (action_id) LEFT JOIN file_names USING (photo_id)
LEFT JOIN _edits e ON old_id = d.person_id"""
_ACTIONS = f"""
SELECT action_id, decided_at, min(editor) AS editor, min(undone_by) AS undone_by, min(undone_at) AS undone_at,
    list(entry ORDER BY sequence) AS entries, arg_min(file, coalesce(sequence, 0)) AS file,
    bool_and(coalesce(is_withdrawn, false)) AS is_withdrawn,
    coalesce((list(DISTINCT face_id) FILTER (face_id IS NOT NULL AND NOT is_withdrawn))[:6], []) AS faces
FROM ({_ENTRIES}) GROUP BY action_id, decided_at"""


def search(archive: Archive, text: str, page: int) -> list[Action]:
    """Find actions by editor, person, file name or day, the latest first."""
    conditions = [f"bool_or({has_word('said', word)})" for word in words_in(_DAY.sub(" ", text))]
    for day in _DAY.findall(text):
        conditions.append(
            f"(starts_with(decided_at::VARCHAR, '{day}') OR starts_with(min(undone_at)::VARCHAR, '{day}'))"
        )
    query = f"{_ACTIONS} HAVING {' AND '.join(conditions) or 'true'} ORDER BY decided_at DESC LIMIT {PAGE + 1} OFFSET ?"
    return archive.records(Action, query, page * PAGE)


def by_id(archive: Archive, action_id: int) -> Action | None:
    return archive.record(Action, f"{_ACTIONS} HAVING action_id = ?", action_id)


def last_of(archive: Archive, editor: str | None) -> int | None:
    """Return the id of the editor's latest action that can still be undone."""
    query = "SELECT max(action_id) FROM _decisions ANTI JOIN _withdrawn USING (photo_id) WHERE editor = ?"
    return archive.values(query, editor)[0]


@dataclass(frozen=True)
class Change:
    action_id: int
    editor: str


def changes_since(archive: Archive, decision: int, face_ids: Collection[str], person_id: str = "") -> list[Change]:
    """Return the actions and undos after `decision` on these faces (in any copy), or on this person's name or id."""
    return archive.records(
        Change,
        f"""SELECT DISTINCT action_id, editor FROM _stored_decisions
        WHERE sequence > ? AND coalesce(undoes, action_id) IN (
            SELECT action_id FROM _stored_decisions
            WHERE (kind IN ('rename', 'identify') AND person_id = ?) OR face_id {AMONG} OR face_id IN (
                SELECT face_id FROM _stored_twins
                WHERE twin_id IN (SELECT twin_id FROM _stored_twins WHERE face_id {AMONG})
            )
        ) ORDER BY 1""",
        decision,
        person_id,
        list(face_ids),
        list(face_ids),
    )
