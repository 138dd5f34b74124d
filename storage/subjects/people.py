"""Mentions, and the people whom they resolve to."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from storage.archive import AMONG, Archive
from storage.ids import name_id


@dataclass(frozen=True)
class Person:
    person_id: str
    person: str  # their one display name


@dataclass(frozen=True)
class Listed(Person):
    external_id: str | None


EXTERNAL_ID = 3


@dataclass(frozen=True)
class KnownAs(Person):
    spelling: str
    rank: int  # 0 for their display name, 1 for one that an editor gave them, 2 for a caption's, or EXTERNAL_ID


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
    """A mention, with the person whom it means."""

    photo_id: str
    mention: str
    name_id: str
    person_id: str
    person: str
    pictured: float | None
    place: int | None


@dataclass(frozen=True)
class ErasedName:
    name: str
    name_id: str
    photo_id: str | None  # None for every photo


def everyone(archive: Archive) -> list[Listed]:
    """Return all people, including those whom only a decision names, such as a list of known names."""
    return archive.records(
        Listed,
        """FROM people UNION
        SELECT person_id, person, external_id FROM _edits JOIN _external_ids USING (person_id)""",
    )


def by_id(archive: Archive, person_id: str) -> Listed | None:
    """Find a person. The id of someone who was merged away finds the person they were merged into."""
    merged = archive.values("SELECT person_id FROM _edits WHERE old_id = ?", person_id)
    return archive.record(Listed, "FROM people WHERE person_id = ?", *(merged or [person_id]))


def known_as(archive: Archive) -> list[KnownAs]:
    """Return every text that means someone. A former name and a merged person's name rank as an editor's."""
    return archive.records(
        KnownAs,
        f"""WITH everyone AS (SELECT person_id, person FROM people UNION SELECT person_id, person FROM _edits)
        SELECT person_id, person, person AS spelling, 0 AS rank FROM everyone
        UNION SELECT e.person_id, e.person, other, 1 FROM _decisions d JOIN _edits e ON d.person_id = old_id
        WHERE kind IN ('alias', 'rename', 'merge') AND photo_id IS NULL AND context IS NULL
        UNION SELECT person_id, person, mention, 2 FROM _mentions WHERE mention <> person
        UNION SELECT person_id, person, external_id, {EXTERNAL_ID} FROM everyone JOIN _external_ids USING (person_id)
        WHERE external_id IS NOT NULL ORDER BY rank, person_id""",
    )


def version(archive: Archive) -> tuple[object, ...]:
    """Return a value that changes whenever `known_as` may have changed. Most decisions leave it as it is."""
    settings = archive.settings()
    [decided] = archive.values(
        """SELECT bit_xor(hash(sequence)) FROM _decisions
        WHERE face_id IS NULL OR (kind = 'name' AND (other IS NULL OR context = 'split' OR external_id IS NOT NULL))"""
    )
    return settings.current_run, settings.followed, archive.catalogue().rows("suppressions"), decided


def labels(archive: Archive, person_ids: Collection[str]) -> dict[str, str]:
    """Return a label for each of these people who has a namesake: their external id, or one of their captions."""
    rows = archive.table(
        f"""WITH namesakes AS (
            SELECT DISTINCT person_id FROM _people
            WHERE person IN (SELECT person FROM _people WHERE old_id {AMONG})
            QUALIFY count(DISTINCT person_id) OVER (PARTITION BY person) > 1
        )
        SELECT person_id, coalesce(
            any_value(external_id), 'as in “' || min(caption)[:70] || '…”', 'id ' || person_id[:6]
        ) AS label
        FROM namesakes LEFT JOIN _external_ids USING (person_id)
        LEFT JOIN (SELECT person_id, photo_id FROM _mentions SEMI JOIN namesakes USING (person_id)) USING (person_id)
        LEFT JOIN _photos USING (photo_id) GROUP BY person_id""",
        list(person_ids),
    ).to_pylist()
    told = Counter(row["label"] for row in rows)
    return {row["person_id"]: row["label"] if told[row["label"]] == 1 else f"id {row['person_id'][:6]}" for row in rows}


def is_written(archive: Archive, spelling: str) -> bool:
    """Whether some photo mentions this spelling."""
    return bool(archive.values("SELECT 1 FROM _mentions WHERE name_id = ? LIMIT 1", name_id(spelling)))


def own_spellings(archive: Archive, person: Person) -> list[ErasedName]:
    """Return the person's spellings. One that someone else shares is listed for each of this person's photos."""
    return archive.records(
        ErasedName,
        """SELECT min(mention) AS name, name_id, if(shared, photo_id, NULL) AS photo_id FROM (
            SELECT *, alias_id IS NOT NULL OR name_id IN (SELECT name_id FROM _mentions WHERE person_id <> $1) AS shared
            FROM _mentions WHERE person_id = $1
        ) GROUP BY ALL ORDER BY ALL""",
        person.person_id,
    )


def kept_apart_from(archive: Archive, person_ids: Collection[str]) -> list[str]:
    return archive.values(f"SELECT other_id FROM _apart WHERE person_id {AMONG}", list(person_ids))


def confirmed_faces(archive: Archive, person: Person) -> list[str]:
    return archive.values("SELECT DISTINCT decided_on FROM _face_decisions WHERE person_id = ?", person.person_id)


def mentioned_in(archive: Archive, photo_ids: Collection[str]) -> list[Resolved]:
    query = f"FROM _mentions WHERE photo_id {AMONG} ORDER BY position"
    return archive.records(Resolved, query, list(photo_ids))


def roster(archive: Archive) -> list[str]:
    """Return the names that editors have typed. Confirming a caption's name does not count."""
    return archive.values(
        """SELECT person FROM _decisions WHERE kind IN ('alias', 'rename') OR (kind = 'name' AND other IS NULL)
        UNION SELECT other FROM _decisions WHERE kind = 'alias'"""
    )


def erased_names(archive: Archive) -> list[ErasedName]:
    query = "SELECT DISTINCT name, name_id, photo_id FROM _stored_suppressions WHERE kind = 'name'"
    return archive.records(ErasedName, query)


def erased_ids(archive: Archive) -> defaultdict[str | None, set[str]]:
    """Return the name_ids of forgotten spellings, by photo_id. Under None are those forgotten in every photo."""
    found = defaultdict(set)
    for row in archive.table("FROM _erased").to_pylist():
        found[row["photo_id"]].add(row["name_id"])
    return found
