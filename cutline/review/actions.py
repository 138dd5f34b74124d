"""Turning what the page's buttons and keys ask for into stored decisions."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from cutline.review.phrases import describe, told, when
from cutline.review.protocol import Action, Done, Outdated, Question
from storage.archive import Archive
from storage.desk import history
from storage.desk.people import would_be_twice
from storage.desk.photos import faces_in
from storage.errors import CutlineError
from storage.subjects import decisions, erasure, faces, inbox, people, photos, wire
from storage.subjects.decisions import Decision, Dismiss, Draw, Identify, KeepApart, Nobody, NotAFace, Reject
from storage.subjects.faces import Box, Face
from storage.subjects.people import Person
from storage.subjects.photos import Photo
from tasks import limits
from tasks.desk.entries import DecisionBuilder

RECENT = timedelta(hours=1)  # an older answer is not undone by one key without a question
_ON_A_PERSON = ("rename", "merge", "keep_apart", "identify", "not_a_person")


def apply(action: Action, archive: Archive, editor: str | None) -> Done:
    if action.kind == "withdraw":
        photo = _photo(archive, action.photo_id)
        _ask(action, "Withdraw this photo and its copies for good? It cannot be undone.", "Withdraw", destructive=True)
        erasure.withdraw(Archive(archive.folder), photo.photo_id, editor)
        return Done(message="The photo is withdrawn.")
    with archive.commit_lock():  # nothing changes between the checks and the record
        if action.kind.startswith("undo"):
            return _undo(action, archive, editor)
        if repeated := _stored_already(action, archive, editor):
            return _done(f"That was stored already. {told(repeated)}", repeated.action_id)
        made = _decisions(action, archive)
        action_id = decisions.record(archive, made, editor)
    return _done(describe(list(map(decisions.entry_of, made))), action_id)


def _done(message: str, action_id: int | None) -> Done:
    return Done(message=message, action_id=action_id, undo=Action(kind="undo_own", action_id=action_id or 0))


def _undo(action: Action, archive: Archive, editor: str | None) -> Done:
    action_id = history.last_of(archive, editor) if action.kind == "undo_last" else action.action_id
    done = history.by_id(archive, action_id or 0)
    if not done or done.is_withdrawn:
        raise Outdated(
            "Its photo has been withdrawn, so there is nothing to undo." if done else "There is nothing to undo."
        )
    if done.undone_by:
        raise Outdated(f"{'You have' if done.undone_by == editor else f'{done.undone_by} has'} undone that already.")
    if action.kind == "undo_own" and done.editor != editor:
        raise CutlineError(f"That was decided by {done.editor}. Undo it in the history, if it is wrong.")
    if action.kind == "undo_last" and (action.ask_first or datetime.now(UTC) - done.decided_at > RECENT):
        _ask(action, f"Undo your answer of {when(done.decided_at)}? {told(done)}", "Undo it", destructive=False)
    decisions.undo(archive, action_id or 0, editor)
    return Done(message=f"Undone: {told(done)}")


def _stored_already(action: Action, archive: Archive, editor: str | None) -> history.Action | None:
    """Return the stored action if the editor is repeating an answer, for example because its reply was lost.

    Raise `Outdated` if anything else has changed these faces or this person since the page was shown.
    """
    person_id = action.person_id if action.kind in _ON_A_PERSON else ""
    if action.seen is None or not (changes := history.changes_since(archive, action.seen, action.faces, person_id)):
        return None
    if others := sorted({change.editor for change in changes} - {editor}):
        raise Outdated(f"{' and '.join(others)} changed this after it was shown to you, so nothing was stored.")
    last = history.by_id(archive, changes[-1].action_id)
    if last and not last.undone_by and _says_the_same(action, last.entries):
        return last
    earlier = f" Your earlier answer still holds: {told(last)}" if last and not last.undone_by else ""
    raise Outdated(f"This page was out of date, so this answer was not stored.{earlier}")


def _says_the_same(action: Action, entries: list[decisions.Entry]) -> bool:
    kind = "name" if action.kind in ("name_each", "split") else action.kind
    own = [entry for entry in entries if entry.kind == kind]
    if action.name and not action.chosen_id:
        same_people = all(action.name.strip() in (entry.person, entry.external_id) for entry in own)
    else:
        meant = action.person_ids or [action.chosen_id or action.person_id] * len(own)
        same_people = kind in ("nobody", "not_a_face") or [entry.person_id for entry in own] == meant
    return bool(own) and same_people and {entry.face_id for entry in own} - {None} == set(action.faces)


def _decisions(action: Action, archive: Archive) -> list[Decision]:
    if action.kind == "dismiss":
        if not (row := inbox.by_key(archive, action.key)):
            raise Outdated("That has left the inbox already.")
        return [Dismiss(row.key, row.photo_id)]
    if action.kind == "restore":
        return [_restore(action, archive)]
    if action.kind == "draw":
        return _draw(action, archive)
    if action.kind in _ON_A_PERSON:
        return _on_person(action, archive, _person(archive, action.person_id))
    return _on_faces(action, archive)


def _restore(action: Action, archive: Archive) -> Decision:
    decision = wire.restore(archive, action.photo_id)
    found = wire.restriction(archive, action.photo_id)
    if not found or found.until:
        raise Outdated("Its embargo ends by itself." if found else "That photo may be used already.")
    if action.shown_at and found.since > action.shown_at:
        raise Outdated("A new notice has come for this photo, so it was not restored. Read that first.")
    _ask(action, f"This photo is {found.status}. Let it be used and exported?", "Restore", destructive=True)
    return decision


def _draw(action: Action, archive: Archive) -> list[Decision]:
    """Draw a face. If the action names a face, that one is moved: the new face replaces it and takes its name."""
    from tasks.desk.draw import draw_face

    moved = _faces(archive, action.faces)[0] if action.faces else None
    photo = _photo(archive, action.photo_id)
    drawn = draw_face(archive, photo, action.box or Box(0, 0, 0, 0), moved.face_id if moved else None)
    made: list[Decision] = list(map(Draw, drawn))
    if moved:
        [old] = (face for face in faces_in(archive, photo.photo_id) if face.face_id == moved.face_id)
        made.append(NotAFace(moved))
        if old.decision == "name" and old.person_id:
            made.append(DecisionBuilder(archive, [moved.face_id]).name(drawn[0], _person(archive, old.person_id)))
    return made


def _on_faces(action: Action, archive: Archive) -> list[Decision]:
    shown = _faces(archive, action.faces)
    entries = DecisionBuilder(archive, action.faces)
    if action.kind in ("nobody", "not_a_face"):
        return list(map(Nobody if action.kind == "nobody" else NotAFace, shown))
    if action.kind == "reject":
        person = _person(archive, action.person_id)
        return [Reject(face, person) for face in shown]
    if action.kind == "name_each":
        pairs = zip(shown, action.person_ids, strict=False)
        return [entries.name(face, _person(archive, person_id)) for face, person_id in pairs]

    if action.chosen_id or not action.name:
        person = _person(archive, action.chosen_id or action.person_id)
    else:
        person = entries.person(action.name, namesake=action.namesake)
    former = _person(archive, action.person_id) if action.kind == "split" else None
    if former and former.person_id == person.person_id:
        raise CutlineError(
            f"That is the same {person.person}, so nothing was stored. For a namesake, choose “Another person called”."
        )
    if would_be_twice(archive, person.person_id, action.faces):
        question = f"{person.person} would have two faces in one photo. Is that right, as with a mirror or a poster?"
        _ask(action, question, "Yes", destructive=False)
    # After a split to a namesake, the caption's name means the namesake. After any other correction it keeps its
    # meaning, and may go to another face of the photo.
    instead_of = former if former and entries.is_namesake(person, former) else None
    named = [replace(entries.name(face, person, instead_of=instead_of), split=bool(former)) for face in shown]
    return [*named, *(Reject(face, person) for face in faces.by_ids(archive, action.unticked))]


def _on_person(action: Action, archive: Archive, person: Person) -> list[Decision]:
    entries = DecisionBuilder(archive)
    if action.kind == "merge":
        return [entries.merge(person, _person(archive, action.chosen_id))]
    if action.kind == "keep_apart":
        return [KeepApart(person, _person(archive, action.chosen_id))]
    if action.kind == "not_a_person":
        question = f"Take {person.person} out of every caption’s names, and off every face?"
        _ask(action, question, "Take them out", destructive=True)
        return entries.not_a_person(person)
    if action.kind == "identify":
        if len(external_id := action.name.strip()) > limits.NAME_CHARACTERS:
            raise CutlineError(f"Give an id of at most {limits.NAME_CHARACTERS} characters.")
        if external_id and (owner := entries.directory.find(external_id)) and owner != person:
            raise CutlineError(f"{owner.person} has that id already. If they are one person, merge them.")
        return [Identify(person, external_id)]
    if (other := entries.directory.find(action.name)) and other.person_id != person.person_id:
        question = f"“{action.name}” means {other.person} already. Merge {person.person} into them?"
        _ask(action, question, "Merge", destructive=True)
        return [entries.merge(person, other)]
    return [entries.rename(person, action.name)]


def _faces(archive: Archive, face_ids: list[str]) -> list[Face]:
    if not face_ids:
        raise CutlineError("Select some faces first.")
    found = {face.face_id: face for face in faces.by_ids(archive, face_ids)}
    if set(face_ids) - found.keys():
        raise Outdated("That face has just been erased or withdrawn, so nothing was stored.")
    return [found[face_id] for face_id in dict.fromkeys(face_ids)]


def _photo(archive: Archive, photo_id: str) -> Photo:
    if not (photo := photos.by_id(archive, photo_id)):
        raise Outdated("That photo has been withdrawn.")
    return photo


def _person(archive: Archive, person_id: str) -> Person:
    found = people.by_id(archive, person_id)
    if not found or found.person_id != person_id:
        raise Outdated("That person has just been merged or erased, so nothing was stored.")
    return Person(found.person_id, found.person)


def _ask(action: Action, question: str, answer: str, *, destructive: bool) -> None:
    if not action.sure:
        raise Question(question, answer, destructive=destructive)
