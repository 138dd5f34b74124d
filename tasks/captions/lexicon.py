"""The word lists, in lower case without accents or full stops."""

import unicodedata
from functools import lru_cache
from pathlib import Path


@lru_cache(2**16)
def plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().replace("’", "'").replace(".", ""))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _words(name: str) -> frozenset[str]:
    lines = (Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(plain(word) for line in lines if not line.startswith("#") for word in line.split())


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


TITLES, ROLES, GIVEN, FAMILY_FIRST = map(_words, ("titles", "roles", "given", "family_first"))
THINGS = frozenset(word.rstrip("*") for word in _words("things"))
THINGS_OR_SURNAMES = frozenset(word[:-1] for word in _words("things") if word.endswith("*"))
TITLES_OR_SURNAMES = _set(
    "king queen prince pope bishop judge major duke earl lord justice marshal sultan sheikh driver singer deacon"
)
PARTICLES = _set("al el bin ibn bint ben abu da das de del della dell den der di do dos du la le ten ter van von y zu")
SUFFIXES = _set("jr sr ii iii iv")
NAMED_AFTER = _set(
    "uss usns hms rms mv ss st saint san santa sao fort ft mount mt lake port cape camp hurricane storm "
    "typhoon cyclone los las new"
)
NAMED_IN_LOWER_CASE = _set(
    "stadium airport arena school hospital museum bridge square prize award trophy building park theatre "
    "theater circuit centre center university international cup"
)
PLACE_INITIALS = _set("us uk un eu ny nj nc nh nm nd sc sd dc ri la")
WEEKDAYS = _set("monday tuesday wednesday thursday friday saturday sunday")
MONTHS = _set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
# A full stop after one of these does not end a sentence.
ABBREVIATIONS = _set(
    "mr mrs ms dr prof gov govs sen sens rep reps amb supt atty det rev fr msgr gen adm col maj capt cmdr cdr lt sgt "
    "cpl pvt pfc spc brig hon jr sr st ft mt no vs v jan feb aug sept sep oct nov dec"
)
STATES = _set(
    "ala ariz ark calif colo conn del fla ga ill ind kan ky la md mass mich minn miss mo mont neb nev okla "
    "ore pa tenn tex va vt wash wis wisc wyo"
)


def is_title(word: str) -> bool:
    """Also a plural or a compound, such as "Sens.", "Secretary-General" or "co-founder"."""
    word = plain(word)
    first, _, last = word.rpartition("-")
    return (last in TITLES and first not in GIVEN) or (word.endswith("s") and word[:-1] in TITLES - TITLES_OR_SURNAMES)
