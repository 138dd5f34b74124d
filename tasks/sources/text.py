"""Normalising users' text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from bs4 import UnicodeDammit

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff\ud800-\udfff]")
_LINE_END = re.compile("\r\n?|[\x0b\x0c]")


def decode(data: bytes) -> str:
    return (data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


def lines(text: str) -> Iterator[str]:
    """Yield the lines with their endings.

    Unlike `splitlines`, this does not split at the Unicode separators that captions may hold.
    """
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def clean(text: str | None) -> str | None:
    """Return the text in composed form, with plain line ends and no control characters, or None if nothing is left."""
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", _UNPRINTABLE.sub("", text or ""))).strip() or None


def clean_list(texts: Iterable[str]) -> list[str]:
    """Clean each text to one line, and drop blanks and repeats."""
    return list(dict.fromkeys(" ".join(cleaned.split()) for text in texts if (cleaned := clean(text))))


def unguarded(cell: str) -> str:
    """Remove the guard that `cutline sql --csv` puts before a cell so that no spreadsheet runs it as a formula."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell
