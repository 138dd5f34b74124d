"""An archive's faces, mentions and what is settled, numbered for naming. A slot is a name that a face may take."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from storage.snapshot import Snapshot

# How far the nose is from the middle of the eyes and mouth, along the line of the eyes.
_NOSE = """abs((points[5] - (points[1] + points[3] + points[7] + points[9]) / 4) * (points[3] - points[1])
    + (points[6] - (points[2] + points[4] + points[8] + points[10]) / 4) * (points[4] - points[2]))
    / ((points[3] - points[1]) ** 2 + (points[4] - points[2]) ** 2 + 1e-6)"""
# A number that is equal for names that end alike.
_WORDS = "NOT contains(mention, ' ') AS one_word, (hash(split_part(lower(mention), ' ', -1)) >> 33)::INTEGER AS surname"

_TABLES = """
-- Without the last run's links: who a mention is gets worked out afresh.
CREATE TEMP TABLE written AS
SELECT m.* EXCLUDE (person_id, person), alias_id IS NOT NULL AS fixed, p.person_id, p.person
FROM _mentions m JOIN _people p ON old_id = written_id WHERE {among};

CREATE TEMP TABLE settled AS
SELECT s.* REPLACE (coalesce(w.person_id, s.person_id) AS person_id, coalesce(w.person, s.person) AS person)
FROM (FROM _settled SEMI JOIN _faces USING (face_id) WHERE ({decided} OR origin = 'file') AND {among}) s
LEFT JOIN written w ON (w.photo_id, w.name_id) = (s.photo_id, s.name_id) AND origin = 'file';

-- A settled face takes a mention of its person if the photo has one to spare, and else makes a slot of its own.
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
SEMI JOIN slots USING (photo_id) SEMI JOIN _faces USING (photo_id);

CREATE TEMP TABLE numbered_faces AS
SELECT (row_number() OVER (ORDER BY photo, face_id) - 1)::INTEGER AS face, face_id, photo_id, photo, frame, score,
    sharpness,    h AS pixels, (x + w / 2) / width AS x, (y + h / 2) / height AS y, h / height AS height,
    {nose} AS nose
FROM _stored_faces JOIN numbered_photos USING (photo_id) SEMI JOIN _faces USING (face_id);

CREATE TEMP TABLE numbered_slots AS
SELECT (row_number() OVER (ORDER BY photo, position, pinned) - 1)::INTEGER AS slot, * EXCLUDE (width, height),
    {words}, photo_id IN (SELECT photo_id FROM _photos WHERE reader = 'plain' AND len(names) = 0) AS plainly_read
FROM slots JOIN numbered_photos USING (photo_id);
DROP TABLE slots;

CREATE TEMP TABLE numbered_people AS
SELECT (row_number() OVER (ORDER BY person_id) - 1)::INTEGER AS number, person_id, min(person) AS person,
    count(pinned) > 0 OR person_id IN (SELECT person_id FROM _edits) AS edited,
    list_sort(list_distinct(list(mention) || [min(person)])) AS spellings,
    person_id IN (SELECT person_id FROM _stored_kept_ids) AS id_is_kept, coalesce(bool_or(split), false) AS split
FROM numbered_slots GROUP BY person_id;
"""

_TEXT, _NUMBER, _REAL, _FLAG = pa.string(), pa.int32(), pa.float32(), pa.bool_()
# Lengths are shares of the photo's sides, but for `pixels`.
FACES = pa.schema(
    {"face_id": _TEXT, "photo_id": _TEXT, "photo": _NUMBER, "frame": _NUMBER, "score": _REAL, "pixels": _NUMBER}
    | dict.fromkeys(("x", "y", "height", "nose", "sharpness"), _REAL)
)
# `fixed` is true where an editor has said who the mention is, and `number` is a row of the people.
SLOTS = pa.schema(
    {"photo_id": _TEXT, "mention": _TEXT, "name_id": _TEXT, "written_id": _TEXT, "pictured": _REAL}
    | dict.fromkeys(("fixed", "one_word", "plainly_read"), _FLAG)
    | dict.fromkeys(("photo", "number", "surname", "place", "row", "place_in_row"), _NUMBER)
)
# `edited` is true where a decision or a file names them, and `split` where an editor has split them off someone.
PEOPLE = pa.schema(
    {"person_id": _TEXT, "person": _TEXT, "spellings": pa.list_(_TEXT)}
    | dict.fromkeys(("edited", "id_is_kept", "split"), _FLAG)
)


@dataclass(frozen=True)
class Numbered:
    """Faces and slots are sorted by photo. The arrays hold rows of the tables."""

    faces: pa.Table
    slots: pa.Table
    people: pa.Table
    pins: np.ndarray  # (n, 2) faces and the slots that they must take
    nobody: np.ndarray  # faces that must take none
    split: np.ndarray  # pinned faces that an editor has split off someone
    barred: np.ndarray  # (n, 2) faces and people whom they are not
    apart: np.ndarray  # (n, 2) people whom an editor keeps apart, each pair both ways round
    kept: pa.Table  # face, slot and confidence of the names that faces had before they lost their features
    last_decision: int


def read(now: Snapshot, photos: pa.Table | None = None, *, decided: bool = True) -> Numbered:
    """Of these photo_ids, or of all. Unless `decided`, without what editors have said of faces."""
    db, among = now.db, "true" if photos is None else "photo_id IN (FROM photo_ids)"
    if photos is not None:
        db.register("photo_ids", photos)
    db.execute(_TABLES.format(nose=_NOSE, words=_WORDS, decided=decided, among=among))

    def table(schema: pa.Schema, rows: str) -> pa.Table:
        columns = ", ".join(f'"{name}"' for name in schema.names)
        return db.sql(f"SELECT {columns} {rows}").to_arrow_table().cast(schema)

    def numbers(query: str) -> np.ndarray:
        return np.column_stack(list(db.sql(query).fetchnumpy().values())).astype(int)

    numbered = Numbered(
        faces=table(FACES, "FROM numbered_faces ORDER BY face"),
        slots=table(SLOTS, "FROM numbered_slots JOIN numbered_people USING (person_id) ORDER BY slot"),
        people=table(PEOPLE, "FROM numbered_people ORDER BY number"),
        pins=numbers("SELECT face, slot FROM numbered_slots JOIN numbered_faces ON pinned = face_id"),
        nobody=numbers("SELECT face FROM numbered_faces JOIN settled USING (face_id) WHERE person_id IS NULL").ravel(),
        split=numbers("SELECT face FROM numbered_faces JOIN settled USING (face_id) WHERE split").ravel(),
        barred=numbers(
            "SELECT face, number FROM _barred JOIN numbered_faces USING (face_id) "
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
        last_decision=int(numbers("SELECT coalesce(max(sequence), 0) FROM _stored_decisions")[0, 0]),
    )
    for name in ("settled", "numbered_photos", "numbered_faces", "numbered_slots", "numbered_people"):
        db.execute(f"DROP TABLE {name}")
    return numbered


def mentioned(now: Snapshot, photos: pa.Table) -> pa.Table:
    """The mentions of these photo_ids: photo_id, person_id, one_word and surname."""
    query = f"SELECT photo_id, person_id, {_WORDS} FROM _mentions SEMI JOIN photo_ids USING (photo_id)"
    return now.table(query, photo_ids=photos)


def people_in(now: Snapshot, photos: pa.Table | None, links: pa.Table) -> pa.Table:
    """The people of these photo_ids, or of all, under a new run's links: person_id, person and one photo_id."""
    return now.table(
        f"""SELECT person_id, min(person) AS person, min(photo_id) AS photo_id FROM (
            SELECT p.person_id, p.person, photo_id
            FROM _mentions ANTI JOIN links USING (photo_id, name_id) JOIN _people p ON old_id = written_id
            WHERE written_id NOT IN (SELECT written_id FROM links WHERE whole)
            UNION ALL SELECT person_id, person, photo_id FROM _verdicts WHERE person_id IS NOT NULL
        ) WHERE {"true" if photos is None else "photo_id IN (FROM photo_ids)"} GROUP BY 1 ORDER BY 1""",
        links=links,
        **({} if photos is None else {"photo_ids": photos}),
    )


def described(now: Snapshot, faces: pa.Table) -> pa.Table:
    """Those of these face_ids that are shown, in order: face_id, photo_id, score, pixels and nose."""
    return now.table(
        f"""SELECT face_id, photo_id, score, h AS pixels, {_NOSE} AS nose FROM _stored_faces
        WHERE face_id IN (SELECT face_id FROM _faces SEMI JOIN face_ids USING (face_id)) ORDER BY face_id""",
        face_ids=faces,
    )
