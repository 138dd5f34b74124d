"""The queries behind the review pages."""

import re

PAGE = 120
_WRITTEN_WITHOUT_SPACES = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")  # Thai, Japanese and Chinese


def words_in(search: str) -> list[str]:
    """Split a search into words. They hold only letters and digits, so they are safe to write into SQL."""
    return re.findall(r"[^\W_]+", re.sub("['’]", "", search.lower()))[:12]


def has_word(text: str, word: str) -> str:
    """Return SQL that is true where a word of the expression `text` begins with `word`, ignoring case and accents."""
    plain = f"replace(replace(strip_accents(lower({text})), '''', ''), '’', '')"
    start = "" if _WRITTEN_WITHOUT_SPACES.match(word) else r"(^|[^\pL\pN])"
    return f"regexp_matches({plain}, '{start}' || strip_accents('{word}'))"
