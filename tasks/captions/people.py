"""From the places where names stand to the people whom a caption names."""

import re
from dataclasses import dataclass, field

from tasks.captions.lexicon import GIVEN, SUFFIXES, plain


@dataclass
class Named:
    name: str
    extents: list[tuple[int, int]] = field(default_factory=list)  # of each time that they are named
    place: int | None = None
    pointed_at: bool = False  # the caption says where they are, even if not as a place in a row
    pictured: float = 0.5


def gather(text: str, extents: list[tuple[int, int]]) -> list[Named]:
    """Each person once, by their fullest name, in the order of first mention."""
    names = [text[start:end] for start, end in extents]
    for n in reversed(range(len(names) - 1)):  # "Ann and Tom Weller"
        _first, *rest = names[n + 1].split()
        couple = re.fullmatch(r"(?i:,? (?:and|&) )", text[extents[n][1] : extents[n + 1][0]])
        elsewhere = any(names[n] in other.split() and other != names[n] for other in names)
        if couple and rest and plain(names[n]) in GIVEN and not elsewhere:
            names[n] += " " + (" ".join(rest) if rest[0].islower() else rest[-1])
    people: dict[tuple[str, ...], Named] = {}
    spellings = {_parts(name): name for name in reversed(names)}
    for name, extent in zip(names, extents, strict=True):
        parts = _parts(name)
        fuller = [other for other in spellings if _shortens(parts, other)]
        # Of two people with one surname, the bare name means the first, who is the story's subject.
        parts = fuller[-1] if fuller else parts
        people.setdefault(parts, Named(spellings[parts])).extents.append(extent)
    return list(people.values())


def _parts(name: str) -> tuple[str, ...]:
    return tuple(plain(name).replace(",", "").split())


def _shortens(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    if len(short) >= len(full):
        return False
    if len(short) == 1:
        return short[0] in (full[0], full[-2] if full[-1] in SUFFIXES else full[-1])
    return short == full[-len(short) :]
