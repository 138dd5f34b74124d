"""Turning the names that an editor types into decisions about people."""

import uuid
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from storage.archive import Archive
from storage.errors import CutlineError
from storage.ids import name_id, words
from storage.subjects import faces, people, wire
from storage.subjects.decisions import Decision, Merge, Name, Nobody, NotAPerson, Rename, Restore
from storage.subjects.faces import Face
from storage.subjects.people import Person
from tasks import limits
from tasks.desk.directory import Directory
from tasks.sources.text import clean_list
from tasks.spelling import folded, shortens


class DecisionBuilder:
    """Builds decisions about the given faces. Each decision takes the earlier ones into account."""

    def __init__(self, archive: Archive, face_ids: Collection[str] = ()) -> None:
        self._archive = archive
        self._faces = {face.face_id: face for face in faces.by_ids(archive, face_ids)}
        self._mentions = defaultdict(list)
        for mention in people.mentioned_in(archive, {face.photo_id for face in self._faces.values()}):
            self._mentions[mention.photo_id].append(mention)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self._archive)

    def face(self, face_id: str) -> Face:
        if face_id not in self._faces:
            raise CutlineError(f"There is no face {face_id} in the archive. The view `faces` lists them.")
        return self._faces[face_id]

    def person(self, name: str, external_id: str | None = None, *, namesake: bool = False) -> Person:
        """Return the person with that name, or a new one. With `namesake`, it is always a new one."""
        name, find = _checked(name), self.directory.find
        found = (find(external_id) if external_id else None) or (None if namesake else find(name))
        person = found or Person(name_id(name, (external_id or uuid.uuid4().hex) if namesake else None), name)
        if found and name_id(name) == name_id(found.person) and _is_better_written(name, found.person):
            person = Person(found.person_id, name)
        self.directory.note(person, external_id=external_id)
        return person

    def meant(self, face: Face, name: str) -> Person:
        """Return the person whom a name means.

        The face's own photo is tried first, which resolves a bare surname or a namesake.
        """
        for mention in self._mentions[face.photo_id]:
            if folded(name) in (folded(mention.mention), folded(mention.person)):
                return Person(mention.person_id, mention.person)
        return self.person(name)

    def name(self, face: Face, person: Person, *, instead_of: Person | None = None) -> Name:
        ids = [who.person_id for who in (person, instead_of) if who]
        own = (mention for id_ in ids for mention in self._mentions[face.photo_id] if mention.person_id == id_)
        return Name(face, person, next(own, None))

    def is_namesake(self, person: Person, of: Person) -> bool:
        """Whether the two have the same name, apart from words that an editor added, as in "Tom Reyes (goalkeeper)"."""
        if name_id(person.person) == name_id(of.person):
            return True
        return shortens(words(of.person), words(person.person)) and not people.is_written(self._archive, person.person)

    def rename(self, person: Person, name: str) -> Rename:
        name = _checked(name)
        if others := [other for other in self.directory.matches(name) if other.person_id != person.person_id]:
            raise CutlineError(f"{name} means {others[0].person} already. If they are one person, merge them.")
        self.directory.note(Person(person.person_id, name))
        return Rename(person, name)

    def merge(self, person: Person, into: Person) -> Merge:
        if person == into:
            raise CutlineError(f"{person.person} cannot be merged into themselves. Choose someone else.")
        self.directory.note(into, instead_of=person)
        return Merge(person, into)

    def not_a_person(self, person: Person) -> list[Decision]:
        """Mark a person's spellings and confirmed faces as nobody's.

        A spelling that other people share is left to them.
        """
        spellings = [NotAPerson(row.name, row.photo_id) for row in people.own_spellings(self._archive, person)]
        return [*spellings, *self.unconfirm(person)]

    def restore(self, photo_id: str) -> Restore:
        return wire.restore(self._archive, photo_id)

    def unconfirm(self, person: Person) -> list[Decision]:
        return [Nobody(face) for face in faces.by_ids(self._archive, people.confirmed_faces(self._archive, person))]


def _is_better_written(typed: str, known: str) -> bool:
    """Whether the typed name should replace the displayed one.

    Correcting its case or accents does, but typing it hastily in lower case does not.
    """
    ordinary = not typed.islower() and not typed.isupper()
    return ordinary and typed != known and (known.isascii() or not typed.isascii())


def _checked(name: str) -> str:
    cleaned = "".join(clean_list([name]))
    if not cleaned or len(cleaned) > limits.NAME_CHARACTERS:
        raise CutlineError(f"Give a name, of at most {limits.NAME_CHARACTERS} characters.")
    return cleaned
