"""Restoring ordinary case to words in capitals, which the model cannot read."""

import re
from collections.abc import Container

from tasks.captions.lexicon import FAMILY_FIRST, GIVEN, PARTICLES, ROLES, SUFFIXES, is_title, plain

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]{2,})*")


def recase(text: str, common: Container[str]) -> str:
    """`text` at the same length. `common` holds the language's ordinary words."""
    words = list(_WORD.finditer(text))
    shouting = sum(map(str.isupper, text)) > 3 * sum(map(str.islower, text))
    letters = list(text)
    for n, match in enumerate(words):
        word = match[0]
        before = words[n - 1][0] if n and text[words[n - 1].end() : match.start()] in (" ", ". ") else ""
        after = words[n + 1][0] if n + 1 < len(words) and text[match.end() : words[n + 1].start()] == " " else ""
        if not word.isupper() or plain(word) in SUFFIXES - {"jr", "sr"}:
            continue
        if shouting:
            new = _unshouted(word, before, text[match.start() - 1 : match.start()], common)
        else:
            new = word.title() if _is_name_in_capitals(word, before, after) else word
        if len(new) == len(word):
            letters[match.start() : match.end()] = new
    return "".join(letters)


def _unshouted(word: str, before: str, previous_character: str, common: Container[str]) -> str:
    low = plain(word)
    if len(word) == 1:
        return word.lower() if previous_character in ("'", "’") or (low == "a" and plain(before) not in GIVEN) else word
    expected = plain(before) in GIVEN or (len(before) == 1 and before != "A")
    stems = [low]
    if low.endswith(("s", "ed")):
        stems += [low[:-1], low[:-2]]
    elif low.endswith("ing"):
        stems += [low[:-3], low[:-3] + "e"]
    ordinary = any(stem in common for stem in stems) and low not in GIVEN and not is_title(word)
    titled = is_title(before) and not low.endswith("s")
    return word.lower() if ordinary and not expected and not titled else word.title()


def _is_name_in_capitals(word: str, before: str, after: str) -> bool:
    """As against an abbreviation such as NASA."""
    low, previous = plain(word), plain(before)
    if len(word) == 1 or (is_title(word) and len(word) < 4):
        return False
    if (previous in GIVEN | PARTICLES and before[0].isupper()) or (low in GIVEN | FAMILY_FIRST and after[:1].isupper()):
        return True
    if len(word) > 3 and any(other.isupper() and len(other) > 3 for other in (before, after)):
        return True
    return len(word) > 4 and (is_title(before) or previous in ROLES or before.istitle())
