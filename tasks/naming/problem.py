"""An archive's faces, mentions and decisions, as the arrays that naming works on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.graph import Graph
from gmsl.naming.prior import Layout, Wording
from storage.archive import Archive

_TABLES = """
-- Faces whose names an editor or their file has settled.
CREATE TEMP TABLE pins AS
SELECT face_id, photo_id, person_id, person, coalesce(other, person) AS mention, other_id AS name_id
FROM _verdicts SEMI JOIN _faces USING (face_id) WHERE kind = 'name'
UNION ALL
SELECT face_id, photo_id, person_id, person, mention, name_id
FROM _regions JOIN _mentions USING (photo_id, name_id)
ANTI JOIN _verdicts USING (face_id) ANTI JOIN _rejections USING (face_id, person_id)
ANTI JOIN _verdicts USING (photo_id, person_id);

-- Without the last run's links: who a mention is gets worked out afresh.
CREATE TEMP TABLE written AS
SELECT photo_id, mention, name_id, position, pictured, place, alias_id IS NOT NULL AS fixed, m.person_id AS last_id,
    coalesce(e.person_id, name_id) AS person_id, coalesce(e.person, mention) AS person,
    e.person_id IS NOT NULL AS edited
FROM _mentions m LEFT JOIN _edits e ON old_id = coalesce(alias_id, name_id);

-- A pin takes a mention of its person if the photo has one to spare, and else makes a slot of its own.
CREATE TEMP TABLE slots AS
SELECT photo_id, coalesce(w.mention, p.mention) AS mention, coalesce(w.name_id, p.name_id) AS name_id, pictured, place,
    coalesce(p.person_id, w.person_id) AS person_id, coalesce(p.person, w.person) AS person, last_id,
    p.face_id IS NOT NULL OR fixed AS fixed, p.face_id IS NOT NULL OR edited AS edited, p.face_id AS pinned, position
FROM (SELECT *, row_number() OVER (PARTITION BY photo_id, last_id ORDER BY NOT fixed, position) AS n FROM written) w
FULL JOIN (
    SELECT *, person_id AS last_id, row_number() OVER (PARTITION BY photo_id, person_id ORDER BY face_id) AS n FROM pins
) p USING (photo_id, last_id, n);
DROP TABLE written;

CREATE TEMP TABLE numbered_photos AS
SELECT photo_id, width, height, (row_number() OVER (ORDER BY photo_id) - 1)::INTEGER AS photo
FROM _stored_pictures SEMI JOIN slots USING (photo_id) SEMI JOIN _faces USING (photo_id);

CREATE TEMP TABLE numbered_faces AS
SELECT (row_number() OVER (ORDER BY photo, face_id) - 1)::INTEGER AS face, face_id, photo_id, photo, score, h AS pixels,
    (x + w / 2) / width AS x, (y + h / 2) / height AS y, h / height AS height,
    -- How far the nose is from the middle of the eyes and mouth, along the line of the eyes.
    abs((points[5] - (points[1] + points[3] + points[7] + points[9]) / 4) * (points[3] - points[1])
        + (points[6] - (points[2] + points[4] + points[8] + points[10]) / 4) * (points[4] - points[2]))
        / ((points[3] - points[1]) ** 2 + (points[4] - points[2]) ** 2 + 1e-6) AS nose
FROM _faces JOIN numbered_photos USING (photo_id);

CREATE TEMP TABLE numbered_slots AS
SELECT (row_number() OVER (ORDER BY photo, position, pinned) - 1)::INTEGER AS slot, * EXCLUDE (width, height)
FROM slots JOIN numbered_photos USING (photo_id);
DROP TABLE slots;

CREATE TEMP TABLE people_found AS
SELECT (row_number() OVER (ORDER BY person_id) - 1)::INTEGER AS number, person_id, bool_or(edited) AS edited,
    person_id IN (SELECT person_id FROM _current_links) AS heads,
    -- The commonest spelling that is not in capitals.
    arg_max(person, (person <> upper(person), times, person)) AS person
FROM (SELECT person_id, person, edited, count(*) OVER (PARTITION BY person_id, person) AS times FROM numbered_slots)
GROUP BY person_id;
"""


@dataclass(frozen=True)
class Problem:
    graph: Graph
    layout: Layout
    wording: Wording
    faces: pa.Table  # face_id, photo_id
    slots: pa.Table  # photo_id, mention, name_id
    # person_id, person; edited, if a decision names them; heads, if the last run linked others to them
    people: pa.Table
    person: np.ndarray  # (slots,) row of `people`
    fixed: np.ndarray  # (slots,) true where an editor has said who the mention is
    pins: np.ndarray  # (n, 2) faces and the slots that they must take
    nobody: np.ndarray  # faces that must take none
    rejections: np.ndarray  # (n, 2) faces and people whom they are not
    last_decision: int

    def settled(self, person: np.ndarray) -> np.ndarray:
        """(edges,) +1 where an edge must hold and -1 where it must not, given who each slot is."""
        g, people = self.graph, len(self.people)
        pinned_face, pinned_slot = self.pins.T
        barred = np.isin(g.face, np.r_[pinned_face, self.nobody]) | np.isin(g.slot, pinned_slot)
        for identity in (person, self.person):
            barred |= np.isin(g.face * people + identity[g.slot], self.rejections @ (people, 1))
        settled = -barred.astype(np.int8)
        settled[g.edge(pinned_face, pinned_slot)] = 1
        return settled


def read_problem(archive: Archive) -> Problem:
    with archive.connect() as db:
        db.execute(_TABLES)

        def numbers(query: str) -> np.ndarray:
            return np.column_stack(list(db.sql(query).fetchnumpy().values())).astype(int)

        faces = db.sql("FROM numbered_faces ORDER BY face").to_arrow_table()
        slots = db.sql(
            """SELECT photo, photo_id, mention, name_id, pictured, place, coalesce(fixed, false) AS fixed, number
            FROM numbered_slots JOIN people_found USING (person_id) ORDER BY slot"""
        ).to_arrow_table()
        face, slot = (lambda name: faces[name].to_numpy()), (lambda name: slots[name].to_numpy())
        turn = np.nan_to_num(face("nose") / 0.7).clip(0, 1)
        return Problem(
            graph=Graph(face("photo").astype(int), slot("photo").astype(int)),
            layout=Layout(face("x"), face("y"), face("height"), turn, _quality(face("score"), face("pixels"), turn)),
            wording=Wording(
                slot("pictured"), slot("place").astype(float), ~pc.match_substring(slots["mention"], " ").to_numpy()
            ),
            faces=faces.select(["face_id", "photo_id"]),
            slots=slots.select(["photo_id", "mention", "name_id"]),
            people=db.sql("SELECT * EXCLUDE (number) FROM people_found ORDER BY number").to_arrow_table(),
            person=slot("number").astype(int),
            fixed=slot("fixed"),
            pins=numbers("SELECT face, slot FROM numbered_slots JOIN numbered_faces ON pinned = face_id"),
            nobody=numbers(
                "SELECT face FROM numbered_faces JOIN _verdicts USING (face_id) WHERE kind = 'nobody'"
            ).ravel(),
            rejections=numbers(
                "SELECT face, number FROM _rejections JOIN numbered_faces USING (face_id) "
                "JOIN people_found USING (person_id)"
            ),
            last_decision=int(numbers("SELECT coalesce(max(sequence), 0) FROM _stored_decisions")[0, 0]),
        )


def _quality(score: np.ndarray, pixels: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far a face's features can be trusted."""
    return ((score - 0.65) / 0.27).clip(0, 1) * (np.log2(pixels / 12) / 2.3).clip(0, 1) * (1 - 0.7 * turn**2)
