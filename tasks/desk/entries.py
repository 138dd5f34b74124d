"""From what an editor says to entries of the log."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from storage.archive import Row
from storage.errors import CutlineError
from tasks import limits
from tasks.sources.text import clean_list
from tasks.spelling import name_id

Query = Callable[..., list[Row]]
FACE_KINDS = ("name", "reject", "nobody", "not_a_face")


class Person(NamedTuple):
    person_id: str
    person: str


class Entries:
    """Makes entries about the faces given. Each entry is seen by those made after it."""

    def __init__(self, query: Query, face_ids: Collection[str] = ()) -> None:
        self._query = query
        among = "FROM _stored_faces WHERE face_id IN (SELECT unnest(?::VARCHAR[]))"
        self._photos = {
            row["face_id"]: row["photo_id"] for row in query(f"SELECT face_id, photo_id {among}", list(face_ids))
        }
        self._mentions = defaultdict(list)
        for row in query(
            f"FROM _mentions WHERE photo_id IN (SELECT photo_id {among}) ORDER BY position", list(face_ids)
        ):
            self._mentions[row["photo_id"]].append(row)

    def find(self, name: str) -> Person | None:
        """The person with this id, external id, name or alias."""
        found = self._known.get(f"id {name}") or self._known.get(name_id(name), set())
        if len(found) > 1:
            ids = ", ".join(sorted(person.person_id for person in found))
            raise CutlineError(f"{len(found)} people are called {name}. Give one's person_id instead: {ids}.")
        return next(iter(found), None)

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
        if external_id:
            self._known[f"id {external_id}"] = {person}
        return person

    def face(self, kind: str, face_id: str, who: str | Person = "", *, instead_of: Person | None = None) -> Row:
        if face_id not in self._photos:
            raise CutlineError(f"There is no face {face_id} in the archive. The view `faces` lists them.")
        entry = {"kind": kind, "face_id": face_id, "photo_id": self._photos[face_id]}
        if kind in ("nobody", "not_a_face"):
            return entry
        # A name means first whom it means in this photo, which settles a surname or a namesake.
        mentions = self._mentions[entry["photo_id"]]
        if isinstance(who, str):
            meant = [m for m in mentions if name_id(who) in (m["name_id"], name_id(m["person"]))]
            who = Person(meant[0]["person_id"], meant[0]["person"]) if meant else self.person(who)
        own = [m for person in (who, instead_of) for m in mentions if person and m["person_id"] == person.person_id]
        if own and kind == "name":
            entry |= {"other_id": own[0]["name_id"], "other": own[0]["mention"]}
        return entry | who._asdict()

    def alias(self, spelling: str, person: Person, *, photo_id: str | None = None, context: str | None = None) -> Row:
        scope = {"photo_id": photo_id, "context": context}
        return {"kind": "alias", "other_id": name_id(spelling), "other": spelling} | scope | person._asdict()

    def rename(self, person: Person, name: str) -> Row:
        name = _checked(name)
        others = self._known.get(name_id(name), set()) - {person}
        if any(name_id(other.person) == name_id(name) for other in others):
            raise CutlineError(f"Someone else is called {name} already. If they are one person, merge them.")
        renamed = person._replace(person=name)
        self._replace(person, renamed)
        self._known[name_id(name)] = {renamed}
        return {"kind": "rename", "other_id": name_id(name), "other": person.person} | renamed._asdict()

    def merge(self, person: Person, into: Person) -> Row:
        if person == into:
            raise CutlineError(f"{person.person} cannot be merged into themselves. Choose someone else.")
        self._replace(person, into)
        return {"kind": "merge", "other_id": person.person_id, "other": person.person} | into._asdict()

    def _replace(self, old: Person, new: Person) -> None:
        for people in self._known.values():
            if old in people:
                people.remove(old)
                people.add(new)

    @cached_property
    def _known(self) -> dict[str, set[Person]]:
        """People by their ids, and by the ids of their names, aliases and former names."""
        known: dict[str, set[Person]] = defaultdict(set)
        called = """SELECT person_id, person, NULL AS external_id FROM _edits
            UNION SELECT person_id, person, external_id FROM people"""
        for row in self._query(called):
            person = Person(row["person_id"], row["person"])
            known[name_id(person.person)].add(person)
            # A person's id is often their name's id too, so ids are kept apart from those.
            for key in filter(None, (person.person_id, row["external_id"])):
                known[f"id {key}"] = {person}
        spellings = """SELECT old_id AS key, person_id, person, 0 AS sequence FROM _edits
            UNION ALL SELECT other_id, e.person_id, e.person, sequence
            FROM _decisions d JOIN _edits e ON d.person_id = old_id
            WHERE kind IN ('alias', 'rename') AND photo_id IS NULL AND context IS NULL ORDER BY sequence DESC"""
        for row in self._query(spellings):
            known.setdefault(row["key"], {Person(row["person_id"], row["person"])})
        return known


def _checked(name: str) -> str:
    cleaned = "".join(clean_list([name]))
    if not cleaned or len(cleaned) > limits.NAME_CHARACTERS:
        raise CutlineError(f"Give a name, of at most {limits.NAME_CHARACTERS} characters.")
    return cleaned
