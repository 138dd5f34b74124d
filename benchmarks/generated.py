"""Archives of any size, with drawn features in place of photos. The tests use them too."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice

import numpy as np

from storage import upkeep
from storage.archive import Archive, Row
from storage.commit import commit
from storage.vectors import vector_table
from tasks.faces.geometry import frontal_points
from tasks.spelling import name_id

FAMOUS = 0.05  # the share of the faces that person 0 has
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
# About as far apart as dlib's ResNet puts two people, and two faces of one.
_BETWEEN, _WITHIN = 0.05, 0.03


@dataclass(frozen=True)
class Photo:
    number: int
    faces: list[int]  # who each is, from left to right
    names: list[str]


@cache
def name_of(person: int) -> str:
    digits = [_SYLLABLES[digit] for digit in np.random.default_rng(person).integers(len(_SYLLABLES), size=6)]
    return f"{''.join(digits[:2])} {''.join(digits[2:])}".title()


def photos(faces: int) -> Iterator[Photo]:
    """A few people are in many photos, and most in one or two. Some are not named, and some not pictured."""
    rng, number, people = np.random.default_rng(0), 0, max(faces // 2, 10)

    def someone() -> int:
        return 0 if rng.random() < FAMOUS else 10 + int(people * rng.random() ** 3)

    while faces > 0:
        shown = list(dict.fromkeys(someone() for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4]))))
        named = [person for person in shown if rng.random() < 0.8] + [someone()] * (rng.random() < 0.25)
        yield Photo(number, shown, [name_of(person) for person in dict.fromkeys(rng.permutation(named).tolist())])
        faces, number = faces - len(shown), number + 1


def add(archive: Archive, some: list[Photo]) -> dict[str, str]:
    """Commit the photos as one batch, and give each face's true name by its id."""
    now, faces, vectors, truth = datetime.now(UTC), [], {}, {}
    pictures = [
        {"photo_id": f"{photo.number:020}", "width": 1000, "height": 600, "orientation": 1, "ingested_at": now}
        for photo in some
    ]
    for photo in some:
        rng = np.random.default_rng([1, photo.number])
        for n, person in enumerate(photo.faces):
            face_id, side = f"{photo.number:014}{n:02}", int(rng.integers(110, 150))
            box = [1000 * (2 * n + 1) // (2 * len(photo.faces)) - side // 2, 150, side, side]
            points = frontal_points(np.array([box], float)).ravel().tolist()
            row = {"face_id": face_id, "photo_id": f"{photo.number:020}", "points": points, "score": 0.92}
            faces.append(row | dict(zip("xywh", box, strict=True)))
            vectors[face_id] = np.random.default_rng([2, person]).normal(0, _BETWEEN, 128) + rng.normal(0, _WITHIN, 128)
            truth[face_id] = name_of(person)
    with commit(archive) as change:
        change.add("pictures", pictures)
        change.add("faces", faces)
        change.add("deep", vector_table("face_id", vectors))
        change.add("deliveries", [_delivery(photo, now) for photo in some])
        change.settings["models"] = {"detector": "hog", "embedder": "dlib"}
    return truth


def fill(archive: Archive, faces: int) -> None:
    """As one long ingest would."""
    remaining = photos(faces)
    while some := list(islice(remaining, 5000)):
        add(archive, some)
        upkeep.compact(archive)


def _delivery(photo: Photo, now: datetime) -> Row:
    return {
        "sequence": photo.number + 1,
        "path": f"/generated/{photo.number}.jpg",
        "photo_id": f"{photo.number:020}",
        "names": photo.names,
        "shown": [],
        "regions": [],
        "mentions": [{"mention": name, "name_id": name_id(name)} for name in photo.names],
        "wording": str(photo.number),
        "worded_at": now,
    }
