"""Archives of any size, with drawn features in place of photos. The tests use them too."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pyarrow as pa

from storage.archive import Archive
from storage.archive.commit import arrow_schema, commit, create
from storage.archive.vectors import matrix_table
from storage.disk.features import DEEP, Models
from storage.ids import name_id
from storage.subjects.faces import Face
from storage.subjects.people import Mention
from storage.subjects.photo_batches import Batch
from storage.subjects.photo_batches import add as store
from storage.subjects.photos import Delivery, Picture
from tasks.faces import choice
from tasks.faces.feature_sets import DLIB
from tasks.faces.geometry import frontal_points

FAMOUS = 0.05  # the share of the faces that person 0 has
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
# About as far apart as dlib's ResNet puts two people, and two faces of one.
_BETWEEN, _WITHIN = 0.045, 0.028
_COMMON = 0.113  # in every face, which gives the vectors the ResNet's length too


@cache
def models() -> Models:
    """Those that a generated archive records. No night finds better ones to move it to."""
    return choice.best(None, choice.EmbedderOption(DLIB.name))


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
        where = {"path": f"/generated/{photo.number}.jpg", "photo_id": photo_id, "metadata_hash": str(photo.number)}
        made.deliveries.append(Delivery(**where, names=photo.names, mentions=mentions, metadata_seen_at=now))
    return made, truth


def add(archive: Archive, some: list[Photo]) -> dict[str, str]:
    made, truth = batch(some)
    store(create(archive), made, models())
    return truth


class Agency:
    """Photos like those of `photos`, drawn in bulk for archives of millions, and with ids that look like real ones."""

    FACES_A_PHOTO = 2

    def __init__(self, faces: int) -> None:
        self._faces = faces
        self._centres = np.random.default_rng(0).standard_normal((faces // 2, 128), np.float32) * _BETWEEN + _COMMON

    def fill(self, archive: Archive) -> None:
        while (lacking := self._faces - archive.catalogue().rows("faces")) > 0:
            self.deliver(archive, min(32_000, -(-lacking // self.FACES_A_PHOTO)))

    def deliver(self, archive: Archive, count: int) -> None:
        last = create(archive).settings().deliveries_made or 0
        rng, now = np.random.default_rng([1, last]), datetime.now(UTC)
        photo, person = self._appearances(rng, np.arange(count).repeat(rng.choice([1, 1, 1, 2, 2, 3, 4], count)))
        photo_ids, face_ids = _hashes(rng, count, 20), _hashes(rng, len(photo), 16)
        sides, company = rng.integers(110, 150, len(photo)), np.bincount(photo)[photo]
        place = np.arange(len(photo)) - np.searchsorted(photo, photo)
        boxes = np.column_stack([1000 * (2 * place + 1) // (2 * company) - sides // 2, 0 * sides + 150, sides, sides])
        points = pa.FixedSizeListArray.from_arrays(frontal_points(boxes).astype(np.float32).ravel(), 10)
        faces = dict(zip("xywh", boxes.T, strict=True)) | {"face_id": face_ids, "photo_id": photo_ids.take(photo)}
        deep = self._centres[person] + rng.standard_normal((len(photo), 128), np.float32) * _WITHIN
        numbers = np.arange(last + 1, last + 1 + count)
        said = {"sequence": numbers, "path": [f"/generated/{n}.jpg" for n in numbers], "photo_id": photo_ids}
        said["mentions"] = self._mentions(rng, photo, person)
        with commit(archive) as change:
            size = {"width": 1000, "height": 600, "orientation": 1, "ingested_at": now}
            change.add("pictures", _filled("pictures", {"photo_id": photo_ids}, size))
            change.add("faces", _filled("faces", faces | {"points": points}, {"score": 0.92}))
            change.add(DEEP, matrix_table(face_ids, deep))
            empty = {"keywords": [], "names": [], "shown": [], "regions": [], "extra": []}
            change.add(
                "deliveries", _filled("deliveries", said, empty | {"metadata_hash": "drawn", "metadata_seen_at": now})
            )
            change.set(models=models(), deliveries_made=last + count, followed=last + count)

    def _appearances(self, rng: np.random.Generator, photo: np.ndarray) -> np.ndarray:
        """Someone for each of these photos, and nobody twice in one."""
        drawn = (len(self._centres) - 1) * rng.random(len(photo)) ** 3 + 1
        return np.unique([photo, np.where(rng.random(len(photo)) < FAMOUS, 0, drawn.astype(int))], axis=1)

    def _mentions(self, rng: np.random.Generator, photo: np.ndarray, person: np.ndarray) -> pa.Array:
        count = photo[-1] + 1
        absent = self._appearances(rng, np.flatnonzero(rng.random(count) < 0.25))
        named = np.unique(np.c_[np.array([photo, person])[:, rng.random(len(photo)) < 0.8], absent], axis=1)
        photo, person = named[:, np.lexsort((rng.random(named.shape[1]), named[0]))]
        rows = pa.array(
            [_mention(someone) for someone in person.tolist()],
            arrow_schema("deliveries").field("mentions").type.value_type,
        )
        return pa.ListArray.from_arrays(np.searchsorted(photo, np.arange(count + 1)), rows)


@cache
def _mention(person: int) -> dict[str, str]:
    return {"mention": name_of(person), "name_id": name_id(name_of(person))}


def _hashes(rng: np.random.Generator, count: int, length: int) -> pa.Array:
    return pa.array(np.frombuffer(rng.bytes(count * length // 2).hex().encode(), f"S{length}")).cast(pa.string())


def _filled(table: str, columns: dict, constants: dict) -> pa.Table:
    """With the table's other columns, which are these constants or null."""
    given = pa.table(columns)
    for field in arrow_schema(table):
        if field.name not in columns:
            given = given.append_column(field, pa.repeat(pa.scalar(constants.get(field.name), field.type), len(given)))
    return given
