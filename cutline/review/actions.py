"""What the page's buttons and keys ask for."""

from typing import Literal

from pydantic import BaseModel, Field

from storage.archive import Row
from storage.errors import CutlineError
from tasks.desk import log
from tasks.desk.entries import Entries, Person
from tasks.desk.workspace import Workspace


class Action(BaseModel):
    kind: Literal["name", "reject", "nobody", "not_a_face", "split", "rename", "merge", "undo"]
    faces: list[str] = Field(default=[], max_length=5000)
    person_id: str = ""  # whom it is about
    name: str = ""  # as typed
    action_id: int = Field(default=0, lt=2**62, ge=0)


def apply(action: Action, workspace: Workspace, editor: str | None) -> Row:
    """Store it, and say what was done."""
    if action.kind == "undo":
        log.undo(workspace.archive, action.action_id, editor)
        return {"message": "Undone."}
    entries = _entries(action, workspace)
    if not entries:
        raise CutlineError("Select some faces first.")
    action_id = log.record(workspace.archive, entries, editor)
    return {"action_id": action_id, "message": describe(entries[0] | {"entries": len(entries)})}


def describe(action: Row) -> str:
    faces = "1 face" if action["entries"] == 1 else f"{action['entries']:,} faces"
    person, other = action.get("person"), action.get("other")
    return {
        "name": f"Named {faces} {person}.",
        "reject": f"Marked {faces} as not {person}.",
        "nobody": f"Marked {faces} as none of the photo’s names.",
        "not_a_face": f"Marked {faces} as not a face.",
        "alias": f"{other} means {person}.",
        "rename": f"Renamed {other} to {person}.",
        "merge": f"Merged {other} into {person}.",
    }[action["kind"]]


def _entries(action: Action, workspace: Workspace) -> list[Row]:
    entries = Entries(workspace.rows, action.faces)
    found = (
        workspace.rows("SELECT person_id, person FROM people WHERE person_id = ?", action.person_id)
        if action.person_id
        else []
    )
    person = Person(**found[0]) if found else None
    if action.kind in ("name", "reject", "nobody", "not_a_face") and (person or not action.person_id):
        return [entries.face(action.kind, face_id, person or action.name) for face_id in action.faces]
    if person is None:
        raise CutlineError("That person has just been merged or erased. Load the page again.")
    if action.kind == "rename":
        return [entries.rename(person, action.name)]
    if action.kind == "merge":
        return [entries.merge(person, entries.require(action.name))]
    other = entries.person(action.name)
    other = entries.person(action.name, namesake=True) if other == person else other
    # The faces take their mentions with them, or a later run would give those to someone else in the photo.
    return [entries.face("name", face_id, other, instead_of=person) for face_id in action.faces]
