"""From what an editor says, in names, to decisions about people."""

import uuid
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from storage import faces, people
from storage.archive import Archive
from storage.decisions import Merge, Name, Rename
from storage.errors import CutlineError
from storage.faces import Face
from storage.ids import name_id
from storage.people import Person
from tasks import limits
from tasks.sources.text import clean_list


class Entries:
    """Makes decisions about the faces given. Each is seen by those made after it."""

    def __init__(self, archive: Archive, face_ids: Collection[str] = ()) -> None:
        self._archive = archive
        self._faces = {face.face_id: face for face in faces.by_ids(archive, face_ids)}
        self._mentions = defaultdict(list)
        for mention in people.mentioned_in(archive, {face.photo_id for face in self._faces.values()}):
            self._mentions[mention.photo_id].append(mention)

    def face(self, face_id: str) -> Face:
        if face_id not in self._faces:
            raise CutlineError(f"There is no face {face_id} in the archive. The view `faces` lists them.")
        return self._faces[face_id]

    def find(self, name: str) -> Person | None:
        """The person with this id, external id, name or alias."""
        found = self._known.get(f"id {name}") or self._known.get(name_id(name), set())
        if len(found) > 1:
            ids = ", ".join(sorted(person.person_id for person in found))
            raise CutlineError(f"{len(found)} people are called {name}. Give one's person_id instead: {ids}.")
        return next(iter(found), None)

    def knows(self, name: str) -> bool:
        return bool(self._known.get(name_id(name)))

    def require(self, name: str) -> Person:
        if person := self.find(name):
            return person
        raise CutlineError(f'Nobody in the archive is called {name}. `cutline sql "FROM people"` lists them.')

    def person(self, name: str, external_id: str | None = None, *, namesake: bool = False) -> Person:
        """That person, or a new one. A `namesake` is not whoever has the name already."""
        name = _checked(name)
        found = (self.find(external_id) if external_id else None) or (None if namesake else self.find(name))
        person = found or Person(name_id(name, (external_id or uuid.uuid4().hex) if namesake else None), name)
        if not found:
            self._known[name_id(name)].add(person)
        elif name_id(name) == name_id(found.person) and _is_better_written(name, found.person):
            person = Person(found.person_id, name)
            self._replace(found, person)
        if external_id:
            self._known[f"id {external_id}"] = {person}
        return person

    def meant(self, face: Face, name: str) -> Person:
        """A name means first whom it means in the face's photo, which settles a surname or a namesake."""
        for mention in self._mentions[face.photo_id]:
            if name_id(name) in (mention.name_id, name_id(mention.person)):
                return Person(mention.person_id, mention.person)
        return self.person(name)

    def name(self, face: Face, person: Person, *, instead_of: Person | None = None) -> Name:
        ids = [who.person_id for who in (person, instead_of) if who]
        own = (mention for id_ in ids for mention in self._mentions[face.photo_id] if mention.person_id == id_)
        return Name(face, person, next(own, None))

    def rename(self, person: Person, name: str) -> Rename:
        name = _checked(name)
        others = self._known.get(name_id(name), set()) - {person}
        if any(name_id(other.person) == name_id(name) for other in others):
            raise CutlineError(f"Someone else is called {name} already. If they are one person, merge them.")
        renamed = Person(person.person_id, name)
        self._replace(person, renamed)
        self._known[name_id(name)] = {renamed}
        return Rename(person, name)

    def merge(self, person: Person, into: Person) -> Merge:
        if person == into:
            raise CutlineError(f"{person.person} cannot be merged into themselves. Choose someone else.")
        self._replace(person, into)
        return Merge(person, into)

    def _replace(self, old: Person, new: Person) -> None:
        for called in self._known.values():
            if old in called:
                called.remove(old)
                called.add(new)

    @cached_property
    def _known(self) -> dict[str, set[Person]]:
        """People by their ids, and by the ids of their names, aliases and former names."""
        known: dict[str, set[Person]] = defaultdict(set)
        for listed in people.everyone(self._archive):
            person = Person(listed.person_id, listed.person)
            known[name_id(person.person)].add(person)
            # A person's id is often their name's id too, so ids are kept apart from those.
            for key in filter(None, (person.person_id, listed.external_id)):
                known[f"id {key}"] = {person}
        for spelling, person in people.other_names(self._archive).items():
            known.setdefault(spelling, {person})
        return known


def _is_better_written(typed: str, known: str) -> bool:
    """An editor who types in haste does not change how a name is shown. One who mends its case or accents does."""
    ordinary = not typed.islower() and not typed.isupper()
    return ordinary and typed != known and (known.isascii() or not typed.isascii())


def _checked(name: str) -> str:
    cleaned = "".join(clean_list([name]))
    if not cleaned or len(cleaned) > limits.NAME_CHARACTERS:
        raise CutlineError(f"Give a name, of at most {limits.NAME_CHARACTERS} characters.")
    return cleaned
