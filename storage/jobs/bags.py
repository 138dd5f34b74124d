"""The faces that a metric can be learned from. A bag is a few faces of one photo, of which one should be the person."""

from dataclasses import astuple, dataclass

import pyarrow as pa

from storage.archive import Archive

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
        SELECT photo_id, list(face_id ORDER BY h DESC, face_id)[:$4] AS faces
        FROM (
            SELECT photo_id, face_id, h FROM _faces
            ANTI JOIN _settled USING (face_id) ANTI JOIN _rejections USING (face_id)
            QUALIFY h >= $5 * max(h) OVER (PARTITION BY photo_id)
        )
        WHERE photo_id NOT IN (SELECT photo_id FROM named) GROUP BY 1
    ),
    shown AS (
        -- As written, so that one run's merges do not teach the next metric.
        SELECT photo_id, if(alias_id IS NULL, written_id, person_id) AS person_id, mention AS person,
            row_number() OVER (PARTITION BY photo_id ORDER BY pictured DESC, position) AS rank,
            count(*) OVER (PARTITION BY photo_id) AS names
        FROM _mentions WHERE coalesce(pictured, 1) >= $6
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


@dataclass(frozen=True)
class Rules:
    """Which photos yield bags. The fields are the query's parameters, in order."""

    ambiguous: bool  # whether to use photos with several prominent faces or names
    per_person: int
    limit: int
    largest_bag: int
    prominent: float  # a face's minimum height, as a share of its photo's largest face
    pictured: float  # the minimum chance that a mentioned person is shown


def read(archive: Archive, sure: pa.Table | None, rules: Rules) -> list[Bag]:
    """Return a bag for each settled or `sure` face, and in the other photos, bags of their prominent faces."""
    none = pa.schema(dict.fromkeys(("face_id", "person_id", "person"), pa.string())).empty_table()
    return archive.records(Bag, _BAGS, *astuple(rules), sure=sure or none)
