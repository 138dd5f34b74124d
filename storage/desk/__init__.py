"""What an editor is shown: the queue, people, photos, the inbox, and the history of decisions."""

import re

PAGE = 120
_WRITTEN_WITHOUT_SPACES = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")  # Thai, Japanese and Chinese


def words_in(search: str) -> list[str]:
    """Only letters and digits, so they are safe to write into SQL."""
    return re.findall(r"[^\W_]+", re.sub("['’]", "", search.lower()))[:12]


def has_word(text: str, word: str) -> str:
    """SQL that is true where a word of `text` begins with one from `words_in`, whatever its case or accents."""
    plain = f"replace(replace(strip_accents(lower({text})), '''', ''), '’', '')"
    start = "" if _WRITTEN_WITHOUT_SPACES.match(word) else r"(^|[^\pL\pN])"
    return f"regexp_matches({plain}, '{start}' || strip_accents('{word}'))"
