"""What the page's buttons and keys ask for."""

from typing import Literal

from pydantic import BaseModel, Field

from storage import decisions, people
from storage.archive import Archive
from storage.decisions import Decision, Entry, Nobody, NotAFace, Reject
from storage.errors import CutlineError
from storage.people import Person
from tasks.desk.entries import Entries


class Action(BaseModel):
    kind: Literal["name", "reject", "nobody", "not_a_face", "split", "rename", "merge", "undo"]
    faces: list[str] = Field(default=[], max_length=5000)
    person_id: str = ""  # whom it is about
    name: str = ""  # as typed
    action_id: int = Field(default=0, lt=2**62, ge=0)


class Done(BaseModel):
    message: str
    action_id: int | None = None


def apply(action: Action, archive: Archive, editor: str | None) -> Done:
    if action.kind == "undo":
        decisions.undo(archive, action.action_id, editor)
        return Done(message="Undone.")
    made = _decisions(action, archive)
    if not made:
        raise CutlineError("Select some faces first.")
    action_id = decisions.record(archive, made, editor)
    return Done(message=describe(decisions.entry_of(made[0]), len(made)), action_id=action_id)


def describe(entry: Entry, count: int) -> str:
    faces = "1 face" if count == 1 else f"{count:,} faces"
    return {
        "name": f"Named {faces} {entry.person}.",
        "reject": f"Marked {faces} as not {entry.person}.",
        "nobody": f"Marked {faces} as none of the photo’s names.",
        "not_a_face": f"Marked {faces} as not a face.",
        "alias": f"{entry.other} means {entry.person}.",
        "not_a_person": f"{entry.other} is not a person.",
        "restore": "Restored a photo.",
        "dismiss": "Dismissed a notice.",
        "rename": f"Renamed {entry.other} to {entry.person}.",
        "merge": f"Merged {entry.other} into {entry.person}.",
    }[entry.kind]


def _decisions(action: Action, archive: Archive) -> list[Decision]:
    entries = Entries(archive, action.faces)
    faces = list(map(entries.face, action.faces))
    if action.kind in ("nobody", "not_a_face"):
        return list(map(Nobody if action.kind == "nobody" else NotAFace, faces))
    if action.kind == "name" and not action.person_id:
        return [entries.name(face, entries.meant(face, action.name)) for face in faces]
    found = people.by_id(archive, action.person_id)
    if not found or found.person_id != action.person_id:
        raise CutlineError("That person has just been merged or erased. Load the page again.")
    person = Person(found.person_id, found.person)
    if action.kind in ("name", "reject"):
        return [entries.name(face, person) if action.kind == "name" else Reject(face, person) for face in faces]
    if action.kind == "rename":
        return [entries.rename(person, action.name)]
    if action.kind == "merge":
        return [entries.merge(person, entries.require(action.name))]
    other = entries.person(action.name)
    other = entries.person(action.name, namesake=True) if other.person_id == person.person_id else other
    # The faces take their mentions with them, or a later run would give those to someone else in the photo.
    return [entries.name(face, other, instead_of=person) for face in faces]
