"""What the page's buttons and keys ask for."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from cutline.review.wording import describe, told
from storage import decisions, erasure, faces, people, photos, wire
from storage.archive import Archive
from storage.decisions import Decision, Dismiss, Identify, KeepApart, Nobody, NotAFace, Reject
from storage.desk import history
from storage.desk.people import would_be_twice
from storage.errors import CutlineError
from storage.faces import Box, Face
from storage.people import Person
from storage.snapshot import ReviewArchive
from tasks import limits
from tasks.desk.entries import Entries

Kind = Literal[
    "name", "reject", "nobody", "not_a_face", "split",
    "rename", "merge", "keep_apart", "identify", "not_a_person",
    "draw", "withdraw", "restore", "dismiss", "undo", "undo_own",
]  # fmt: skip


class Action(BaseModel):
    kind: Kind
    faces: list[str] = Field(default=[], max_length=5000)
    person_id: str = ""  # whom it is about
    chosen_id: str = ""  # whom the editor chose among known people
    name: str = ""  # as typed, where nobody was chosen
    namesake: bool = False  # the editor asked for another person of that name
    photo_id: str = ""
    box: Box | None = None
    key: str = ""  # of a row of the inbox
    action_id: int = Field(default=0, lt=2**62, ge=0)
    seen: int | None = Field(default=None, lt=2**62, ge=0)  # the last decision that the page showed
    sure: bool = False  # a question has been answered with yes
    once: str = ""  # by which an action that is sent again is known


class Done(BaseModel):
    message: str
    action_id: int | None = None


class Question(CutlineError):
    """The editor may have meant it, and is asked."""


class Outdated(CutlineError):
    """The page no longer shows how things are."""


def apply(action: Action, archive: ReviewArchive, editor: str | None) -> Done:
    if action.kind in ("draw", "withdraw"):
        return _on_photo(action, archive, editor)
    with archive.commit_lock():  # nothing changes between the checks and the record
        if action.kind in ("undo", "undo_own"):
            return _undo(action, archive, editor)
        made = _decisions(action, archive)
        action_id = decisions.record(archive, made, editor)
    return Done(message=describe(decisions.entry_of(made[0]), len(made)), action_id=action_id)


def _undo(action: Action, archive: Archive, editor: str | None) -> Done:
    done = history.by_id(archive, action.action_id)
    if not done or done.undone_by:
        raise Outdated(f"{done.undone_by} has undone that already." if done else "There is nothing to undo.")
    if action.kind == "undo_own" and done.editor != editor:
        raise CutlineError(f"That was decided by {done.editor}. Undo it in the history, if it is wrong.")
    decisions.undo(archive, action.action_id, editor)
    return Done(message=f"Undone: {told(done)}")


def _on_photo(action: Action, archive: ReviewArchive, editor: str | None) -> Done:
    if not (photo := photos.by_id(archive, action.photo_id)):
        raise Outdated("That photo has just been withdrawn.")
    if action.kind == "withdraw":
        _ask(action, "Withdraw this photo and its copies for good? It cannot be undone.")
        erasure.withdraw(Archive(archive.folder), photo.photo_id, editor)
        return Done(message="The photo is withdrawn.")
    from tasks.desk.draw import draw_face

    draw_face(Archive(archive.folder), photo, action.box or Box(0, 0, 0, 0))
    return Done(message="The face is added, and can be named.")


def _decisions(action: Action, archive: Archive) -> list[Decision]:
    if action.kind == "dismiss":
        return [Dismiss(action.key)]
    if action.kind == "restore":
        return [wire.restore(archive, action.photo_id)]
    if action.kind in ("rename", "merge", "keep_apart", "identify", "not_a_person"):
        return _on_person(action, archive, _person(archive, action.person_id))
    shown, entries = _unchanged_faces(action, archive), Entries(archive, action.faces)
    if action.kind in ("nobody", "not_a_face"):
        return list(map(Nobody if action.kind == "nobody" else NotAFace, shown))
    if action.kind == "reject":
        person = _person(archive, action.person_id)
        return [Reject(face, person) for face in shown]
    if action.chosen_id or not action.name:
        person = _person(archive, action.chosen_id or action.person_id)
    else:
        person = entries.person(action.name, namesake=action.namesake)
    if would_be_twice(archive, person.person_id, action.faces):
        _ask(action, f"{person.person} would have two faces in one photo. Is that right, as with a mirror or a poster?")
    former = _person(archive, action.person_id) if action.kind == "split" else None
    # A namesake takes the caption's name along. Anyone else leaves it, for another face of the photo.
    is_namesake = former and entries.is_namesake(person, former)
    named = [entries.name(face, person, instead_of=former if is_namesake else None) for face in shown]
    return [replace(name, split=bool(former)) for name in named]


def _unchanged_faces(action: Action, archive: Archive) -> list[Face]:
    if not action.faces:
        raise CutlineError("Select some faces first.")
    if len(found := faces.by_ids(archive, action.faces)) < len(set(action.faces)):
        raise Outdated("That face has just been erased or withdrawn, so nothing was stored.")
    if action.seen is not None and (editors := history.who_changed(archive, action.faces, action.seen)):
        raise Outdated(f"{' and '.join(editors)} changed this after it was shown to you, so nothing was stored.")
    return found


def _on_person(action: Action, archive: Archive, person: Person) -> list[Decision]:
    entries = Entries(archive)
    if action.kind == "merge":
        return [entries.merge(person, _person(archive, action.chosen_id))]
    if action.kind == "keep_apart":
        return [KeepApart(person, _person(archive, action.chosen_id))]
    if action.kind == "not_a_person":
        _ask(action, f"Take {person.person} out of every caption’s names, and off every face?")
        return entries.not_a_person(person)
    if action.kind == "identify":
        if len(external_id := action.name.strip()) > limits.NAME_CHARACTERS:
            raise CutlineError(f"Give an id of at most {limits.NAME_CHARACTERS} characters.")
        if external_id and (owner := entries.directory.find(external_id)) and owner != person:
            raise CutlineError(f"{owner.person} has that id already. If they are one person, merge them.")
        return [Identify(person, external_id)]
    if (other := entries.directory.find(action.name)) and other.person_id != person.person_id:
        _ask(action, f"“{action.name}” means {other.person} already. Merge {person.person} into them?")
        return [entries.merge(person, other)]
    return [entries.rename(person, action.name)]


def _person(archive: Archive, person_id: str) -> Person:
    found = people.by_id(archive, person_id)
    if not found or found.person_id != person_id:
        raise Outdated("That person has just been merged or erased, so nothing was stored.")
    return Person(found.person_id, found.person)


def _ask(action: Action, question: str) -> None:
    if not action.sure:
        raise Question(question)
