"""From the names and cues in a caption to its people, and their places."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spacy.tokens import Doc

from storage.ids import words
from tasks.captions.cues import Cue, Cues
from tasks.captions.words import text_of
from tasks.spelling import SUFFIXES


class Extent(NamedTuple):
    """The range of words that a name takes in the caption."""

    start: int
    end: int
    shares: bool = False  # a first name, whose surname is the next name's


@dataclass
class CaptionPerson:
    name: str
    extents: list[Extent] = field(default_factory=list)  # one for each time that the person is named
    pictured: float = 0.9  # the share of named people who are pictured, for when nothing else tells
    pointed_at: bool = False  # the caption says where they are, even if that is not a position in a row
    absent: bool = False  # it says that they are not pictured
    place: int | None = None
    row: int | None = None
    place_in_row: int | None = None
    relative_of: str | None = None  # for a bare first name, such as "his brother Tristan": whose relative it is


def gather(doc: Doc, extents: Sequence[Extent], names: list[str]) -> list[CaptionPerson]:
    """Return each person once, under their fullest name, in the order of first mention.

    `names` has the name of each extent.
    """
    for n in reversed(range(len(names) - 1)):
        surname = [part for part in names[n + 1].split()[1:] if not SUFFIXES.issuperset(words(part))]
        if extents[n].shares and extents[n + 1].start - extents[n].end <= 2 and surname:
            names[n] = " ".join([names[n], *(surname if surname[0].islower() else surname[-1:])])
    # Of two people with one surname, the bare name means the first, who is the story's subject.
    fuller = {short: n for n in reversed(range(len(names))) for short in _short_forms(names[n])}
    people: dict[tuple[str, ...], CaptionPerson] = {}
    sentence = doc.user_data["sentence"]
    for n, extent in enumerate(extents):
        full = fuller.get(words(names[n]), n)
        # "President Weller and first lady Ann Weller" are two.
        # So are "Ann Lee Weller and Lee Weller", whom only a word or two separate.
        in_one_sentence = sentence[extents[full].start] == sentence[extent.start]
        side_by_side = full == n - 1 and " " in names[n] and extent.start - extents[full].end <= 2
        apart = in_one_sentence and (full > n or side_by_side)
        name = names[n if apart else full]
        people.setdefault(words(name), CaptionPerson(name)).extents.append(extent)
    return [person for key, person in people.items() if key]


def find_relatives(doc: Doc, people: Sequence[CaptionPerson], table: Cues) -> None:
    """Mark a first name that follows a word such as "daughters" as a relative of the caption's first full name."""
    full = [person for person in people if " " in person.name]
    for person in people if full else ():
        start = person.extents[0].start
        earlier = [other for other in full if other.extents[0].start < start]
        since = earlier[-1].extents[0].end if earlier else 0
        if " " not in person.name and any(word.text.casefold() in table.relatives for word in doc[since:start][-12:]):
            person.relative_of = full[0].name


def _short_forms(name: str) -> list[tuple[str, ...]]:
    """The first name, the surname, and the last two or three words."""
    parts = [words(part) for part in name.split()]
    if len(parts) < 2:
        return []
    surname = parts[-2] if SUFFIXES.issuperset(parts[-1]) else parts[-1]
    return [parts[0], surname, *(sum(parts[-count:], ()) for count in (2, 3) if count < len(parts))]


def place_people(doc: Doc, people: list[CaptionPerson], links: list[tuple[float, Extent, Cue]], table: Cues) -> None:
    """Give each person their place. `links` has the probability that a cue belongs to a name."""
    person_at = {extent: person for person in people for extent in person.extents}
    lists: dict[Cue, list[Extent]] = defaultdict(list)
    used, listed = set(), set()
    for chance, name, cue in sorted(links, key=lambda link: -link[0]):
        person = person_at[name]
        if chance < 0.5:
            break
        if cue.kind == "list" and person.name not in listed:
            lists[cue].append(name)
            listed.add(person.name)
        elif cue.kind == "absent":
            person.absent = True
        elif cue.kind == "one" and cue not in used and not person.pointed_at:
            used.add(cue)
            _put(person, cue.place, cue.row, whole=cue.row in (None, 1))
    in_rows = any(cue.row not in (None, 1) for cue in [*lists, *used])
    for cue, names in lists.items():
        count, gap_start = 0, cue.end
        for name in sorted(name for name in names if not person_at[name].absent):
            gap = text_of(doc, gap_start, name.start)
            count, gap_start = count + 1 + len(table.unnamed.findall(gap)), name.end
            if not person_at[name].pointed_at:
                _put(person_at[name], cue.place and cue.place * count, cue.row, whole=not in_rows)


def _put(person: CaptionPerson, place: int | None, row: int | None, *, whole: bool) -> None:
    """Record a cue's place and row. A place in one of several rows is not a place in the `whole` picture."""
    person.pointed_at, person.row = True, row
    person.place = place if whole else None
    person.place_in_row = None if row is None else place
