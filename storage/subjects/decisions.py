"""Editors' decisions: one class for each kind, and their log. The log only grows, and needs no job lock."""

import getpass
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import assert_never

from storage.archive import AMONG, Archive, maintenance
from storage.archive.commit import commit
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects.faces import Face
from storage.subjects.people import Person, Resolved
from storage.views import view_cache


@dataclass(frozen=True)
class Name:
    face: Face
    person: Person
    mention: Resolved | None = None  # the photo's own mention of them, if any, which then means this person
    external_id: str | None = None
    split: bool = False  # true if the face is split off someone, whose other faces stay theirs however alike


@dataclass(frozen=True)
class Reject:
    face: Face
    person: Person
    external_id: str | None = None


@dataclass(frozen=True)
class Nobody:
    """The face has none of its photo's names."""

    face: Face


@dataclass(frozen=True)
class NotAFace:
    face: Face


@dataclass(frozen=True)
class Draw:
    """An editor drew this face. Undoing that hides it."""

    face: Face


@dataclass(frozen=True)
class Alias:
    spelling: str
    person: Person
    photo_id: str | None = None  # limits the alias to this photo
    context: str | None = None  # limits the alias to captions with these words
    external_id: str | None = None


@dataclass(frozen=True)
class NotAPerson:
    spelling: str
    photo_id: str | None = None
    context: str | None = None


@dataclass(frozen=True)
class Rename:
    person: Person
    name: str


@dataclass(frozen=True)
class Merge:
    person: Person
    into: Person


@dataclass(frozen=True)
class KeepApart:
    """Two people are not one, however alike their names and faces."""

    person: Person
    other: Person


@dataclass(frozen=True)
class Identify:
    person: Person
    external_id: str  # empty to take it away


@dataclass(frozen=True)
class Restore:
    """A killed, withheld or endlessly embargoed photo may be used, and so may its copies."""

    photo_id: str
    lifts_until: datetime  # when the latest notice that the editor could see was received; a later one is not lifted


@dataclass(frozen=True)
class Dismiss:
    """A row of the inbox needs nothing more."""

    key: str
    photo_id: str | None = None


@dataclass(frozen=True)
class Undo:
    action_id: int


OnFace = Name | Reject | Nobody | NotAFace | Draw
OnPerson = Alias | NotAPerson | Rename | Merge | KeepApart | Identify
Decision = OnFace | OnPerson | Restore | Dismiss | Undo


@dataclass(frozen=True)
class Entry:
    """A decision as a row of the log. What `other` holds depends on the kind, as `entry_of` shows."""

    kind: str
    person_id: str | None = None
    person: str | None = None
    other_id: str | None = None
    other: str | None = None
    face_id: str | None = None
    photo_id: str | None = None
    context: str | None = None
    external_id: str | None = None
    undoes: int | None = None
    lifts_until: datetime | None = None


def entry_of(decision: Decision) -> Entry:
    match decision:
        case Name(face, who, mention, external_id, split):
            key, text = (mention.name_id, mention.mention) if mention else (None, None)
            how = "split" if split else None
            return Entry("name", who.person_id, who.person, key, text, face.face_id, face.photo_id, how, external_id)
        case Reject(face, who, external_id):
            return Entry(
                "reject", who.person_id, who.person, None, None, face.face_id, face.photo_id, None, external_id
            )
        case Nobody(face):
            return Entry("nobody", face_id=face.face_id, photo_id=face.photo_id)
        case NotAFace(face):
            return Entry("not_a_face", face_id=face.face_id, photo_id=face.photo_id)
        case Draw(face):
            return Entry("draw", face_id=face.face_id, photo_id=face.photo_id)
        case Alias(text, who, photo_id, context, external_id):
            return Entry("alias", who.person_id, who.person, name_id(text), text, None, photo_id, context, external_id)
        case NotAPerson(text, photo_id, context):
            return Entry("not_a_person", other_id=name_id(text), other=text, photo_id=photo_id, context=context)
        case Rename(who, name):  # the new name is an alias too, and the old one is kept for an undo
            return Entry("rename", who.person_id, name, name_id(name), who.person)
        case Merge(who, into):
            return Entry("merge", into.person_id, into.person, who.person_id, who.person)
        case KeepApart(who, other):
            return Entry("keep_apart", who.person_id, who.person, other.person_id, other.person)
        case Identify(who, external_id):
            return Entry("identify", who.person_id, who.person, external_id=external_id)
        case Restore(photo_id, lifts_until):
            return Entry("restore", photo_id=photo_id, lifts_until=lifts_until)
        case Dismiss(key, photo_id):
            return Entry("dismiss", other=key, photo_id=photo_id)
        case Undo(action_id):
            return Entry("undo", undoes=action_id)
    assert_never(decision)


def record(archive: Archive, decisions: Sequence[Decision], editor: str | None) -> int:
    """Store decisions as one action, which one undo takes back, and return the action's id."""
    entries = list(map(entry_of, decisions))
    with archive.commit_lock():
        # Checked under the lock, so that no decision slips in behind `forget`.
        _refuse_erased(archive, entries)
        first = archive.settings().decisions_made + 1
        signed = {"action_id": first, "decided_at": datetime.now(UTC), "editor": editor or getpass.getuser()}
        view_cache.drop_from(archive.folder, first)
        with commit(archive) as change:
            if _changes_a_restore(archive, entries):
                change.set(last_restore=str(signed["decided_at"]))
            change.add(
                "decisions", [asdict(entry) | signed | {"sequence": n} for n, entry in enumerate(entries, first)]
            )
            change.set(decisions_made=first + len(entries) - 1)
        maintenance.compact(archive, decisions=True)
    return first


def _changes_a_restore(archive: Archive, entries: Sequence[Entry]) -> bool:
    undone = "SELECT 1 FROM _stored_decisions WHERE kind = 'restore' AND action_id = ?"
    return any(entry.kind == "restore" or (entry.undoes and archive.values(undone, entry.undoes)) for entry in entries)


def undo(archive: Archive, action_id: int, editor: str | None) -> int:
    with archive.commit_lock():
        if not archive.values("SELECT 1 FROM _decisions WHERE action_id = ? LIMIT 1", action_id):
            raise CutlineError(
                f"Action {action_id} does not exist or is undone already. The view `decisions` lists them."
            )
        _refuse_ineffective_undo(archive, action_id)
        return record(archive, [Undo(action_id)], editor)


def _refuse_ineffective_undo(archive: Archive, action_id: int) -> None:
    """Refuse to undo a merge that a later rename or alias would keep in force anyway."""
    later = archive.table(
        """SELECT later.action_id, later.kind, merged.other FROM _decisions merged
        JOIN _decisions later ON later.other_id = merged.other_id AND later.action_id > merged.action_id
        WHERE merged.action_id = ? AND merged.kind = 'merge' AND later.kind IN ('rename', 'alias')
            AND later.photo_id IS NULL AND later.context IS NULL ORDER BY later.sequence DESC LIMIT 1""",
        action_id,
    )
    for row in later.to_pylist():
        raise CutlineError(
            f"Undoing that merge would change nothing, because a later {row['kind']} (action {row['action_id']}) gave "
            f"the name {row['other']} to the merged person. Undo that action first."
        )


def _refuse_erased(archive: Archive, entries: Sequence[Entry]) -> None:
    if not archive.catalogue().rows("suppressions"):
        return
    erased = set(archive.values("SELECT name_id FROM _erased WHERE photo_id IS NULL"))
    for entry in entries:
        if erased & {entry.person_id, entry.other_id}:
            raise CutlineError(
                f"{entry.person or entry.other} was erased with `cutline forget`, and that name is never given again."
            )
    faces = list({entry.face_id for entry in entries if entry.face_id})
    if archive.values("SELECT unnest(?::VARCHAR[]) EXCEPT SELECT face_id FROM _stored_faces", faces):
        raise CutlineError("That face has just been erased or withdrawn, so nothing was stored.")


@dataclass(frozen=True)
class FaceDecision:
    face_id: str
    person_id: str | None  # None for "none of the photo's names"
    sequence: int


def on_faces(archive: Archive) -> list[FaceDecision]:
    """Return who editors say each face is."""
    return archive.records(FaceDecision, "FROM _settled WHERE origin = 'editor'")


def rejections(archive: Archive) -> list[FaceDecision]:
    """Return the people whom editors say faces are not, the latest first."""
    return archive.records(FaceDecision, "FROM _rejections ORDER BY sequence DESC")


def decided_faces(archive: Archive) -> set[str]:
    """Return the ids of the faces on which an editor has ever decided, even if that was undone."""
    return set(
        archive.values("SELECT DISTINCT face_id FROM _stored_decisions WHERE face_id NOT NULL AND kind <> 'draw'")
    )


def decided_photos(archive: Archive, photo_ids: Collection[str]) -> set[str]:
    query = f"SELECT photo_id FROM _decisions WHERE kind <> 'dismiss' AND photo_id {AMONG}"
    return set(archive.values(query, list(photo_ids)))


def signatures(archive: Archive) -> set[str]:
    """Return the marks that exported sidecars put on editors' names, by which an ingest recognises them."""
    return set(archive.values("SELECT DISTINCT signature FROM _signatures"))
