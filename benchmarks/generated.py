"""Archives of any size, with drawn features in place of photos. The tests use them too."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice

import numpy as np

from storage.archive import Archive
from storage.catalogue import Models
from storage.faces import Face
from storage.ids import name_id
from storage.people import Mention
from storage.photos import Batch, Delivery, Picture
from storage.photos import add as store
from tasks.faces.geometry import frontal_points

MODELS = Models("hog", "dlib")
FAMOUS = 0.05  # the share of the faces that person 0 has
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
# About as far apart as dlib's ResNet puts two people, and two faces of one.
_BETWEEN, _WITHIN = 0.045, 0.028
_COMMON = 0.113  # in every face, which gives the vectors the ResNet's length too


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


def batch(some: list[Photo]) -> tuple[Batch, dict[str, str]]:
    """The photos as ingest would read them, and each face's true name by its id."""
    now, made, truth = datetime.now(UTC), Batch(), {}
    for photo in some:
        rng, photo_id = np.random.default_rng([1, photo.number]), f"{photo.number:020}"
        for n, person in enumerate(photo.faces):
            face_id, side = f"{photo.number:014}{n:02}", int(rng.integers(110, 150))
            box = 1000 * (2 * n + 1) // (2 * len(photo.faces)) - side // 2, 150, side, side
            points = frontal_points(np.array([box], float)).ravel().tolist()
            made.faces.append(Face(*box, face_id, photo_id, points, 0.92))
            made.deep[face_id] = rng.normal(np.random.default_rng([2, person]).normal(_COMMON, _BETWEEN, 128), _WITHIN)
            truth[face_id] = name_of(person)
        made.pictures.append(Picture(photo_id, 1000, 600, 1, now))
        mentions = [Mention(name, name_id(name)) for name in photo.names]
        where = {"path": f"/generated/{photo.number}.jpg", "photo_id": photo_id, "wording": str(photo.number)}
        made.deliveries.append(Delivery(**where, names=photo.names, mentions=mentions, worded_at=now))
    return made, truth


def add(archive: Archive, some: list[Photo]) -> dict[str, str]:
    made, truth = batch(some)
    store(archive, made, MODELS)
    return truth


def fill(archive: Archive, faces: int) -> None:
    """As one long ingest would."""
    remaining = photos(faces)
    while some := list(islice(remaining, 5000)):
        add(archive, some)
