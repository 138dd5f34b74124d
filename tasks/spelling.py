"""When two spellings may be one person's."""

from functools import cache
from pathlib import Path

from rapidfuzz.fuzz import ratio

from storage.ids import words

SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "iv"})


@cache
def _titles() -> frozenset[str]:
    lines = Path(__file__).with_name("titles.txt").read_text(encoding="utf-8").splitlines()
    titles = [word for line in lines if not line.startswith("#") for word in words(line)]
    return frozenset(titles + [f"{title}s" for title in titles])


def untitled(name: str) -> tuple[str, ...]:
    """A name's words, from after its last title: "Vice President Weller" gives "weller".

    A title needs a name after it, so the King of "Martin Luther King Jr." is none.
    """
    parts = words(name)
    last = max((n for n, word in enumerate(parts) if word not in SUFFIXES), default=0)
    return parts[max((n + 1 for n, word in enumerate(parts[:last]) if word in _titles()), default=0) :]


def may_be(name: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether `name` may be written for `other`."""
    if len(other) == 1:
        return name == other
    if set(name).isdisjoint(other) and ratio(name[-1], other[-1]) < 80:  # most pairs, and told at a glance
        return "".join(name) == "".join(other)
    return shortens(name, other) or shortens(other, name) or resembles(name, other)


def shortens(short: tuple[str, ...], full: tuple[str, ...]) -> bool:
    """Whether `short` leaves out some of `full` and contradicts none of it."""
    if len(short) == 1:
        return short[0] in (full[0], *[word for word in full if word not in SUFFIXES][-1:])
    if SUFFIXES.intersection(short) != SUFFIXES.intersection(full):
        return False  # a father and a son
    if len(short) > 2 and len(short) != len(full) and any(len(word) == 1 for word in short[1:-1]):
        return short in (full[: len(short)], full[-len(short) :])  # "George W. Bush" is not "George H. W. Bush"
    rest = iter(full)
    return all(any(word == other or (len(word) == 1 and other[0] == word) for other in rest) for word in short)


def resembles(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether two full names differ only as transliterations, short forms and slips do."""
    if min(len(a), len(b)) < 2 or SUFFIXES.intersection(a) != SUFFIXES.intersection(b):
        return False
    if sorted(a) == sorted(b) or "".join(a) == "".join(b):
        return True
    return len(a) == len(b) and all(
        x == y or (min(len(x), len(y)) > 2 and (ratio(x, y) >= 80 or (not n and x[:3] == y[:3])))
        for n, (x, y) in enumerate(zip(a, b, strict=True))
    )
