"""What an editor is shown: the queue, people, photos, and the history of decisions."""

import re

PAGE = 120


def searched(text: str, words: str) -> str:
    """SQL that is true where `text` holds each of the listed `words`, whatever its case, accents or punctuation."""
    plain = f"regexp_replace(strip_accents(lower({text})), '[''’]', '', 'g')"
    return f"list_bool_and([contains({plain}, strip_accents(word)) FOR word IN {words}::VARCHAR[]]) IS NOT false"


def words_in(search: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("['’]", "", search.lower()))[:12]
