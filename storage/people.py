"""Mentions, and the people whom they resolve to."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from storage.archive import AMONG, Archive


@dataclass(frozen=True)
class Person:
    person_id: str
    person: str  # their one display name


@dataclass(frozen=True)
class Listed(Person):
    external_id: str | None


@dataclass(frozen=True)
class Mention:
    """A name as one photo gives it."""

    mention: str
    name_id: str
    pictured: float | None = None  # None where no caption tells
    place: int | None = None
    row: int | None = None
    place_in_row: int | None = None
    family_id: str | None = None  # for a relative's bare first name: their person_id, which no other family shares


@dataclass(frozen=True)
class Resolved:
    """A mention, and who it is."""

    photo_id: str
    mention: str
    name_id: str
    person_id: str
    person: str


@dataclass(frozen=True)
class ErasedName:
    name: str
    name_id: str
    photo_id: str | None  # None for every photo


def everyone(archive: Archive) -> list[Listed]:
    """Also those whom only a decision names, as a roster's."""
    return archive.records(
        Listed,
        """FROM people UNION
        SELECT e.person_id, e.person, arg_max(external_id, sequence)
        FROM _decisions d JOIN _edits e ON d.person_id = old_id GROUP BY ALL""",
    )


def by_id(archive: Archive, person_id: str) -> Listed | None:
    """An id that was merged away gives the person that they are now."""
    merged = archive.values("SELECT person_id FROM _edits WHERE old_id = ?", person_id)
    return archive.record(Listed, "FROM people WHERE person_id = ?", *(merged or [person_id]))


def photo_of(archive: Archive, person_id: str) -> str:
    """Some photo that has them."""
    both = " UNION ALL ".join(
        f"SELECT photo_id FROM {view} WHERE person_id = $1" for view in ("_mentions", "_verdicts")
    )
    return str(archive.values(f"{both} LIMIT 1", person_id)[0])


def other_names(archive: Archive) -> dict[str, Person]:
    """By name_id: the spellings that editors have given to someone, everywhere. Of two such, the later."""
    rows = archive.table(
        """SELECT other_id AS name_id, e.person_id, e.person, sequence
        FROM _decisions d JOIN _edits e ON d.person_id = old_id
        WHERE kind IN ('alias', 'rename') AND photo_id IS NULL AND context IS NULL
        UNION ALL SELECT old_id, person_id, person, 0 FROM _edits ORDER BY sequence"""
    )
    return {row["name_id"]: Person(row["person_id"], row["person"]) for row in rows.to_pylist()}


def mentioned_in(archive: Archive, photo_ids: Collection[str]) -> list[Resolved]:
    query = f"FROM _mentions WHERE photo_id {AMONG} ORDER BY position"
    return archive.records(Resolved, query, list(photo_ids))


def roster(archive: Archive) -> list[str]:
    """The names that editors have written. To confirm a caption's is not to write it."""
    return archive.values(
        """SELECT person FROM _decisions WHERE kind IN ('alias', 'rename') OR (kind = 'name' AND other IS NULL)
        UNION SELECT other FROM _decisions WHERE kind = 'alias'"""
    )


def erased_names(archive: Archive) -> list[ErasedName]:
    query = "SELECT DISTINCT name, name_id, photo_id FROM _stored_suppressions WHERE kind = 'name'"
    return archive.records(ErasedName, query)


def erased_ids(archive: Archive) -> defaultdict[str | None, set[str]]:
    """Of the forgotten spellings, and those that have followed them: in each photo, and under None, in all."""
    found = defaultdict(set)
    for row in archive.table("FROM _erased").to_pylist():
        found[row["photo_id"]].add(row["name_id"])
    return found
