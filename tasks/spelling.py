"""Rules for when two spellings may be one person's name."""

import re
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from anyascii import anyascii
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import cpdist

from storage.ids import words

SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "iv"})
_WITHOUT_VOWELS = str.maketrans("", "", "aeiouy")


# Letters such as ø and ł have no accent to strip. Other scripts stay, or unlike names would be spelled alike.
_LATIN = re.compile("[\u00c0-\u02ff\u1e00-\u1eff‘’´`]")


def folded(name: str) -> str:
    """Return a name as it may be typed on any keyboard: "Søren O’Weiß" gives "soren oweiss"."""
    return " ".join(_folded_words(name)) or name


def _folded_words(name: str) -> tuple[str, ...]:
    return words(_LATIN.sub(lambda letter: anyascii(letter[0]).replace("`", "'"), name))


@cache
def _titles() -> frozenset[str]:
    lines = Path(__file__).with_name("titles.txt").read_text(encoding="utf-8").splitlines()
    titles = [word for line in lines if not line.startswith("#") for word in words(line)]
    return frozenset(titles + [f"{title}s" for title in titles])


def untitled(name: str) -> tuple[str, ...]:
    """Return a name's words after its last title: "Vice President Weller" gives "weller".

    A title needs a name after it, so the King of "Martin Luther King Jr." is not one.
    """
    parts = _folded_words(name)
    if re.match(r"(?:MS|MR|DR) \w[a-z]", name):  # in capitals beside a name that is not, these are initials
        return parts
    last = max((n for n, word in enumerate(parts) if word not in SUFFIXES), default=0)
    return parts[max((n + 1 for n, word in enumerate(parts[:last]) if word in _titles()), default=0) :]


def may_be(name: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether `name` may be written for `other`."""
    if len(other) == 1:
        return name == other
    if set(name).isdisjoint(other) and ratio(name[-1], other[-1]) < 80:  # a quick answer for most pairs
        return "".join(name) == "".join(other)
    return shortens(name, other) or shortens(other, name) or resembles(name, other) or _has_initials_of(name, other)


def related(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether two names are near enough that faces which clearly agree show them to be one person's.

    That holds for "Leo Messi" and "Lionel Messi", or "Mary Kom" and "Chungneijang Mery Kom Hmangte". It never holds
    for "Ann Weller" and "Tom Weller", or for a father and a son, since relatives look alike.
    """
    if not a or not b:
        return False
    if may_be(a, b) or may_be(b, a) or contains_alike(a, b):
        return True
    same_generation = SUFFIXES.intersection(a) == SUFFIXES.intersection(b)
    return min(len(a), len(b)) > 1 and same_generation and (a[0][0], a[-1]) == (b[0][0], b[-1])


def contains_alike(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether each word of one full name, initials aside, sounds like some word of the other."""
    short, long = sorted(([word for word in name if len(word) > 2] for name in (a, b)), key=len)
    same_generation = SUFFIXES.intersection(a) == SUFFIXES.intersection(b)
    return (
        len(short) > 1 and same_generation and all(any(_sounds_like(word, other) for other in long) for word in short)
    )


def _sounds_like(a: str, b: str) -> bool:
    return _consonants(a) == _consonants(b) or ratio(a, b) >= 80


@lru_cache(2**16)
def _consonants(word: str) -> str:
    """Return a word's consonants.

    Transliterations differ mostly in their vowels and doubled letters, as "Amir" and "Aamer" do.
    """
    letters = word[0] + word[1:].translate(_WITHOUT_VOWELS)
    return "".join(letter for letter, _ in groupby(letters))


def two_word_table(names: list[tuple[str, ...]]) -> np.ndarray:
    """Return a row for each name, for `are_plainly_unrelated`: its first name, its surname, and the consonants of each.

    The row is empty unless the name is two ASCII words of 3 to 16 letters.
    """

    def row(name: tuple[str, ...]) -> tuple[str, ...]:
        is_simple = len(name) == 2 and all(3 <= len(word) <= 16 and word.isascii() for word in name)
        return (*name, *map(_consonants, name)) if is_simple else ("",) * 4

    return np.array(list(map(row, names)), "S16").reshape(-1, 4)


def are_plainly_unrelated(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Flag the pairs of names in which neither surname sounds like a word of the other name.

    `a` and `b` are rows of a `two_word_table`. This settles most pairs, many times faster than `related` does.
    """
    first, last = 0, 1

    def sounds_like(own: int, other: int) -> np.ndarray:
        is_near = cpdist(a[:, own].tolist(), b[:, other].tolist(), scorer=ratio, score_cutoff=80) > 0
        return is_near | (a[:, own + 2] == b[:, other + 2])

    is_simple = (a[:, first] != b"") & (b[:, first] != b"")
    only_the_space_differs = a[:, first] + a[:, last] == b[:, first] + b[:, last]
    is_alike = sounds_like(last, last) | sounds_like(last, first) | sounds_like(first, last)
    return is_simple & ~is_alike & ~only_the_space_differs


def _has_initials_of(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether one name has the other's initials, as "MS Dhoni" has those of "Mahendra Singh Dhoni"."""
    short, full = sorted((a, b), key=len)
    return len(short) == 2 < len(full) and short == ("".join(word[0] for word in full[:-1]), full[-1])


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
    """Whether two full names differ only by transliteration, a short form or a typing mistake."""
    if min(len(a), len(b)) < 2 or SUFFIXES.intersection(a) != SUFFIXES.intersection(b):
        return False
    if sorted(a) == sorted(b) or "".join(a) == "".join(b):
        return True
    return len(a) == len(b) and all(
        x == y or (min(len(x), len(y)) > 2 and (ratio(x, y) >= 80 or (not n and x[:3] == y[:3])))
        for n, (x, y) in enumerate(zip(a, b, strict=True))
    )
