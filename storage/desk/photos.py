"""Photos, in a search and on their own pages."""

import datetime as dt
from dataclasses import dataclass

from storage.archive import AMONG, Archive
from storage.desk import searched, words_in
from storage.faces import Box

GRID = 48


@dataclass(frozen=True)
class Thumbnail:
    photo_id: str
    path: str
    caption: str | None
    date: dt.date | None
    version: int | None
    hidden: bool
    embargoed: bool


@dataclass(frozen=True)
class Shown(Box):
    """A face, and the name that stands."""

    face_id: str
    person_id: str | None
    person: str | None
    origin: str | None
    confidence: float | None
    verdict: str | None  # the kind of an editor's last word on it
    editor: str | None
    decided_on: str | None


_THUMBNAILS = """SELECT *, photo_id IN (SELECT photo_id FROM _hidden) AS hidden,
    photo_id IN (SELECT photo_id FROM _use_status) AS embargoed FROM _worded"""


def search(
    archive: Archive, text: str, person_ids: list[str] | None, taken: dt.date | None, page: int
) -> list[Thumbnail]:
    """The newest first, killed ones too."""
    said = "concat_ws(' ', caption, headline, agency, credit, source_id, item_id, photo_id, path)"
    asked = {searched(said, "?"): words_in(text), "date = ?": taken}
    given: dict[str, object] = {condition: value for condition, value in asked.items() if value}
    if person_ids is not None:
        given[f"photo_id IN (SELECT photo_id FROM _photo_people WHERE person_id {AMONG})"] = person_ids
    where = " AND ".join(["true", *given])
    query = f"{_THUMBNAILS} WHERE {where} ORDER BY sequence DESC LIMIT {GRID + 1} OFFSET {page * GRID}"
    return archive.records(Thumbnail, query, *given.values())


def relatives(archive: Archive, photo_id: str) -> list[Thumbnail]:
    """Its frame's other copies, and its item's other pictures."""
    return archive.records(
        Thumbnail,
        f"""{_THUMBNAILS} WHERE photo_id <> $1 AND photo_id IN (
            SELECT photo_id FROM _stored_copies
            WHERE frame_id IN (SELECT frame_id FROM _stored_copies WHERE photo_id = $1)
            UNION SELECT unnest(photos) FROM _stored_items WHERE list_contains(photos, $1)
        ) ORDER BY sequence LIMIT {GRID}""",
        photo_id,
    )


def faces_in(archive: Archive, photo_id: str) -> list[Shown]:
    """From left to right, with those that were marked as no face."""
    return archive.records(
        Shown,
        """SELECT f.*, n.person_id, n.person, origin, confidence, v.kind AS verdict, editor, v.decided_on
        FROM (FROM _stored_faces WHERE photo_id = $1) f
        LEFT JOIN (FROM _names WHERE photo_id = $1) n USING (face_id) LEFT JOIN _verdicts v USING (face_id)
        LEFT JOIN (SELECT sequence, editor FROM _stored_decisions) USING (sequence) ORDER BY x""",
        photo_id,
    )
