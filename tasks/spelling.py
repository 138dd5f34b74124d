"""When two spellings are one name, and when they may be one person's."""

import hashlib
import re

from rapidfuzz.fuzz import ratio

from tasks.captions.lexicon import SUFFIXES, is_title, plain


def words(name: str) -> tuple[str, ...]:
    """Without case, accents or punctuation."""
    return tuple(re.findall(r"[^\W_]+", plain(name.replace(".", " ")).replace("'", "")))


def name_id(name: str, external_id: str | None = None) -> str:
    """Equal for spellings that differ only in case, accents or punctuation. Archives depend on it."""
    key = " ".join(words(name)) or name
    return hashlib.sha256(f"{key}\n{external_id or ''}".encode()).hexdigest()[:14]


def untitled(name: str) -> tuple[str, ...]:
    """A name's words, from after its last title: "Vice President Weller" gives "weller"."""
    parts = words(name)
    return parts[max((n + 1 for n, word in enumerate(parts[:-1]) if is_title(word)), default=0) :]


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
