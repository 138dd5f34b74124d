"""What captions and decisions give to learn from. A bag is some faces, of which one is thought to be the person."""

from dataclasses import dataclass

import pyarrow as pa

from storage.archive import Archive, records

_BAGS = """
WITH
    named AS (
        SELECT face_id, photo_id, person_id, person
        FROM _settled SEMI JOIN _faces USING (face_id) WHERE person_id NOT NULL
        UNION ALL BY NAME
        SELECT face_id, photo_id, person_id, person
        FROM sure JOIN _faces USING (face_id) ANTI JOIN _settled USING (face_id)
    ),
    prominent AS (
        SELECT photo_id, list(face_id ORDER BY h DESC, face_id)[:4] AS faces
        FROM (
            SELECT photo_id, face_id, h FROM _faces ANTI JOIN _settled USING (face_id) ANTI JOIN _barred USING (face_id)
            QUALIFY h >= 0.6 * max(h) OVER (PARTITION BY photo_id)
        )
        WHERE photo_id NOT IN (SELECT photo_id FROM named) GROUP BY 1
    ),
    shown AS (
        -- As written, so that one run's merges do not teach the next metric.
        SELECT photo_id, if(alias_id IS NULL, written_id, person_id) AS person_id, mention AS person,
            row_number() OVER (PARTITION BY photo_id ORDER BY pictured DESC, position) AS rank,
            count(*) OVER (PARTITION BY photo_id) AS names
        FROM _mentions WHERE coalesce(pictured, 1) >= 0.5
    ),
    bags AS (
        SELECT photo_id, person_id, person, faces, false AS known FROM prominent JOIN shown USING (photo_id)
        WHERE if($1, rank <= len(faces), len(faces) = 1 AND names = 1)
        UNION ALL SELECT photo_id, person_id, person, [face_id], true FROM named
    )
SELECT photo_id, person_id, person, faces FROM bags
QUALIFY row_number() OVER (PARTITION BY person_id ORDER BY known DESC, photo_id) <= $2
ORDER BY count(*) OVER (PARTITION BY person_id) > 1 DESC, bool_or(known) OVER (PARTITION BY person_id) DESC,
    person_id, photo_id
LIMIT $3
"""


@dataclass(frozen=True)
class Bag:
    photo_id: str
    person_id: str
    person: str
    faces: list[str]


def read(archive: Archive, sure: pa.Table | None, *, ambiguous: bool, per_person: int, most: int) -> list[Bag]:
    """Settled and `sure` faces, and photos of one prominent face and one name; if `ambiguous`, of several too."""
    none = pa.schema(dict.fromkeys(("face_id", "person_id", "person"), pa.string())).empty_table()
    return records(Bag, archive.table(_BAGS, ambiguous, per_person, most, sure=sure or none))
