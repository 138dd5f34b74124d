"""Who decided what."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from storage.archive import Archive
from storage.decisions import Entry
from storage.desk import PAGE, searched, words_in


@dataclass(frozen=True)
class Action:
    action_id: int
    decided_at: datetime
    editor: str
    undone_by: str | None
    entries: int
    mixed: bool  # its entries say different things
    first: Entry
    faces: list[str]


_ACTIONS = """
SELECT action_id, min(decided_at) AS decided_at, min(editor) AS editor, min(undone_by) AS undone_by,
    count(*) AS entries, arg_min(d, sequence) AS first,
    count(DISTINCT (kind, person, if(face_id IS NULL, other, ''))) > 1 AS mixed,
    coalesce((list(face_id ORDER BY sequence) FILTER (face_id IS NOT NULL))[:6], []) AS faces
FROM _stored_decisions d
LEFT JOIN (SELECT undoes AS action_id, min(editor) AS undone_by FROM _stored_decisions GROUP BY 1) USING (action_id)
WHERE kind <> 'undo' GROUP BY 1"""


def search(archive: Archive, text: str, page: int) -> list[Action]:
    """By the editor, the names or the day; the latest first."""
    said = "concat_ws(' ', editor, undone_by, person, other, decided_at::DATE)"
    query = f"{_ACTIONS} HAVING bool_or({searched(said, '?')}) ORDER BY 1 DESC LIMIT {PAGE + 1} OFFSET ?"
    return archive.records(Action, query, words_in(text), page * PAGE)


def by_id(archive: Archive, action_id: int) -> Action | None:
    return archive.record(Action, f"{_ACTIONS} HAVING action_id = ?", action_id)


def who_changed(archive: Archive, face_ids: Collection[str], since: int) -> list[str]:
    """The editors who have decided on these faces or their twins, or undone that, after the decision `since`."""
    return archive.values(
        """WITH faces AS (SELECT unnest($1::VARCHAR[]) AS face_id),
            twins AS (SELECT twin_id FROM _stored_twins SEMI JOIN faces USING (face_id))
        SELECT DISTINCT editor FROM _stored_decisions WHERE sequence > $2 AND coalesce(undoes, action_id) IN (
            SELECT action_id FROM _stored_decisions
            WHERE face_id IN (FROM faces UNION SELECT face_id FROM _stored_twins SEMI JOIN twins USING (twin_id))
        ) ORDER BY 1""",
        list(face_ids),
        since,
    )
