"""The inbox: notices and doubts that need an editor before anything else."""

from dataclasses import dataclass

from storage.archive import Archive

_ORDER = "list_position(['kill', 'notice', 'embargo', 'second look', 'namesake', 'doubted caption'], kind), key"


@dataclass(frozen=True)
class InboxRow:
    kind: str
    key: str
    photo_id: str | None
    face_id: str | None
    path: str | None
    text: str
    person_id: str | None  # whom it is about, or whom the face looks like
    person: str | None


def rows(archive: Archive, skip: int = 0, count: int | None = None) -> list[InboxRow]:
    return archive.records(InboxRow, f"FROM _inbox ORDER BY {_ORDER} LIMIT ? OFFSET ?", count, skip)


def rows_about(archive: Archive, photo_ids: list[str]) -> list[InboxRow]:
    return archive.records(InboxRow, f"FROM _inbox WHERE list_contains(?, photo_id) ORDER BY {_ORDER}", photo_ids)


def by_key(archive: Archive, key: str) -> InboxRow | None:
    return archive.record(InboxRow, "FROM _inbox WHERE key = ?", key)
