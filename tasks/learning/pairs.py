"""Building training pairs from the archive's own captions and from editors' decisions."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pyarrow as pa

import gmsl
from storage.archive import Archive
from storage.disk.features import DEEP
from storage.jobs import bags
from storage.subjects import decisions, faces
from tasks.spelling import untitled

PHOTOS = 8000  # the most photos to learn from, which keeps learning within seconds for any archive
PER_PERSON = 100  # photos, so that the most photographed people do not dominate the metric
PARTNERS = 8  # each photo is paired with this many other photos of the same person


@dataclass(frozen=True)
class TrainingPairs:
    face_ids: list[str]
    x: np.ndarray  # (faces, d)
    index: np.ndarray  # (n, 2) into the faces
    y: np.ndarray  # +1 or -1
    groups: np.ndarray  # the same for all pairs of faces between the same two bags
    person: np.ndarray  # (faces,) a person's number where the face is known to be theirs, and -1 elsewhere
    surname: np.ndarray  # (faces,) a number for that person's surname, which two spellings of one person often share

    def without(self, face_ids: Collection[str]) -> "TrainingPairs":
        kept = ~np.isin(self.face_ids, list(face_ids))[self.index].any(1) if face_ids else slice(None)
        return replace(self, index=self.index[kept], y=self.y[kept], groups=self.groups[kept])

    def count(self, label: int) -> int:
        return len(np.unique(self.groups[self.y == label]))

    def rows(self) -> pa.Table:
        a, b = (pa.array(self.face_ids, pa.string()).take(side) for side in self.index.T)
        return pa.table({"face_a": a, "face_b": b, "same": self.y > 0})

    def whitening(self) -> gmsl.Whitening:
        """Fit a whitening to the pairs whose label is certain, if there are any."""
        single = np.bincount(self.groups)[self.groups] == 1
        rows = single if len(np.unique(self.y[single])) == 2 else slice(None)
        index, y = self.index[rows], self.y[rows]
        # With more dimensions than the faces can determine, the whitening would amplify noise.
        size = int(np.clip(len(np.unique(index[y > 0])) // 5, 16, 300))
        return gmsl.Whitening(size, preprocessor=self.x).fit(index, y)


def training_pairs(
    archive: Archive, features: str = DEEP, *, ambiguous: bool = False, sure: pa.Table | None = None
) -> TrainingPairs:
    rules = bags.Rules(ambiguous, PER_PERSON, limit=PHOTOS, largest_bag=4, prominent=0.6, pictured=0.5)
    found = bags.read(archive, sure, rules)
    same, different = _pairs_of_bags(archive, found)
    rows = [
        (a, b, 1 if group < len(same) else -1, group)
        for group, (first, second) in enumerate(same + different)
        for a, b in product(first, second)
        if a != b
    ]
    face_ids, index = np.unique([row[:2] for row in rows], return_inverse=True)
    y, groups = np.array([row[2:] for row in rows], int).reshape(-1, 2).T
    x, known = faces.vectors(archive, features, face_ids.tolist())
    numbers: dict[str, int] = {}
    alone = {bag.faces[0]: bag for bag in found if len(bag.faces) == 1}
    own_bags = [alone.get(face_id) for face_id in face_ids]
    person = np.array([numbers.setdefault(bag.person_id, len(numbers)) if bag else -1 for bag in own_bags], int)
    surname = np.array(["".join(untitled(bag.person)[-1:]) if bag else "" for bag in own_bags], str)
    index = index.reshape(-1, 2)
    kept = known[index].all(1)
    return TrainingPairs(face_ids.tolist(), x, index[kept], y[kept], groups[kept], np.where(known, person, -1), surname)


_Pairs = list[tuple[list[str], list[str]]]


def _pairs_of_bags(archive: Archive, found: list[bags.Bag]) -> tuple[_Pairs, _Pairs]:
    rng = np.random.default_rng(0)
    of_person: dict[str | None, list[bags.Bag]] = defaultdict(list)
    surnames: dict[str, set[str]] = defaultdict(set)
    for bag in found:
        of_person[bag.person_id].append(bag)
        surnames[bag.photo_id].update(untitled(bag.person)[-1:])
    same = []
    for own in of_person.values():
        possible = [(a.faces, b.faces) for a, b in combinations(own, 2) if a.photo_id != b.photo_id]
        same += [possible[n] for n in rng.permutation(len(possible))[: PARTNERS * len(own) // 2]]
    # Two photos that share a surname may share a person.
    drawn = ((found[a], found[b]) for a, b in rng.integers(len(found) or 1, size=(2 * len(same), 2)))
    different = [(a.faces, b.faces) for a, b in drawn if not surnames[a.photo_id] & surnames[b.photo_id]]
    for rejection in decisions.rejections(archive)[:PHOTOS]:
        different += [([rejection.face_id], bag.faces) for bag in of_person[rejection.person_id][:PARTNERS]]
    return same, different
