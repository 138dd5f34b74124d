"""What waits for an answer: photos one at a time, and unnamed faces in groups."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from storage.archive import AMONG, Archive

IN_DOUBT = 0.07  # a photo with this much `doubt` has at least one name below the default threshold
RECOGNISABLE = 0.2  # the lowest `quality` of a face that is shown in a group

_FILTERS = {
    "since": "photo_id IN (SELECT photo_id FROM _stored_pictures WHERE ingested_at::DATE >= ?)",
    "taken": "photo_id IN (SELECT photo_id FROM _photos WHERE date = ?)",
    "source": "photo_id IN (SELECT photo_id FROM _photos WHERE contains(lower(concat(path, agency)), lower(?)))",
    "person_ids": f"photo_id IN (SELECT photo_id FROM _proposals WHERE person_id {AMONG})",
}


@dataclass(frozen=True)
class QueueFilter:
    since: date | None = None  # ingested on this day or later
    taken: date | None = None
    source: str | None = None  # a part of the path, or of the agency's name
    person_ids: list[str] | None = None

    def conditions(self) -> dict[str, object]:
        return {_FILTERS[name]: value for name, value in vars(self).items() if value not in (None, "")}


@dataclass(frozen=True)
class Length:
    photos: int
    doubtful: int


@dataclass(frozen=True)
class Group:
    number: int
    faces: list[str]
    total: int  # how many groups there are in all


def next_photos(
    archive: Archive, count: int, to: QueueFilter | None = None, *, first: str = "", without: Collection[str] = ()
) -> list[str]:
    """Return the next photo ids: `first` if it is still queued, then photos with an undone answer, then by doubt."""
    given = (to or QueueFilter()).conditions() | ({f"photo_id NOT {AMONG}": list(without)} if without else {})
    order = "photo_id = ? DESC, undo_sequence DESC NULLS LAST, doubt_per_key DESC, photo_id"
    return archive.values(f"SELECT photo_id {_where(given)} ORDER BY {order} LIMIT {count}", *given.values(), first)


def length(archive: Archive, to: QueueFilter) -> Length:
    given = to.conditions()
    query = f"SELECT count(*) AS photos, count(*) FILTER (doubt >= {IN_DOUBT}) AS doubtful {_where(given)}"
    return archive.records(Length, query, *given.values())[0]


def _where(conditions: Collection[str]) -> str:
    return f"FROM _queue WHERE {' AND '.join(conditions) or 'true'}"


def groups(archive: Archive, count: int, without: Collection[str] = ()) -> list[Group]:
    """Return the current run's groups of unnamed faces, the largest first, except those with a face in `without`.

    A face is shown once however many copies its photo has, and a stranger whom an editor has unticked is left out.
    """
    return archive.records(
        Group,
        f"""SELECT number, list(face_id ORDER BY quality DESC, face_id) AS faces, count(*) OVER () AS total
        FROM (
            SELECT DISTINCT ON (coalesce(twin_id, face_id)) number, face_id, quality
            FROM _current_groups JOIN _face_quality USING (face_id) SEMI JOIN _faces USING (face_id)
            ANTI JOIN _names USING (face_id) ANTI JOIN _rejections USING (face_id)
            LEFT JOIN _stored_twins USING (face_id)
            WHERE quality >= {RECOGNISABLE} ORDER BY quality DESC, face_id
        )
        WHERE number NOT IN (SELECT number FROM _current_groups WHERE face_id {AMONG})
        GROUP BY number HAVING count(*) > 1 ORDER BY count(*) DESC, number LIMIT ?""",
        list(without),
        count,
    )
