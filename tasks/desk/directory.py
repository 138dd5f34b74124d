"""Finding a person from typed text. The review page, `decide`, `forget` and every search use this one class."""

from collections import defaultdict
from functools import lru_cache

from rapidfuzz import fuzz, process

from storage.archive import Archive
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import people
from storage.subjects.people import KnownAs, Person
from tasks.spelling import folded

NEAR = 80  # rapidfuzz's score from which a name is a near match: about one slip in five letters


class Directory:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._by_id: dict[str, Person] = {}  # by person_id and by external id
        self._by_spelling: dict[str, list[KnownAs]] = defaultdict(list)  # by spelling, without case or accents
        for known in people.known_as(archive):
            self._by_id[known.person_id] = Person(known.person_id, known.person)
            if known.rank == people.EXTERNAL_ID:
                self._by_id[known.spelling] = self._by_id[known.person_id]
            self._by_spelling[folded(known.spelling)].append(known)

    def matches(self, text: str) -> list[Person]:
        """Return the people whom the text means. There are several only if they are namesakes.

        An id is tried first, then a display name, then a name that an editor gave, and then a caption's spelling.
        """
        if text in self._by_id:
            return [self._by_id[text]]
        known = [one for one in self._by_spelling.get(folded(text), []) if one.rank != people.EXTERNAL_ID]
        known = [one for one in known if name_id(one.spelling) == name_id(text)] or known
        best = min((one.rank for one in known), default=0)
        return list(dict.fromkeys(self._by_id[one.person_id] for one in known if one.rank == best))

    def find(self, text: str) -> Person | None:
        found = self.matches(text)
        if len(found) > 1:
            labels = people.labels(self._archive, [person.person_id for person in found])
            choices = "; ".join(sorted(f"{p.person_id} ({labels.get(p.person_id, p.person)})" for p in found))
            raise CutlineError(f"{len(found)} people are called {text}. Give one's person_id instead: {choices}.")
        return found[0] if found else None

    def require(self, text: str) -> Person:
        if person := self.find(text):
            return person
        near = [self._by_id[person_id].person for person_id in self.search(text)[:3]]
        hint = f"Did you mean {' or '.join(near)}?" if near else '`cutline sql "FROM people"` lists them.'
        raise CutlineError(f"Nobody in the archive is called {text}. {hint}")

    def search(self, text: str) -> list[str]:
        """Return the ids of the people whose name has a word that begins with each typed word.

        If there are none, return the near matches.
        """
        typed = folded(text)
        spellings = list(self._by_spelling)
        for word in typed.split():
            spellings = [spelling for spelling in spellings if f" {word}" in f" {spelling}"]
        if not spellings:
            near = process.extract(
                typed, list(self._by_spelling), scorer=fuzz.partial_ratio, score_cutoff=NEAR, limit=50
            )
            spellings = [spelling for spelling, _, _ in near if len(spelling) >= 0.8 * len(typed)]
        found = [self._by_id[one.person_id] for spelling in spellings for one in self._by_spelling[spelling]]
        return list(dict.fromkeys(person.person_id for person in [*self.matches(text), *found]))

    def note(self, person: Person, *, instead_of: Person | None = None, external_id: str | None = None) -> None:
        """Take account of a decision that is not stored yet: a new person, a new name, a merge or an external id."""
        former = instead_of or self._by_id.get(person.person_id)
        if former and former != person:
            self._by_id |= {key: person for key, known in self._by_id.items() if known == former}
        self._by_id |= {key: person for key in (person.person_id, external_id) if key}
        self._by_spelling[folded(person.person)].append(KnownAs(**vars(person), spelling=person.person, rank=0))


def for_searches(archive: Archive) -> Directory:
    """Return a directory that requests can share. It is loaded again when the people may have changed."""
    return _cached(archive, people.version(archive))


@lru_cache(1)
def _cached(archive: Archive, version: tuple[object, ...]) -> Directory:
    return Directory(archive)
