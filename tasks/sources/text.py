"""Users' text, in one form."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from bs4 import UnicodeDammit

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff\ud800-\udfff]")
_LINE_END = re.compile("\r\n?|[\x0b\x0c]")


def decode(data: bytes) -> str:
    return (data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


def lines(text: str) -> Iterator[str]:
    """With their ends. Unlike `splitlines`, it leaves the separators that captions may hold, and makes no list."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def clean(text: str | None) -> str | None:
    """Composed, with plain line ends and no control characters; None if that leaves nothing."""
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", _UNPRINTABLE.sub("", text or ""))).strip() or None


def clean_list(texts: Iterable[str]) -> list[str]:
    """Each on one line, in order, without blanks or repeats."""
    return list(dict.fromkeys(" ".join(cleaned.split()) for text in texts if (cleaned := clean(text))))


def unguarded(cell: str) -> str:
    """A cell as it was before `cutline sql --csv` kept a spreadsheet from running it."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell
