"""Training pairs from the archive's own captions, and from editors' decisions."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from storage.archive import Archive, Row
from tasks.spelling import untitled

PHOTOS = 8000  # learned from, at most
PER_PERSON = 100  # photos, so that the most photographed do not define the metric
PARTNERS = 8  # of each photo, among that person's others

# A bag is some faces, of which at least one is thought to be the person. Settled faces are bags of one.
_BAGS = """
WITH
    settled AS (
        SELECT face_id, photo_id, person_id, person
        FROM _regions JOIN _mentions USING (photo_id, name_id) ANTI JOIN _verdicts USING (face_id)
        UNION ALL SELECT face_id, photo_id, person_id, person FROM _verdicts WHERE kind = 'name'
    ),
    prominent AS (
        SELECT photo_id, list(face_id ORDER BY h DESC, face_id)[:4] AS faces
        FROM (
            SELECT photo_id, face_id, h
            FROM _faces ANTI JOIN _verdicts USING (face_id) ANTI JOIN _rejections USING (face_id)
            QUALIFY h >= 0.6 * max(h) OVER (PARTITION BY photo_id)
        )
        WHERE photo_id NOT IN (SELECT photo_id FROM settled) GROUP BY 1
    ),
    shown AS (
        -- As written, so that one run's merges do not teach the next metric.
        SELECT photo_id, if(alias_id IS NULL, name_id, person_id) AS person_id, mention AS person,
            row_number() OVER (PARTITION BY photo_id ORDER BY pictured DESC, position) AS rank,
            count(*) OVER (PARTITION BY photo_id) AS names
        FROM _mentions WHERE coalesce(pictured, 1) >= 0.5
    ),
    bags AS (
        SELECT photo_id, person_id, person, faces, false AS sure FROM prominent JOIN shown USING (photo_id)
        WHERE if(?, rank <= len(faces), len(faces) = 1 AND names = 1)
        UNION ALL SELECT photo_id, person_id, person, [face_id], true FROM settled
    )
SELECT photo_id, person_id, person, faces FROM bags
QUALIFY row_number() OVER (PARTITION BY person_id ORDER BY sure DESC, photo_id) <= {per_person}
ORDER BY count(*) OVER (PARTITION BY person_id) > 1 DESC, bool_or(sure) OVER (PARTITION BY person_id) DESC,
    person_id, photo_id
LIMIT {photos}
"""


@dataclass(frozen=True)
class TrainingPairs:
    face_ids: list[str]
    index: np.ndarray  # (n, 2) into `face_ids`
    y: np.ndarray
    groups: np.ndarray  # equal for the pairs of one pair of bags

    def among(self, usable: np.ndarray) -> "TrainingPairs":
        kept = usable[self.index].all(1)
        return TrainingPairs(self.face_ids, self.index[kept], self.y[kept], self.groups[kept])

    def count(self, label: int) -> int:
        return len(np.unique(self.groups[self.y == label]))


def training_pairs(archive: Archive, *, ambiguous: bool) -> TrainingPairs:
    """From photos of one face and one name; with `ambiguous`, from every captioned photo."""
    bags = archive.rows(_BAGS.format(per_person=PER_PERSON, photos=PHOTOS), ambiguous)
    rng = np.random.default_rng(0)
    of_person: dict[str, list[Row]] = defaultdict(list)
    of_photo: dict[str, set[str]] = defaultdict(set)
    for bag in bags:
        of_person[bag["person_id"]].append(bag)
        of_photo[bag["photo_id"]].update(untitled(bag["person"])[-1:])
    same = []
    for own in of_person.values():
        possible = [(a["faces"], b["faces"]) for a, b in combinations(own, 2) if a["photo_id"] != b["photo_id"]]
        same += [possible[n] for n in rng.permutation(len(possible))[: PARTNERS * len(own) // 2]]
    # Two photos that share a surname may share a person.
    drawn = ((bags[a], bags[b]) for a, b in rng.integers(len(bags) or 1, size=(2 * len(same), 2)))
    different = [(a["faces"], b["faces"]) for a, b in drawn if not of_photo[a["photo_id"]] & of_photo[b["photo_id"]]]
    for rejection in archive.rows(f"SELECT face_id, person_id FROM _rejections ORDER BY sequence DESC LIMIT {PHOTOS}"):
        different += [([rejection["face_id"]], bag["faces"]) for bag in of_person[rejection["person_id"]][:PARTNERS]]
    rows = [
        (a, b, 1 if group < len(same) else -1, group)
        for group, (first, second) in enumerate(same + different)
        for a, b in product(first, second)
        if a != b
    ]
    face_ids, index = np.unique([row[:2] for row in rows], return_inverse=True)
    y, groups = np.array([row[2:] for row in rows], int).reshape(-1, 2).T
    return TrainingPairs(face_ids.tolist(), index.reshape(-1, 2), y, groups)
