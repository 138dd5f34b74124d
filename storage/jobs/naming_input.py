"""Loading some photos' faces, mentions and decisions as numbered rows. A slot is a name that a face may take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from storage.archive import Archive

_TABLES = """
-- Without the last run's links, since who a mention is gets worked out afresh.
CREATE TEMP TABLE written AS
SELECT m.* EXCLUDE (person_id, person), alias_id IS NOT NULL AS fixed, p.person_id, p.person
FROM _mentions m SEMI JOIN scope USING (photo_id) JOIN _people p ON old_id = written_id;

CREATE TEMP TABLE shown_faces AS
SELECT face_id, photo_id, x, y, w, h, sharpness, turn::FLOAT AS turn, reliability::FLOAT AS reliability
FROM _face_quality SEMI JOIN scope USING (photo_id) SEMI JOIN _faces USING (face_id);

CREATE TEMP TABLE settled AS
SELECT s.* REPLACE (coalesce(w.person_id, s.person_id) AS person_id, coalesce(w.person, s.person) AS person)
FROM (FROM _settled SEMI JOIN shown_faces USING (face_id) WHERE {decided} OR origin = 'file') s
LEFT JOIN written w ON (w.photo_id, w.name_id) = (s.photo_id, s.name_id) AND origin = 'file';

-- A settled face takes a mention of its person if the photo has one to spare, and else gets a slot of its own.
CREATE TEMP TABLE slots AS
SELECT photo_id, coalesce(w.mention, s.mention) AS mention, coalesce(w.name_id, s.name_id) AS name_id, written_id,
    position, pictured, place, "row", place_in_row, s.face_id AS pinned, split,
    coalesce(s.face_id IS NOT NULL OR fixed, false) AS fixed, person_id, coalesce(s.person, w.person) AS person
FROM (SELECT *, row_number() OVER (PARTITION BY photo_id, person_id ORDER BY NOT fixed, position) AS n FROM written) w
FULL JOIN (
    SELECT *, row_number() OVER (PARTITION BY photo_id, person_id ORDER BY face_id) AS n
    FROM settled WHERE person_id IS NOT NULL
) s USING (photo_id, person_id, n);
DROP TABLE written;

CREATE TEMP TABLE numbered_photos AS
SELECT photo_id, width, height, (row_number() OVER (ORDER BY photo_id) - 1)::INTEGER AS photo,
    (dense_rank() OVER (ORDER BY coalesce(frame_id, photo_id)) - 1)::INTEGER AS frame
FROM _stored_pictures LEFT JOIN (SELECT photo_id, frame_id FROM _stored_copies) USING (photo_id)
SEMI JOIN slots USING (photo_id) SEMI JOIN shown_faces USING (photo_id);

CREATE TEMP TABLE numbered_faces AS
SELECT (row_number() OVER (ORDER BY photo, face_id) - 1)::INTEGER AS face, face_id, photo_id, photo, frame,
    (x + w / 2) / width AS x, (y + h / 2) / height AS y, h / height AS height, turn, reliability, sharpness
FROM shown_faces JOIN numbered_photos USING (photo_id);
DROP TABLE shown_faces;

CREATE TEMP TABLE numbered_slots AS
SELECT (row_number() OVER (ORDER BY photo, position, pinned) - 1)::INTEGER AS slot, * EXCLUDE (width, height),
    photo_id IN (SELECT photo_id FROM _photos WHERE reader = 'plain' AND len(names) = 0) AS plainly_read
FROM slots JOIN numbered_photos USING (photo_id);
DROP TABLE slots;

CREATE TEMP TABLE numbered_people AS
WITH spellings AS (
    SELECT person_id, mention, min(person) AS person, bool_or(pinned IS NOT NULL) AS pinned, bool_or(split) AS split
    FROM numbered_slots GROUP BY person_id, mention
)
SELECT (row_number() OVER (ORDER BY person_id) - 1)::INTEGER AS number, person_id, min(person) AS person,
    bool_or(pinned) OR person_id IN (SELECT person_id FROM _edits) AS edited,
    person_id IN (SELECT person_id FROM _stored_kept_ids) AS id_is_kept, coalesce(bool_or(split), false) AS split
FROM spellings GROUP BY person_id;
"""
_SPELLINGS = """
FROM (
    SELECT number, person AS spelling FROM numbered_people
    UNION SELECT number, mention FROM numbered_slots JOIN numbered_people USING (person_id)
) ORDER BY number, spelling"""

_TEXT = pa.string()
_NUMBER = pa.int32()
_REAL = pa.float32()
_FLAG = pa.bool_()
# Positions and heights are shares of the photo's width and height.
FACES = pa.schema(
    {"face_id": _TEXT, "photo_id": _TEXT, "photo": _NUMBER, "frame": _NUMBER}
    | dict.fromkeys(("x", "y", "height", "turn", "reliability", "sharpness"), _REAL)
)
# `fixed` is true where an editor has said who the mention is, and `number` is a row of the people.
SLOTS = pa.schema(
    dict.fromkeys(("photo_id", "mention", "name_id", "written_id"), _TEXT)
    | {"fixed": _FLAG, "plainly_read": _FLAG, "photo": _NUMBER, "number": _NUMBER}
    | dict.fromkeys(("pictured", "place", "row", "place_in_row"), _REAL)
)
# `edited` is true where a decision or a file names them, and `split` where an editor has split them off someone.
PEOPLE = pa.schema({"person_id": _TEXT, "person": _TEXT} | dict.fromkeys(("edited", "id_is_kept", "split"), _FLAG))


@dataclass(frozen=True)
class Numbered:
    """The input of naming. Faces and slots are sorted by photo, and the arrays hold row numbers of the tables."""

    photos: pa.Table  # photo_id of each photo that has both a face and a name
    faces: pa.Table
    slots: pa.Table
    people: pa.Table
    spellings: pa.Table  # pairs of a person's `number` and a `spelling` of their name
    pins: np.ndarray  # (n, 2) a face, and the slot that an editor or its file gave it
    nobody: np.ndarray  # faces that an editor says have none of their photo's names
    split: np.ndarray  # pinned faces that an editor has split off someone
    rejected: np.ndarray  # (n, 2) a face, and a person whom an editor says it is not
    apart: np.ndarray  # (n, 2) people whom an editor keeps apart, each pair both ways round
    kept: pa.Table  # face, slot and confidence of the names that faces had before they lost their features


def read(
    archive: Archive, photo_ids: pa.Table, keep: Callable[[pa.RecordBatchReader], pa.Table], *, decided: bool = True
) -> Numbered:
    """Load these photos. `keep` stores a stream of rows as a table. Unless `decided`, editors' answers are left out."""
    with archive.connect(f"{_TABLES} _rejections _apart _stored_kept_names") as db:
        db.register("scope", photo_ids)
        db.execute(_TABLES.format(decided=decided))

        def table(schema: pa.Schema, rows: str) -> pa.Table:
            columns = ", ".join(f'"{name}"' for name in schema.names)
            return keep(db.sql(f"SELECT {columns} {rows}").to_arrow_reader(2**17).cast(schema))

        def numbers(query: str) -> np.ndarray:
            return np.column_stack(list(db.sql(query).fetchnumpy().values())).astype(int)

        settled_faces = "SELECT face FROM numbered_faces JOIN settled USING (face_id)"
        return Numbered(
            photos=table(pa.schema({"photo_id": _TEXT}), "FROM numbered_photos ORDER BY photo"),
            faces=table(FACES, "FROM numbered_faces ORDER BY face"),
            slots=table(SLOTS, "FROM numbered_slots JOIN numbered_people USING (person_id) ORDER BY slot"),
            people=table(PEOPLE, "FROM numbered_people ORDER BY number"),
            spellings=table(pa.schema({"number": _NUMBER, "spelling": _TEXT}), _SPELLINGS),
            pins=numbers("SELECT face, slot FROM numbered_slots JOIN numbered_faces ON pinned = face_id"),
            nobody=numbers(f"{settled_faces} WHERE person_id IS NULL").ravel(),
            split=numbers(f"{settled_faces} WHERE split").ravel(),
            rejected=numbers(
                "SELECT face, number FROM _rejections JOIN numbered_faces USING (face_id) "
                f"JOIN numbered_people USING (person_id) WHERE {decided}"
            ),
            apart=numbers(
                "SELECT a.number AS a, b.number AS b FROM _apart JOIN numbered_people a USING (person_id) "
                "JOIN numbered_people b ON b.person_id = other_id"
            ),
            kept=db.sql(
                "SELECT face, slot, confidence FROM _stored_kept_names JOIN numbered_faces USING (face_id, photo_id) "
                "JOIN numbered_slots USING (photo_id, name_id)"
            ).to_arrow_table(),
        )


def faces_in(archive: Archive, photo_ids: pa.Table) -> pa.Table:
    return archive.table("SELECT face_id, photo_id FROM _faces SEMI JOIN scope USING (photo_id)", scope=photo_ids)


def described(archive: Archive, face_ids: pa.Array) -> pa.Table:
    """Return face_id, photo_id and reliability for each of these faces that is not hidden, sorted by face_id."""
    query = """SELECT face_id, photo_id, reliability::FLOAT AS reliability FROM _face_quality
        WHERE face_id IN (SELECT face_id FROM _faces SEMI JOIN wanted USING (face_id))"""
    # With millions of faces, DuckDB has no memory left beside these joins to sort as well.
    return archive.table(query, wanted=pa.table({"face_id": face_ids})).sort_by("face_id")


def mentions_in(archive: Archive, photo_ids: pa.Table) -> pa.Table:
    """Return photo_id, mention, name_id, person_id and person for these photos' mentions, sorted by photo."""
    query = """SELECT photo_id, mention, name_id, person_id, person FROM _mentions SEMI JOIN scope USING (photo_id)
        ORDER BY photo_id, position"""
    return archive.table(query, scope=photo_ids)


def people_in(archive: Archive, photo_ids: pa.Table, links: pa.Table) -> pa.Table:
    """Return the people whom these photos name under a new run's `links`: person_id, person and one photo_id."""
    return archive.table(
        """SELECT person_id, min(person) AS person, min(photo_id) AS photo_id FROM (
            SELECT p.person_id, p.person, photo_id
            FROM _mentions ANTI JOIN links USING (photo_id, name_id) JOIN _people p ON old_id = written_id
            WHERE written_id NOT IN (SELECT written_id FROM links WHERE whole)
            UNION ALL SELECT person_id, person, photo_id FROM _face_decisions WHERE person_id IS NOT NULL
        ) SEMI JOIN scope USING (photo_id) GROUP BY 1 ORDER BY 1""",
        links=links,
        scope=photo_ids,
    )
